package explain

import (
	"math"
	"testing"

	"cudakit/internal/engine/peaks"
	"cudakit/internal/launch"
	"cudakit/internal/toolkit/ncu"
)

func TestAWideMultiplicationTakesThreeIssueSlotsOnHopper(t *testing.T) {
	philox := []ncu.Instruction{{Text: "IMAD.WIDE.U32 R2, R3, 0x5, RZ", Warps: 25}, {Text: "IMAD R4, R3, 0x5, RZ", Warps: 75}}
	for name, c := range map[string]struct {
		major int
		code  []ncu.Instruction
		want  float64
	}{"Hopper": {9, philox, 0.9}, "another card": {8, philox, 0.6}, "no instruction counts": {9, nil, 0.6}} {
		counters := map[string]float64{ncu.Issue: 60, ncu.Duration: 1e5}
		k := kernel{profile: profileOf(&ncu.Launch{Counters: counters, Instructions: c.code}), device: launch.Properties{Major: c.major}, timeUS: 100}
		k.measure()
		if !(math.Abs(k.used[limitIssue]-c.want) < 1e-9) {
			t.Errorf("%s: %v of the slots are used, want %v", name, k.used[limitIssue], c.want)
		}
	}
}

func TestOperationsFollowFromTheOpcode(t *testing.T) {
	for text, want := range map[string]struct {
		unit  peaks.Unit
		count float64
	}{
		"FFMA.FTZ R0, R1, R2, R3":                   {peaks.F32, 2 * 20},
		"DADD R0, R2, R4":                           {peaks.F64, 20},
		"HFMA2.BF16_V2 R0, R1, R2, R3":              {peaks.BF16, 4 * 20},
		"HFMA2.MMA R7, -RZ, RZ, 0, 0":               {},
		"HADD2.F32 R0, -RZ, R1.H0_H0":               {},
		"IMAD R0, R1, R2, R3":                       {},
		"HMMA.16816.F32.BF16 R4, R8, R12, R4":       {peaks.Tensor, 2 * 16 * 8 * 16},
		"HMMA.1688.F32.TF32 R4, R8, R12, R4":        {peaks.TensorTF32, 2 * 16 * 8 * 8},
		"HMMA.16816.F16 R4, R8, R12, R4":            {peaks.TensorF16Sums, 2 * 16 * 8 * 16},
		"DMMA.884 R4, R8, R12, R4":                  {peaks.TensorF64, 2 * 8 * 8 * 4},
		"HGMMA.64x256x16.F32 R24, gdesc[UR4], R24":  {peaks.Tensor, 2 * 64 * 256 * 16 / 4},
		"QGMMA.64x128x32.F32.E4M3.E4M3 R24, R0, RZ": {peaks.TensorFP8, 2 * 64 * 128 * 32 / 4},
	} {
		if unit, count := (instruction{Instruction: ncu.Instruction{Text: text, Warps: 1, Threads: 20}}).operations(); unit != want.unit || count != want.count {
			t.Errorf("%s does %v of %q, want %v", text, count, unit, want)
		}
	}
	if _, count := (instruction{Instruction: ncu.Instruction{Text: "UTCHMMA gdesc[UR4]", Warps: 1}}).operations(); known(count) {
		t.Errorf("an instruction with no shape does %v", count)
	}
}
