#include "textflag.h"

// func rdpmc(register uint32) uint64
TEXT ·rdpmc(SB), NOSPLIT, $0-16
	MOVL register+0(FP), CX
	LFENCE // RDPMC does not itself wait for earlier instructions to finish.
	RDPMC
	SHLQ $32, DX
	ORQ  DX, AX
	MOVQ AX, ret+8(FP)
	RET
