package input

import (
	"fmt"
	"io"
	"os"
)

// fileOf returns a file with the bytes of r, and its size: same, if that is not nil,
// or else a temporary copy.
func fileOf(r io.Reader, same *os.File) (*os.File, int64, error) {
	if same == nil {
		return spool(r)
	}
	stat, err := same.Stat()
	if err != nil {
		return nil, 0, err
	}
	return same, stat.Size(), nil
}

// spool copies r to a temporary file that the system removes once it is closed,
// however the process ends.
func spool(r io.Reader) (*os.File, int64, error) {
	file, err := createTemp()
	if err != nil {
		return nil, 0, fmt.Errorf("making a temporary copy: %w", err)
	}
	size, err := io.Copy(file, r)
	if err != nil {
		file.Close()
		return nil, 0, err
	}
	return file, size, nil
}
