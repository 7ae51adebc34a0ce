package tune

import (
	"context"
	"fmt"
	"runtime"
	"sync"

	"cudakit/internal/base/failure"
	"cudakit/internal/frontend/source"
)

// compiles builds settings on every core, in the order given. Settings that differ only in how they
// are launched share a build.
type compiles struct {
	search *Search
	builds map[string]*build
	queue  chan *build
	ready  chan compiled
	// waiting counts the settings that were submitted and not yet taken.
	waiting int

	cancel  context.CancelFunc
	running sync.WaitGroup
}

type build struct {
	setting source.Setting
	done    chan struct{}
	err     error
}

type compiled struct {
	entry *entry
	err   error
}

func startCompiles(ctx context.Context, s *Search) *compiles {
	c := &compiles{search: s, builds: map[string]*build{}, queue: make(chan *build, mostResults), ready: make(chan compiled, mostResults)}
	ctx, c.cancel = context.WithCancel(ctx)
	for range runtime.GOMAXPROCS(0) {
		c.running.Go(func() {
			for b := range c.queue {
				b.run(ctx, s.trials)
			}
		})
	}
	return c
}

func (b *build) run(ctx context.Context, trials Trials) {
	defer close(b.done)
	defer failure.Recover(&b.err)
	if b.err = ctx.Err(); b.err == nil {
		_, b.err = trials.Compile(ctx, b.setting)
	}
}

// stop returns once the compilers have ended, so that none disturbs the leaders' times.
func (c *compiles) stop() {
	c.cancel()
	close(c.queue)
	c.running.Wait()
}

func (c *compiles) submit(entries []*entry) {
	for _, e := range entries {
		setting := c.search.setting(e.point, 0)
		key := fmt.Sprintf("%q %q %q", setting.Defines, setting.Kernels, setting.Calls)
		b := c.builds[key]
		if b == nil {
			b = &build{setting: setting, done: make(chan struct{})}
			c.builds[key] = b
			c.queue <- b
		}
		c.waiting++
		c.running.Go(func() {
			<-b.done
			c.ready <- compiled{e, b.err}
		})
	}
}

// take waits for a setting, and returns it with any others that are ready.
func (c *compiles) take(ctx context.Context, most int) (batch []compiled, err error) {
	for len(batch) == 0 || len(batch) < most && len(c.ready) > 0 {
		select {
		case one := <-c.ready:
			batch = append(batch, one)
			c.waiting--
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return batch, nil
}
