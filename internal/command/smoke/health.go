package smoke

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"cudakit/internal/base/failure"
	"cudakit/internal/result/record"
	"cudakit/internal/toolkit/telemetry"
)

// This file judges NVML's readings.

// readNVML only warns if NVML is absent or closed to us. It fails if NVML tells of damage, or gives a
// value that no working GPU has.
func (s *session) readNVML() verdict {
	sensors := s.machine.Monitor().Device(s.properties.UUID)
	described := s.machine.Identify(s.properties)
	described.Driver = s.machine.Monitor().DriverVersion()
	readings := sensors.Read(s.target != nil)
	described.NVML = readings.NVML
	s.news.Described = []record.Device{described}
	if err := sensors.Err(); err != nil {
		cause, remedy := failure.Split(err)
		if telemetry.MeansTrouble(err) {
			return fail(failure.Machine, "%s", cause).remedy(remedy)
		}
		return warn("%s", cause).remedy(remedy)
	}
	s.readings = &readings
	for _, key := range slices.Sorted(maps.Keys(readings.Errors)) {
		if err := readings.Errors[key]; errors.Is(err, telemetry.ErrImpossible) {
			return failedWith(fmt.Errorf("%s: %w", key, err))
		}
	}
	if described.Driver == nil {
		return pass("NVML answers")
	}
	return pass("NVML answers, from driver %s", *described.Driver)
}

// unread is the verdict of a check that lacks one of these readings. It is skipped if the GPU has no
// such feature, and warns if NVML refused for another reason.
func (s *session) unread(keys ...string) verdict {
	var err error
	for _, key := range keys {
		err = cmp.Or(err, s.readings.Errors[key])
	}
	if errors.Is(err, telemetry.ErrNotSupported) {
		return skip("%v", err)
	}
	cause, remedy := failure.Split(err)
	return warn("unknown: %s", cause).remedy(remedy)
}

func (s *session) ecc() verdict {
	switch n := s.readings; {
	case n.ECCEnabled != nil && !*n.ECCEnabled:
		return skip("ECC is off")
	case n.ECCUncorrected == nil:
		return s.unread("ecc_uncorrected")
	case *n.ECCUncorrected > 0:
		return fail(failure.Machine, "uncorrected errors since the driver was loaded: %d", *n.ECCUncorrected).
			remedy("drain the node and reset the GPU, and have it replaced if they come back")
	}
	return pass("no uncorrected errors since the driver was loaded")
}

func (s *session) rowRemap() verdict {
	switch n := s.readings; {
	case n.RowRemapPending == nil && n.PageRetirementPending != nil:
		return s.retiredPages()
	case errors.Is(n.Errors["row_remap_pending"], telemetry.ErrNotSupported):
		return s.unread("page_retirement_pending")
	case n.RowRemapPending == nil || n.RowRemapFailed == nil:
		return s.unread("row_remap_pending")
	case *n.RowRemapFailed:
		return fail(failure.Machine, "a bad memory row could not be remapped").remedy("have the GPU replaced")
	case *n.RowRemapPending:
		return fail(failure.Machine, "a bad memory row is waiting to be remapped").remedy("drain the node and reset the GPU")
	}
	return pass("no remapping is pending or has failed")
}

// manyRetiredPages is where NVIDIA advises replacing a card, which can retire only a few more.
const manyRetiredPages = 60

// retiredPages is rowRemap for the cards before Ampere.
func (s *session) retiredPages() verdict {
	switch n := s.readings; {
	case *n.PageRetirementPending:
		return fail(failure.Machine, "a bad memory page is waiting to be retired").remedy("drain the node and reset the GPU")
	case n.RetiredPages == nil:
		return s.unread("retired_pages")
	case *n.RetiredPages >= manyRetiredPages:
		return warn("%d memory pages are retired, and few more can be", *n.RetiredPages).remedy("have the GPU replaced")
	}
	return pass("this GPU retires pages instead: %d so far, and none is pending", *s.readings.RetiredPages)
}

func (s *session) slowdown() verdict {
	if s.readings.ThrottleReasons == nil {
		return s.unread("throttle_reasons")
	}
	return judgeThrottling(s.readings.ThrottleReasons)
}

// judgeThrottling lets the power cap pass: a healthy card reaches it under load.
func judgeThrottling(reasons []string) verdict {
	switch {
	case slices.Contains(reasons, record.ThrottlePowerBrake):
		return fail(failure.Machine, "slowed by the power brake").remedy("check the power supplies and the GPU's cables")
	case slices.Contains(reasons, record.ThrottleThermal), slices.Contains(reasons, record.ThrottleHardwareThermal):
		return fail(failure.Machine, "slowed by heat").remedy("check the fans, the airflow and the heat sink")
	case slices.Contains(reasons, record.ThrottleHardware): // NVML may also say this during a change of clocks
		return warn("slowed by the hardware, which gives no cause").remedy("run again, and check power and cooling if it stays")
	}
	return pass("not slowed by heat or the power brake")
}
