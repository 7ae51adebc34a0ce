package smoke

import (
	"slices"
	"sync"

	"cudakit/internal/result/record"
	"cudakit/internal/run/runner"
)

// journal saves the checks of all the workers as they come, since a check may take the machine down.
type journal struct {
	mutex      sync.Mutex
	record     record.Record
	checkpoint runner.Checkpoint
}

func (j *journal) add(check record.Check, devices []record.Device) {
	if j.checkpoint == nil {
		return
	}
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.record.Checks = append(j.record.Checks, check)
	j.record.Devices = merged(j.record.Devices, devices)
	j.checkpoint(func() *record.Record {
		// Whoever reads only the checks must not take this machine for a healthy one.
		soFar := j.record
		soFar.Checks = append(slices.Clone(soFar.Checks), record.Check{
			Name: "finished", Status: record.Fail, Detail: "the run has not finished", Remedy: "run it again",
		})
		return &soFar
	})
}
