package smoke

import (
	"slices"

	"cudakit/internal/toolkit/telemetry"
)

const stopOthers = "stop them, or give this job a GPU of its own"

// processes passes only where NVML sees every process, which in a container it does not.
func (s *session) processes() verdict {
	n := s.readings
	switch others := slices.Concat(n.OtherProcesses, n.GraphicsProcesses); {
	case len(others) > 0:
		return warn("the GPU is also used by %s", telemetry.NameProcesses(others)).remedy(stopOthers)
	case n.OtherProcesses == nil:
		return s.unlistedProcesses(n.Unknown["other_processes"])
	case n.GraphicsProcesses == nil:
		return pass("no other process computes on the GPU, and NVML does not say which draw on it")
	}
	return pass("no other process uses the GPU")
}

// unlistedProcesses asks the GPU itself, which shows a process that is at work but not one that waits.
func (s *session) unlistedProcesses(whyUnlisted string) verdict {
	if s.lostAt != "" {
		return skip("%s", whyUnlisted)
	}
	target, err := s.machine.Open(s.properties)
	if err != nil {
		return failedWith(err)
	}
	return judgePauses(target.Probe, whyUnlisted)
}

// judgePauses warns only of several pauses in a row, as the driver can cause one by itself.
func judgePauses(probe func() (paused bool, err error), whyUnlisted string) verdict {
	if probe == nil {
		return skip("%s", whyUnlisted)
	}
	for range 3 {
		paused, err := probe()
		if err != nil {
			return failedWith(err)
		}
		if !paused {
			return skip("none is at work just now, but idle ones are unknown: %s", whyUnlisted)
		}
	}
	return warn("the GPU keeps pausing for processes that NVML does not list").remedy(stopOthers)
}
