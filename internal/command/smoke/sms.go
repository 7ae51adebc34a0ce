package smoke

import (
	"encoding/binary"
	"math"
	"time"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
)

// noSM is the poison that stays in a block's entry if the block does not write the id of its SM.
const noSM = math.MaxUint32

// everySM counts the SMs that gave right answers. Their ids may have gaps, so only the number tells.
func (s *session) everySM() verdict {
	w := workload.NewWorkspace(s.target.Device, 0, nil)
	defer w.Close()
	answered := map[uint32]bool{}
	// CUDA promises nothing about where blocks go, so an SM that is missed gets more chances.
	for _, dwell := range []time.Duration{200 * time.Microsecond, 2 * time.Millisecond, 20 * time.Millisecond} {
		sms, answers, err := s.rollCall(w, dwell)
		if err != nil {
			return failedWith(err)
		}
		want := make([]uint64, len(answers)/len(sms))
		for thread := range want {
			want[thread] = exercise(uint64(thread))
		}
		for i, got := range answers {
			block, thread := i/len(want), i%len(want)
			if expected := want[thread] + uint64(block); got != expected {
				return fail(failure.Wrong, "wrong result: thread %d of block %d, on SM %d, gave %#x, expected %#x",
					thread, block, int32(sms[block]), got, expected)
			}
		}
		for _, sm := range sms {
			answered[sm] = true
		}
		delete(answered, noSM)
		if int64(len(answered)) >= s.properties.SMs {
			return pass("%d of %d SMs gave right answers in integer, f32 and f64 arithmetic", len(answered), s.properties.SMs)
		}
	}
	return fail(failure.Machine, "only %d of %d SMs took part", len(answered), s.properties.SMs).
		remedy("lift any MPS limit on this job, or else reset the GPU")
}

// rollCall returns the SM of each block and the answer of each thread.
func (s *session) rollCall(w *workload.Workspace, dwell time.Duration) (sms []uint32, answers []uint64, err error) {
	kernel, err := s.kernel("roll-call")
	if err != nil {
		return nil, nil, err
	}
	wave := s.fullWave()
	sms = make([]uint32, wave.Grid.Count())
	answers = make([]uint64, wave.Threads())
	answerBytes := int64(binary.Size(answers))
	raw := make([]byte, answerBytes+int64(binary.Size(sms)))
	at, err := w.Alloc(launch.DeviceMemory, int64(len(raw)))
	if err != nil {
		return nil, nil, err
	}
	if err := w.Device.Run(launch.Fill(at, byte(workload.Poison), int64(len(raw))),
		launch.Launch(kernel, wave, at.Offset(answerBytes), at, dwell.Nanoseconds())); err != nil {
		return nil, nil, err
	}
	if err := w.Device.Download(raw, at); err != nil {
		return nil, nil, err
	}
	if _, err := binary.Decode(raw, binary.LittleEndian, answers); err != nil {
		return nil, nil, err
	}
	_, err = binary.Decode(raw[answerBytes:], binary.LittleEndian, sms)
	return sms, answers, err
}

// exercise is the reference for the function of that name in csrc/kernels/smoke.cuh.
func exercise(h uint64) uint64 {
	for range 16 {
		h++
		h = (h ^ h>>32) * 0xd6e8feb86659fd93
		h ^= h >> 29
		low, high := h&0xfff, h>>38
		h += low*low + high*high
	}
	return h
}
