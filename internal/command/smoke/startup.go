package smoke

import (
	"strings"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/measure"
	"cudakit/internal/launch"
)

// This file has the checks that lead up to a first launch.

func (s *session) driver() verdict {
	err := s.start()
	if err == nil {
		s.visible, err = s.machine.Backend.Devices()
	}
	if err != nil {
		return failedWith(err)
	}
	if !s.visible[0].GPU {
		return skip("the CPU executor needs none")
	}
	versions := s.machine.Backend.Versions()
	return pass("the driver runs CUDA %v, and this binary has the %v runtime", versions.Driver, versions.Runtime)
}

func (s *session) gpuCount() verdict {
	if len(s.visible) == 0 {
		return skip("the GPUs could not be listed")
	}
	chosen, err := launch.Choose(s.visible, s.Devices)
	if err != nil {
		return failedWith(err)
	}
	s.news.Chosen = chosen
	for _, p := range chosen {
		s.news.Described = append(s.news.Described, s.machine.Identify(p))
	}
	switch count := int64(len(s.visible)); {
	case !s.visible[0].GPU && s.ExpectGPUs != 0:
		return fail(failure.Machine, "the CPU executor has no GPUs, but %d expected", s.ExpectGPUs).
			remedy("leave out --backend cpu to check the GPUs, or --expect-gpus to do without")
	case !s.visible[0].GPU:
		return skip("the CPU executor has no GPUs to count")
	case s.ExpectGPUs != 0 && count != s.ExpectGPUs:
		return fail(failure.Machine, "%d visible, but %d expected", count, s.ExpectGPUs).
			remedy("compare `nvidia-smi -L` with CUDA_VISIBLE_DEVICES and the job's request, and look for Xid lines in `dmesg`")
	}
	return pass("%d visible, %d checked", len(s.visible), len(chosen))
}

// openContext leaves NVML alone, so that a hang there is not taken for CUDA's.
func (s *session) openContext() verdict {
	device, err := s.machine.Backend.Open(s.properties)
	switch {
	case launch.LacksKernelImage(err): // opening loads a kernel, once it has the context
		s.imageErr = err
	case err != nil:
		s.lostAt = "context"
		return failedWith(err)
	}
	s.target = &measure.Target{Device: device}
	return pass("opened %s", s.properties.Name)
}

func (s *session) kernelImage() verdict {
	err := s.imageErr
	if err == nil {
		err = s.launchEmpty(1)
	}
	if err != nil {
		s.lostAt = "kernel-image"
		return failedWith(err)
	}
	_, built := s.machine.Backend.Build()
	return pass("a kernel ran on %s; this binary has %s", s.properties.Architecture(), strings.Join(built, ", "))
}
