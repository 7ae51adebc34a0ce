package devicetest

import (
	"cudakit/internal/launch"
	"cudakit/internal/testkit/nvmltest"
)

// Card is a GPU that the tests have no real one of. Its figures are NVIDIA's published ones.
type Card struct {
	Properties launch.Properties
	// F32TFLOPs and TensorTFLOPs are the data sheet's; the second is for dense f16 with f32 sums.
	F32TFLOPs, TensorTFLOPs float64
	// NVML is the card in a setting that is usual for it.
	NVML nvmltest.Config
}

// model is a line of a data sheet.
type model struct {
	name                        string
	capability                  int
	sms, threadsPerSM           int64
	memoryGiB, l2MiB, sharedKiB int64
	gbPerS, clockMHz            float64
	f32TFLOPs, tensorTFLOPs     float64
}

const pretendUUID = "11111111-2222-3333-4444-555555555555"

func (m model) with(gpus ...nvmltest.GPU) Card {
	gpus[0].SMClockMHz, gpus[0].MaxSMClockMHz = int(m.clockMHz), int(m.clockMHz)
	return Card{
		Properties: launch.Properties{
			GPU: true, Name: m.name, UUID: "GPU-" + pretendUUID, Major: m.capability / 10, Minor: m.capability % 10,
			SMs: m.sms, MaxThreadsPerSM: m.threadsPerSM, MemoryBytes: m.memoryGiB << 30, L2Bytes: m.l2MiB << 20,
			MaxSharedBytesPerBlock: m.sharedKiB << 10, PeakGBPerS: m.gbPerS, SMClockMHz: m.clockMHz, ConcurrentManaged: true,
		},
		F32TFLOPs: m.f32TFLOPs, TensorTFLOPs: m.tensorTFLOPs, NVML: nvmltest.Config{GPUs: gpus},
	}
}

// Cards returns the cards by the names that Faults.Card takes.
func Cards() map[string]Card {
	a100 := nvmltest.GPU{PowerLimitW: 400, MemoryClockMHz: 1215, PCIeMaxGeneration: 4, NVLinks: 12}
	divided := a100
	divided.UUID, divided.NVLinks = "GPU-00000000-2222-3333-4444-555555555555", 0
	return map[string]Card{
		// In a cloud that wires eight of its lanes.
		"T4": model{"Tesla T4", 75, 40, 1024, 15, 4, 64, 320, 1590, 8.1, 65}.with(nvmltest.GPU{
			PowerLimitW: 70, MemoryClockMHz: 5001, PCIeMaxGeneration: 3, PCIeWidth: 8,
			RetiresPages: true, RetiredPages: [2]int{1, 0}, Throttle: nvmltest.PowerCap,
		}),
		"L4": model{"NVIDIA L4", 89, 58, 1536, 22, 48, 99, 300, 2040, 30.3, 121}.with(nvmltest.GPU{
			PowerLimitW: 72, MemoryClockMHz: 6251, PCIeMaxGeneration: 4, Throttle: nvmltest.PowerCap,
		}),
		"A10": model{"NVIDIA A10", 86, 72, 1536, 22, 6, 99, 600, 1695, 31.2, 125}.with(nvmltest.GPU{
			PowerLimitW: 150, MemoryClockMHz: 6251, PCIeMaxGeneration: 4,
		}),
		"A100": model{"NVIDIA A100-SXM4-40GB", 80, 108, 2048, 40, 40, 163, 1555, 1410, 19.5, 312}.with(a100),
		// In a desktop, where it drives the display and its link sleeps.
		"RTX4090": model{"NVIDIA GeForce RTX 4090", 89, 128, 1536, 24, 72, 99, 1008, 2520, 82.6, 165.2}.with(nvmltest.GPU{
			PowerLimitW: 450, MemoryClockMHz: 10501, PCIeMaxGeneration: 4, PCIeGeneration: 1, IdleReadings: 2,
			NoECC: true, GraphicsPID: 900, Throttle: nvmltest.Reliability,
		}),
		"B200": model{"NVIDIA B200", 100, 148, 2048, 179, 126, 227, 7700, 1965, 75, 2250}.with(nvmltest.GPU{
			PowerLimitW: 1000, MemoryClockMHz: 3996, NVLinks: 18, NVLink5: true,
		}),
		// 14 of an A100's 108 SMs, and an eighth of its memory and of its L2.
		"MIG": model{"NVIDIA A100-SXM4-40GB MIG 1g.5gb", 80, 14, 2048, 5, 5, 163, 1555.0 / 8, 1410, 19.5 * 14 / 108, 312.0 * 14 / 108}.
			with(divided, nvmltest.GPU{UUID: "MIG-" + pretendUUID}),
	}
}
