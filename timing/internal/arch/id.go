package arch

import "runtime"

// printedID reads the caller's id from "goroutine 17 [running]:".
func printedID() (id uint64) {
	var buf [32]byte
	runtime.Stack(buf[:], false)
	for _, c := range buf[len("goroutine "):] {
		if c < '0' || c > '9' {
			break
		}
		id = id*10 + uint64(c-'0')
	}
	return id
}
