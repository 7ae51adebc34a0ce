package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"cudakit/internal/engine/measure"
	"cudakit/internal/engine/workload"
	"cudakit/internal/result/record"
	"cudakit/internal/run/worker"
)

// screening checks and times the settings of one size quickly. It lasts from one batch to the next.
type screening struct {
	*measure.Screening
	settings int
	// buffers are those of its first setting, by which the reference knows the others'.
	buffers []string
}

// screen sends each setting's result as soon as it has one.
func (s *server) screen(ctx context.Context, groups []*group) error {
	g, engine := groups[0], s.engine
	best, slowest := s.Request.Batch.BestUS, s.Request.Batch.SlowestUS
	engine.Options = s.Options
	for _, c := range g.Cases {
		if s.Settled[c.ID] != "" {
			continue
		}
		if c.Err != nil {
			r := s.Describe(g.device.Device.Index, c)
			measure.MarkFailed(&r, c.Err)
			s.sendFailure(c, r, c.Err)
			continue
		}
		current, err := s.screeningFor(g, c)
		if err != nil {
			return err
		}
		s.limitTimeout(slowest)
		r := current.Run(ctx, c, g.references[c.ID], best)
		if r.Status == record.NotRun {
			return engine.Halted()
		}
		if r.TimeUS != nil {
			best = min(cmp.Or(best, *r.TimeUS), *r.TimeUS)
			slowest = max(slowest, *r.TimeUS)
		}
		s.parent.Send(message{Results: []entry{{ID: c.ID, Result: r}}})
		if engine.Halted() != nil {
			return engine.Halted()
		}
	}
	return nil
}

// limitTimeout spares a search a minute's wait for each setting that hangs, once others have shown how
// long a launch takes.
func (s *server) limitTimeout(slowestUS float64) {
	const slowerAtMost = 50
	least := 2 * time.Second
	if source := s.Request.Job.Source; source != nil && len(source.Calls) > 0 {
		least = 10 * time.Second // a first call may load a library such as cuBLAS
	}
	if s.Request.Job.Timeout == "" && slowestUS > 0 {
		s.Timeout = min(SourceTimeout, (least + time.Duration(slowerAtMost*slowestUS)*time.Microsecond).Round(time.Second))
	}
}

// screeningFor starts afresh now and then, which unloads the settings that are done.
func (s *server) screeningFor(g *group, c *workload.Case) (*screening, error) {
	s.parent.Begin(worker.DriverStep(s.Timeout)) // and so an error here is no case's
	work := s.forEngine(g)
	free, err := work.Target.Device.FreeBytes()
	if err != nil {
		return nil, err
	}
	all, size := s.screenings, s.Request.Batch.Size
	if err := s.closeScreenings(func(other int) bool {
		return all[other].settings == maxInterleaved || other != size && free < g.device.Device.MemoryBytes/4*3
	}); err != nil {
		return nil, err
	}
	var buffers []string
	for _, b := range c.Buffers {
		buffers = append(buffers, b.Name+b.Peer)
	}
	if all[size] == nil {
		all[size] = &screening{Screening: s.engine.NewScreening(work), buffers: buffers}
	}
	if c.User != nil && !slices.Equal(all[size].buffers, buffers) {
		return nil, fmt.Errorf("%s has other pointers than an earlier setting, and tune needs the same in all; compare the two with `cudakit bench`", c.User.Label)
	}
	all[size].settings++
	return all[size], nil
}

func (s *server) closeScreenings(chosen func(size int) bool) error {
	for size, one := range s.screenings {
		if chosen(size) {
			delete(s.screenings, size)
			if err := one.Close(); err != nil {
				return err
			}
		}
	}
	return nil
}
