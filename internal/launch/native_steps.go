package launch

/*
#include "cudakit.h"
*/
import "C"

import (
	"bytes"
	"cmp"
	"slices"
	"unsafe"
)

// newSteps copies steps into a list that the caller frees with ck_steps_free.
func newSteps(steps []Step) (*C.ck_steps, error) {
	for _, step := range steps {
		if err := step.check(); err != nil {
			return nil, err
		}
	}
	list := C.ck_steps_new()
	for _, step := range steps {
		native := C.ck_step{
			kind: C.ck_step_kind(step.Kind), stream: C.int(step.Stream), shared_bytes: C.uint32_t(step.Geometry.SharedBytes),
			dst: C.ck_address(step.Dst), src: C.ck_address(step.Src), bytes: C.uint64_t(step.Bytes), fill_byte: C.uint8_t(step.FillByte),
		}
		if step.Kernel != nil {
			setKernel(&native, step.Kernel)
		}
		for axis := range native.grid {
			native.grid[axis], native.block[axis] = C.uint32_t(step.Geometry.Grid[axis]), C.uint32_t(step.Geometry.Block[axis])
		}
		sizes := make([]C.uint32_t, len(step.Args))
		for i, arg := range step.Args {
			sizes[i] = C.uint32_t(len(arg))
		}
		args, firstSize := firstByte(bytes.Join(step.Args, nil)), unsafe.SliceData(sizes)
		C.ck_steps_add(list, &native, args, firstSize, C.size_t(len(sizes)))
	}
	return list, nil
}

func setKernel(step *C.ck_step, k *Kernel) {
	step.kernel = C.ck_address(k.Handle)
	if k.Cooperative {
		step.cooperative = 1
	}
	for axis, blocks := range k.Cluster {
		step.cluster[axis] = C.uint32_t(blocks)
	}
	step.cluster_policy = C.uint8_t(k.ClusterPolicy)
	if k.Carveout != nil {
		step.has_carveout = 1
		step.carveout_percent = C.uint8_t(*k.Carveout)
	}
}

// describe names the work in an error. A fault at completion cannot be pinned on one step.
func describe(steps []Step) string {
	for _, step := range steps {
		if step.Kernel != nil {
			return "running " + step.Kernel.Instantiation
		}
	}
	return "moving data"
}

func (d *nativeDevice) Run(steps ...Step) error {
	if i := slices.IndexFunc(steps, func(s Step) bool { return s.Kind == CallFunction }); i >= 0 {
		if err := d.Run(steps[:i]...); err != nil {
			return err
		}
		if _, err := steps[i].Function(steps[i].Args); err != nil {
			return err
		}
		return d.Run(steps[i+1:]...)
	}
	list, err := newSteps(steps)
	if err != nil {
		return err
	}
	defer C.ck_steps_free(list)
	return d.check(C.ck_run(d.executor, d.index, list), describe(steps))
}

func (d *nativeDevice) Hold(queue func() error) (broken bool, err error) {
	if err := d.check(C.ck_hold(d.executor, d.index), "holding the GPU"); err != nil {
		return false, err
	}
	queueErr := queue()
	var expired C.int
	err = d.check(C.ck_release(d.executor, d.index, &expired), "running the work that was queued")
	return expired != 0, cmp.Or(err, queueErr)
}

type nativeSampler struct {
	device  *nativeDevice
	sampler *C.ck_sampler
	doing   string
}

func (d *nativeDevice) NewSampler(setup, timed []Step, timer Timer) (Sampler, error) {
	setupList, err := newSteps(setup)
	if err != nil {
		return nil, err
	}
	defer C.ck_steps_free(setupList)
	timedList, err := newSteps(timed)
	if err != nil {
		return nil, err
	}
	defer C.ck_steps_free(timedList)
	var sampler *C.ck_sampler
	status := C.ck_sampler_new(d.executor, d.index, setupList, timedList, C.ck_timer(timer), &sampler)
	if err := d.check(status, describe(timed)); err != nil {
		return nil, err
	}
	return &nativeSampler{d, sampler, describe(timed)}, nil
}

func (s *nativeSampler) Sample() (Timing, error) {
	var timing C.ck_timing
	err := s.device.check(C.ck_sample(s.sampler, &timing), s.doing)
	return Timing{Microseconds: float64(timing.microseconds), HoldBroken: timing.hold_broken != 0}, err
}

func (s *nativeSampler) Close() {
	C.ck_sampler_free(s.sampler)
	s.sampler = nil
}
