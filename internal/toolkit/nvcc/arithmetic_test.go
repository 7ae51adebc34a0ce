package nvcc

import "testing"

func TestArithmeticCountsLoopsAndCallees(t *testing.T) {
	module := parsePTX(`.func helper()
{
	mul.f64 %fd1, %fd1, %fd1;
}
.func unused()
{
	sub.f64 %fd1, %fd1, %fd1;
}
.visible .entry k()
{
	@%p1 bra $done;
$outer:
	add.rn.ftz.f32 %f1, %f1, %f1; // not mul.f32
$inner:
	{fma.rn.f16x2 %r1,%r1,%r1,%r1; cvt.f32.f16 %f2, %h1;
}
	add.s32 %r2, %r2, 1;
	@!%p2 bra $inner;
	@%p3 bra.uni $outer;
$done:
	wmma.load.a.sync.aligned.row.m16n16k16.f16 {%r1}, [%rd1];
	wmma.mma.sync.aligned.row.col.m16n16k16.f32.f32 {%f1}, {%r1}, {%r1}, {%f1};
	call.uni helper;
}
`)
	equal(t, module.arithmetic("k"), map[string]float64{
		"add.rn.ftz.f32": 32, "fma.rn.f16x2": 32 * 32, "wmma.mma.sync.aligned.row.col.m16n16k16.f32.f32": 1, "mul.f64": 1,
	})
}
