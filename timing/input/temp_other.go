//go:build !windows

package input

import "os"

func createTemp() (*os.File, error) {
	file, err := os.CreateTemp("", "timingview-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}
