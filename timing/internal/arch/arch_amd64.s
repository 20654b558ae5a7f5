//go:build !purego

#include "textflag.h"

// func getg() unsafe.Pointer
TEXT ·getg(SB), NOSPLIT, $0-8
	MOVQ (TLS), AX
	MOVQ AX, ret+0(FP)
	RET

// func TSC() (ticks uint64, self uintptr)
TEXT ·TSC(SB), NOSPLIT, $0-16
	MOVQ (TLS), CX
	MOVQ CX, self+8(FP)
	RDTSC
	SHLQ $32, DX
	ORQ  DX, AX
	MOVQ AX, ticks+0(FP)
	RET
