//go:build android || !(linux || windows) || !(amd64 || arm64)

package driver

import (
	"errors"
	"fmt"
	"runtime"
)

// Library is empty where there is no driver.
const Library = ""

func load(string) (lookup func(string) (uintptr, error), err error) {
	return nil, fmt.Errorf("%s/%s: %w", runtime.GOOS, runtime.GOARCH, errors.ErrUnsupported)
}

// call is never reached, since load fails.
func call(_, _, _, _ uintptr) uintptr { return 0 }
