package frontend

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"cudakit/internal/base/failure"
)

// BuildError says that a user's code does not compile. It costs only the cases of that code.
type BuildError struct{ Text string }

func (e *BuildError) Error() string { return e.Text }

// IsBuildError reports whether err is a *BuildError, or wraps one.
func IsBuildError(err error) bool { return errors.As(err, new(*BuildError)) }

// Pool runs all the compiles of a process: a limited number at a time, and each only once.
type Pool struct {
	// OnBroken, if not nil, hears of each BuildError, so that a later process can be spared that compile.
	OnBroken func(key string, err *BuildError)

	// ctx outlives any one job's, so that a job that gives up does not spoil a build for the others.
	ctx     context.Context
	cancel  context.CancelFunc
	slots   chan struct{}
	started chan struct{} // closed once the task that was queued last has a slot
	running sync.WaitGroup
	builds  sync.Map // of func() (any, error), by key
}

// NewPool returns a pool with that many tasks at a time. broken has the errors that an earlier process met.
func NewPool(ctx context.Context, size int, broken map[string]*BuildError) *Pool {
	p := &Pool{slots: make(chan struct{}, max(1, size)), started: make(chan struct{})}
	p.ctx, p.cancel = context.WithCancel(ctx)
	close(p.started)
	for key, err := range broken {
		p.builds.Store(key, func() (any, error) { return nil, err })
	}
	return p
}

// Go queues a task, and returns at once. Tasks start in order. It is not for concurrent use.
func (p *Pool) Go(task func(context.Context)) {
	turn, started := p.started, make(chan struct{})
	p.started = started
	p.running.Go(func() {
		<-turn
		p.slots <- struct{}{}
		defer func() { <-p.slots }()
		close(started)
		task(p.ctx)
	})
}

// Each does count pieces of work, and returns the error of the first to have one. The caller works too,
// and so a task may call it although every slot is taken.
func (p *Pool) Each(count int, work func(i int) error) error {
	errs := make([]error, count)
	var next atomic.Int64
	var failed atomic.Bool
	do := func(i int) (err error) {
		defer failure.Recover(&err)
		return work(i)
	}
	drain := func() {
		for !failed.Load() {
			i := int(next.Add(1) - 1)
			if i >= count {
				return
			}
			errs[i] = do(i)
			if errs[i] != nil {
				failed.Store(true)
			}
		}
	}

	var helpers sync.WaitGroup
	for range count - 1 {
		select {
		case p.slots <- struct{}{}:
			helpers.Go(func() {
				defer func() { <-p.slots }()
				drain()
			})
		default:
		}
	}
	drain()
	helpers.Wait()
	return cmp.Or(errs...)
}

// Once returns what build made for this key, and calls it only the first time.
func Once[T any](p *Pool, key string, build func(context.Context) (*T, error)) (*T, error) {
	known, _ := p.builds.LoadOrStore(key, sync.OnceValues(func() (any, error) {
		built, err := build(p.ctx)
		if broken, is := errors.AsType[*BuildError](err); is && p.OnBroken != nil {
			p.OnBroken(key, broken)
		}
		return built, err
	}))
	built, err := known.(func() (any, error))()
	if err != nil {
		return nil, err
	}
	return built.(*T), nil
}

// Close cancels the compiles, and waits for the compilers to end and remove their temporary files.
func (p *Pool) Close() {
	p.cancel()
	p.running.Wait()
}
