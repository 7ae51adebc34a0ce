package runner

import (
	"errors"
	"slices"

	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
)

// Some buffers must lie at given addresses. Linux lays each process out at random, so a worker now and then has
// something else there, and the next one does not.

// mostWorkersForAddresses is how many workers are tried.
const mostWorkersForAddresses = 4

// holdAddresses takes the addresses that the groups' buffers need, and keeps them until the next plan has its own.
// Once they are let go of, even for a moment, the driver may not give them again.
func (s *server) holdAddresses(groups []*group) error {
	for _, g := range groups {
		var placed []workload.Buffer
		for _, c := range g.Cases {
			placed = append(placed, slices.DeleteFunc(slices.Clone(c.Buffers), func(b workload.Buffer) bool { return b.View.Address == 0 })...)
		}
		w := workload.NewWorkspace(s.forEngine(g).Target.Device, 0, nil)
		addErr := w.Add(placed)
		if err := s.releaseAddresses(); err != nil {
			return err
		}
		s.addresses = w
		if addErr != nil { // the earlier ones may have been in the way
			if err := w.Add(placed); err != nil {
				return err
			}
		}
	}
	if len(s.devices) > 1 { // each needs the same addresses in its turn
		return s.releaseAddresses()
	}
	return nil
}

func (s *server) releaseAddresses() error {
	held := s.addresses
	s.addresses = nil
	if held == nil {
		return nil
	}
	return held.Close()
}

func isAddressTaken(err error) bool {
	refusal, is := errors.AsType[*launch.Error](err)
	return is && refusal.Code == launch.CodeAddressTaken
}

// untilPlaced repeats some work, each time in a new worker, while that finds its addresses taken. receive hears of
// the last such refusal only.
func untilPlaced(receive func(message), work func(receive func(message)) error) error {
	for try := 1; ; try++ {
		again := false
		err := work(func(m message) {
			if m.AddressTaken && try < mostWorkersForAddresses {
				again = true
				return
			}
			receive(m)
		})
		if err != nil || !again {
			return err
		}
	}
}
