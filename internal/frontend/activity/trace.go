package activity

import (
	"cudakit/internal/base/failure"
	"cudakit/internal/launch"
)

// The kernels that launch.Device.Hold puts before and after the work.
const (
	holdName   = "cudakit_hold"
	markerName = "cudakit_marker"
)

// splitTrace tells a call's work from the two kernels of the hold.
func splitTrace(activities []launch.Recorded) (work []launch.Traced, bracket launch.Bracket, err error) {
	ours := 0
	for _, a := range activities {
		// A float64 could not hold the nanoseconds since 1970.
		start, end := float64(a.Start-activities[0].Start)/1e3, float64(a.End-activities[0].Start)/1e3
		switch a.Name {
		case holdName:
			bracket.From = end
			ours++
		case markerName:
			bracket.To = start
			ours++
		default:
			work = append(work, launch.Traced{Name: a.Name, Transfer: a.Transfer, Start: start, End: end})
		}
	}
	if ours != 2 {
		err = failure.Machine.Errorf("CUPTI recorded %d of the 2 kernels that mark a call; stop any other profiler, and try again", ours)
	}
	return work, bracket, err
}
