package input

import (
	"fmt"
	"io"
	"os"
)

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
