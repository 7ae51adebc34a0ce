package smoke

import (
	"errors"
	"slices"

	"cudakit/internal/base/failure"
	"cudakit/internal/launch"
)

// This file has the checks that provoke an error, to see that it is reported.

func (s *session) launchEmpty(threads int64) error {
	empty, err := s.target.Device.Table().Get(launch.Key{Kernel: "support", Variant: "empty"})
	if err != nil {
		return err
	}
	return s.target.Device.Run(launch.Launch(empty, launch.Geometry{Grid: launch.Line(1), Block: launch.Line(threads)}))
}

const errorsGoUnseen = "errors in kernels may go unseen here, so reinstall the driver and remove any library that intercepts CUDA"

// expectError judges a launch that is wrong on purpose.
func expectError(err error, what string, stage launch.Stage, codes ...int) verdict {
	var cuda *launch.Error
	switch {
	case err == nil:
		return fail(failure.Machine, "%s gave no error", what).remedy(errorsGoUnseen)
	case errors.As(err, &cuda) && cuda.Stage == stage && slices.Contains(codes, cuda.Code):
		return pass("%s gave error %d %v", what, cuda.Code, stage)
	}
	return failedWith(err)
}

func (s *session) launchError() verdict {
	// Which of the two depends on CUDA's version.
	return expectError(s.launchEmpty(0), "a launch of zero threads", launch.AtLaunch, launch.CodeInvalidValue, launch.CodeInvalidConfiguration)
}

func (s *session) faults() verdict {
	const unmapped = launch.Address(4096)
	stray, err := s.kernel("stray-write")
	if err != nil {
		return failedWith(err)
	}
	err = s.target.Device.Run(launch.Launch(stray, launch.Covering(1, 1), unmapped))
	return expectError(err, "a write to an illegal address", launch.AtCompletion, launch.CodeIllegalAddress)
}
