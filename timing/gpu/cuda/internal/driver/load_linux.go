//go:build !android && (amd64 || arm64)

package driver

import "github.com/ebitengine/purego"

// Library is the driver's name. The one without a version is the toolkit's
// link, which may lead to a stub.
const Library = "libcuda.so.1"

func load(library string) (lookup func(string) (uintptr, error), err error) {
	handle, err := purego.Dlopen(library, purego.RTLD_NOW|purego.RTLD_LOCAL)
	return func(symbol string) (uintptr, error) { return purego.Dlsym(handle, symbol) }, err
}

func call(function, a, b, c uintptr) uintptr {
	result, _, _ := purego.SyscallN(function, a, b, c)
	return result
}
