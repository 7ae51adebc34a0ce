package peaks

import (
	"math"
	"testing"

	"cudakit/internal/launch"
)

func card(name string, capability int, sms int64, clockMHz float64) launch.Properties {
	return launch.Properties{GPU: true, Name: name, Major: capability / 10, Minor: capability % 10, SMs: sms, SMClockMHz: clockMHz}
}

// The figures are NVIDIA's published TFLOP/s. A 0 is a peak that must stay unknown.
func TestPeaksMatchTheDataSheets(t *testing.T) {
	for p, sheet := range map[launch.Properties]map[Unit]float64{
		card("Tesla V100-SXM2-16GB", 70, 80, 1530):        {F64: 7.8, F32: 15.7, Tensor: 125, TensorTF32: 0},
		card("Tesla T4", 75, 40, 1590):                    {F32: 8.1, Tensor: 65},
		card("NVIDIA GeForce GTX 1660", 75, 22, 1785):     {F32: 5.03, Tensor: 0},
		card("NVIDIA A100-SXM4-80GB", 80, 108, 1410):      {F64: 9.7, F32: 19.5, F16: 78, BF16: 39, Tensor: 312, TensorTF32: 156, TensorF64: 19.5},
		card("NVIDIA A40", 86, 84, 1740):                  {F32: 37.4, Tensor: 149.7, TensorTF32: 74.8},
		card("NVIDIA GeForce RTX 3090", 86, 82, 1695):     {F32: 35.6, Tensor: 71, TensorF16Sums: 142},
		card("NVIDIA GeForce RTX 4090", 89, 128, 2520):    {F64: 1.29, F32: 82.6, F16: 82.6, Tensor: 165.2, TensorF16Sums: 330.3, TensorTF32: 82.6},
		card("NVIDIA L40S", 89, 142, 2520):                {F32: 91.6, Tensor: 366},
		card("NVIDIA L40", 89, 142, 2490):                 {F32: 90.5, Tensor: 0},
		card("NVIDIA H100 80GB HBM3", 90, 132, 1980):      {F64: 33.5, F32: 66.9, F16: 133.8, TensorF64: 66.9},
		card("NVIDIA H100 80GB HBM3", 90, 132, 1830):      {Tensor: 989.4, TensorTF32: 494.7}, // rated at a lower clock
		card("NVIDIA L4", 89, 58, 2040):                   {F32: 30.3, Tensor: 121, TensorFP8: 242},
		card("NVIDIA A10", 86, 72, 1695):                  {F32: 31.2, Tensor: 125, TensorFP8: 0},
		card("NVIDIA B200", 100, 148, 1965):               {F64: 37, F32: 75, TensorF64: 37},
		card("NVIDIA B200", 100, 148, 1860):               {Tensor: 2250, TensorFP8: 4500}, // likewise
		card("NVIDIA H20", 90, 78, 1980):                  {F64: 0, Tensor: 0},
		card("NVIDIA GeForce RTX 5090", 120, 170, 2407):   {F32: 104.8, Tensor: 209.5, TensorF16Sums: 419},
		card("A card of the future", 150, 200, 3000):      {F64: 0, F32: 0, Tensor: 0},
		card("NVIDIA H100 that has no clock", 90, 132, 0): {F32: 0},
	} {
		for unit, want := range sheet {
			if got := GFLOPPerS(p, unit) / 1e3; math.Abs(got-want) > 0.01*want {
				t.Errorf("%s has %.4g TFLOP/s of %s, want %g", p.Name, got, unit, want)
			}
		}
	}
}
