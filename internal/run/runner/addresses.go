package runner

import (
	"cmp"
	"errors"
	"slices"

	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
)

// Some buffers must lie at given addresses. Linux lays each process out at random, so a worker now and then has
// something else there, and the next one does not.

// mostWorkersForAddresses is how many workers are tried.
const mostWorkersForAddresses = 4

// tryAddresses sees whether this worker can give a group's buffers the addresses that they need.
func (s *server) tryAddresses(g *group) error {
	var placed []workload.Buffer
	for _, c := range g.Cases {
		placed = append(placed, slices.DeleteFunc(slices.Clone(c.Buffers), func(b workload.Buffer) bool { return b.View.Address == 0 })...)
	}
	w := workload.NewWorkspace(s.forEngine(g).Target.Device, 0, nil)
	return cmp.Or(w.Add(placed), w.Close())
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
