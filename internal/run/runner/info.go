package runner

import (
	"context"
	"time"

	"cudakit/internal/engine/measure"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/run/job"
	"cudakit/internal/run/worker"
)

// InfoTask is the name of Describe's worker.
const InfoTask = "info"

// Describe adds to a record the devices that the options name, with their readings. It returns a
// notice if the CPU had to stand in for a GPU.
func Describe(ctx context.Context, o job.Options, timeout time.Duration, r *record.Record) (notice string, err error) {
	task := worker.Task{Command: worker.Command(InfoTask), Request: o, First: worker.DriverStep(timeout)}
	_, err = worker.Run(ctx, task, func(m message) {
		r.Backend, notice, r.Devices, r.Warnings = m.Plan.Backend, m.Plan.BackendNotice, m.Devices, m.Warnings
	})
	return notice, err
}

// ServeInfo is the whole work of a worker that Describe started.
func ServeInfo(ctx context.Context, selectBackend launch.Selector) error {
	return worker.Serve(ctx, func(_ context.Context, o job.Options, parent *worker.Parent[message]) error {
		backend, notice, err := selectBackend(o.Backend)
		if err != nil {
			return err
		}
		machine, m := measure.NewMachine(backend), message{Plan: &planned{Backend: backend.Name(), BackendNotice: notice}}
		chosen, err := launch.ChooseFrom(backend, o.Device, "all")
		for _, p := range chosen {
			device, warnings := machine.Describe(p, false)
			m.Devices, m.Warnings = append(m.Devices, device), append(m.Warnings, warnings...)
		}
		parent.Send(m)
		return err
	})
}
