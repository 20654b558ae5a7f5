//go:build purego

package arch

import "errors"

// StartCPUProfiler says why it does not.
func StartCPUProfiler(bool) (stop func(), err error) {
	return nil, errors.New("the program was built with the tag purego")
}
