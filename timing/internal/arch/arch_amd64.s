//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// func getg() unsafe.Pointer
TEXT ·getg(SB), NOSPLIT, $0-8
	MOVQ (TLS), AX
	MOVQ AX, ret+0(FP)
	RET

// func TSC() (ticks uint64, caller Caller)
TEXT ·TSC(SB), NOSPLIT, $0-16
	MOVQ (TLS), CX
	MOVQ CX, caller_g+8(FP)
	CMPL ·tscInUse(SB), $0
	JEQ  unused
	RDTSC
	SHLQ $32, DX
	ORQ  DX, AX
	MOVQ AX, ticks+0(FP)
	RET

unused:
	MOVQ $const_NoTicks, AX
	MOVQ AX, ticks+0(FP)
	RET

// func Ticks() int64
TEXT ·Ticks(SB), NOSPLIT, $0-8
	RDTSC
	SHLQ $32, DX
	ORQ  DX, AX
	MOVQ AX, ret+0(FP)
	RET
