#include "textflag.h"

TEXT clockGettimeJump<>(SB), NOSPLIT, $0-0
	JMP libc_clock_gettime(SB)

GLOBL ·clockGettimeAddress(SB), RODATA, $8
DATA ·clockGettimeAddress(SB)/8, $clockGettimeJump<>(SB)
