//go:build !linux && !purego && !race

package arch

func barrierReady() bool { return false }

func barrier() {}
