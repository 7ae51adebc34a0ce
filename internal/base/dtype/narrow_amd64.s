#include "textflag.h"

// Both functions take a multiple of 8 floats, and leave the greatest magnitudes' bits in most.

#define START \
	MOVQ dst+0(FP), DI \
	MOVQ src+8(FP), SI \
	MOVQ count+16(FP), CX \
	VPCMPEQD Y1, Y1, Y1 \
	VPSRLD $1, Y1, Y1 \
	VPXOR Y2, Y2, Y2

#define LOAD \
	VMOVDQU (SI), Y0 \
	VPAND Y0, Y1, Y3 \
	VPMAXUD Y3, Y2, Y2

#define NEXT \
	ADDQ $32, SI \
	ADDQ $16, DI \
	SUBQ $8, CX \
	JGT loop \
	MOVQ most+24(FP), AX \
	VMOVDQU Y2, (AX) \
	VZEROUPPER

// func narrowF16(dst *uint16, src *float32, count int, most *[8]uint32)
TEXT ·narrowF16(SB), NOSPLIT, $0-32
	START

loop:
	LOAD
	VCVTPS2PH $0, Y0, (DI)
	NEXT
	RET

// func narrowBF16(dst *uint16, src *float32, count int, most *[8]uint32)
TEXT ·narrowBF16(SB), NOSPLIT, $0-32
	START
	VPSRLD $30, Y1, Y4 // 1
	VPSRLD $16, Y1, Y5 // 0x7fff

loop:
	LOAD
	VPSRLD       $16, Y0, Y3
	VPAND        Y4, Y3, Y3
	VPADDD       Y5, Y0, Y0
	VPADDD       Y3, Y0, Y0
	VPSRLD       $16, Y0, Y0
	VEXTRACTI128 $1, Y0, X3
	VPACKUSDW    X3, X0, X0
	VMOVDQU      X0, (DI)
	NEXT
	RET
