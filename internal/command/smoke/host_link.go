package smoke

import (
	"fmt"
	"time"

	"cudakit/internal/base/dtype"
	"cudakit/internal/base/quantity"
	"cudakit/internal/engine/workload"
	"cudakit/internal/kernels"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/toolkit/telemetry"
)

// linkBytes is the size of a timed copy. It takes about 150 µs on the fastest PCIe link, so the cost of
// starting it hardly counts. A very small device gets a 2,048th of its memory.
func (s *session) linkBytes() int64 {
	return min(8<<20, s.properties.MemoryBytes/2048/wordBytes*wordBytes)
}

// timedCopy plans a copy between pinned memory and the device.
func (s *session) timedCopy(from, to launch.Memory) *workload.Case {
	bytes := s.linkBytes()
	sent := kernels.RandomInput(kernels.DefaultSeed, 0)
	shape := []int64{bytes / int64(dtype.F64.Size())}
	return &workload.Case{
		Bytes: bytes, Timer: launch.Events, Repeats: 1,
		Buffers: []workload.Buffer{
			{Name: "sent", Type: dtype.F64, Shape: shape, Memory: from, Content: sent},
			{Name: "received", Type: dtype.F64, Shape: shape, Memory: to, Role: workload.Output},
		},
		Checks: []workload.Check{{Buffer: "received", Equals: sent}},
		Steps: func(at workload.Addresses) []launch.Step {
			return []launch.Step{launch.Copy(at["received"], at["sent"], bytes)}
		},
	}
}

// hostLink requires no particular speed, as a link's speed also depends on the host, and on GPUs that share a switch.
func (s *session) hostLink() verdict {
	const rounds, budget = 5, 2 * time.Millisecond
	in, err := s.stream(s.target, s.timedCopy(launch.Pinned, launch.DeviceMemory), rounds, budget)
	if err != nil {
		return failedWith(err)
	}
	out, err := s.stream(s.target, s.timedCopy(launch.DeviceMemory, launch.Pinned), rounds, budget)
	if err != nil {
		return failedWith(err)
	}
	v := pass("%.3g GB/s to the device and %.3g GB/s back, in pinned copies of %s", *in.GBPerS, *out.GBPerS, quantity.FormatBytes(s.linkBytes()))
	v.Metrics = map[string]float64{"to_device_gb_per_s": *in.GBPerS, "to_host_gb_per_s": *out.GBPerS}
	return v
}

// pcieReplays warns only of replays that go on. The count is since the driver was loaded, and a sound
// link has a few when it changes speed.
func (s *session) pcieReplays() verdict {
	sensors := s.machine.Monitor().Device(s.properties.UUID)
	before, err := sensors.PCIeReplays()
	after := before
	if err == nil && before > 0 && s.lostAt == "" {
		if v := s.hostLink(); v.Status == record.Fail {
			return v
		}
		after, err = sensors.PCIeReplays()
	}
	if err != nil {
		return uncounted(err)
	}
	v := pass("%d since the driver was loaded", after)
	if after > before {
		v = warn("%s, %d of them in a few copies just now", v.Detail, after-before).remedy("reseat the card, and check its riser or cable")
	}
	v.Metrics = map[string]float64{"pcie_replays": float64(after)}
	return v
}

// nvlink warns only of recoveries. A sound link has a CRC error now and then, and sends the packet again.
func (s *session) nvlink() verdict {
	n, err := s.machine.Monitor().Device(s.properties.UUID).NVLinkErrors(s.properties.Major)
	if err != nil {
		return uncounted(err)
	}
	if n.Links == 0 && n.Recoveries == 0 {
		return skip("no NVLink is active")
	}
	metrics := map[string]float64{"nvlink_links": float64(n.Links), "nvlink_recoveries": float64(n.Recoveries)}
	var corrected string
	if n.Replays != nil {
		corrected = fmt.Sprintf("%d CRC errors, %d replays", n.Damaged, *n.Replays)
		metrics["nvlink_crc_errors"], metrics["nvlink_replays"] = float64(n.Damaged), float64(*n.Replays)
	} else {
		corrected = fmt.Sprintf("%d damaged packets", n.Damaged)
		metrics["nvlink_receive_errors"] = float64(n.Damaged)
	}
	v := pass("active links: %d, with %s and %d recoveries", n.Links, corrected, n.Recoveries)
	if n.Recoveries > 0 {
		v = warn("%s", v.Detail).remedy("find the link with `nvidia-smi nvlink -e`, and look for Xid 74 in `dmesg`")
	}
	v.Metrics = metrics
	return v
}

// uncounted is the verdict when NVML refuses a counter, as it does in many virtual machines. The check
// is skipped, unless the refusal means that the GPU is broken.
func uncounted(err error) verdict {
	v := failedWith(err)
	if telemetry.MeansTrouble(err) {
		return v
	}
	return skip("%s", v.Detail)
}
