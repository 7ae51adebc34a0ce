package tune

import (
	"context"
	"fmt"
	"runtime"
	"sync"

	"cudakit/internal/base/failure"
	"cudakit/internal/frontend"
)

// compiles builds settings on every core, in the order given. Settings that differ only in how they
// are launched share a build.
type compiles struct {
	search *Search
	builds map[string]*build
	pool   *frontend.Pool
	ready  chan compiled
	// waiting counts the settings that were submitted and not yet taken.
	waiting int

	running sync.WaitGroup
}

type build struct {
	done chan struct{}
	err  error
}

type compiled struct {
	entry *entry
	err   error
}

func startCompiles(ctx context.Context, s *Search) *compiles {
	pool := frontend.NewPool(ctx, runtime.GOMAXPROCS(0), nil)
	return &compiles{search: s, builds: map[string]*build{}, pool: pool, ready: make(chan compiled, mostResults)}
}

func (c *compiles) start(setting frontend.Setting) *build {
	b := &build{done: make(chan struct{})}
	c.pool.Go(func(ctx context.Context) {
		defer close(b.done)
		defer failure.Recover(&b.err)
		b.err = ctx.Err()
		if b.err == nil {
			_, b.err = c.search.trials.Compile(ctx, setting)
		}
	})
	return b
}

// stop returns once the compilers have ended, so that none disturbs the leaders' times.
func (c *compiles) stop() {
	c.pool.Close()
	c.running.Wait()
}

func (c *compiles) submit(entries []*entry) {
	for _, e := range entries {
		setting := c.search.setting(e.point, 0)
		key := fmt.Sprintf("%q %q %q", setting.Swept, setting.Kernels, setting.Calls)
		b := c.builds[key]
		if b == nil {
			b = c.start(setting)
			c.builds[key] = b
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
