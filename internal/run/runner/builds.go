package runner

import (
	"context"
	"fmt"
	"runtime"
	"sync"

	"cudakit/internal/base/failure"
	"cudakit/internal/frontend/source"
	"cudakit/internal/toolkit/nvcc"
)

// builds compiles a batch's jobs ahead of their turn, while the GPU works on those before. It is a
// source.Compiler that builds each thing once, whoever asks.
type builds struct {
	compiler *compiler
	// ctx outlives any one job's, so that a job that gives up does not spoil a build for the others.
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	slots   chan struct{}
	known   sync.Map // of func() (T, error), by the request
}

// startBuilds returns nil if nothing can be compiled, which each job then reports for itself.
func (s *session) startBuilds(ctx context.Context, work batchOrder) *builds {
	// The compiler gets a session of its own, as s changes with each order.
	own, device := &session{order: order{Broken: work.Broken}, parent: s.parent, machine: s.machine}, s.devices[0].Properties
	compiler, err := own.compiler(s.devices[0])
	if err != nil || !device.GPU {
		return nil
	}
	// A build runs two compilers at once, and a core stays free for the timing.
	b := &builds{compiler: compiler, slots: make(chan struct{}, max(1, (runtime.GOMAXPROCS(0)-1)/2))}
	b.ctx, b.cancel = context.WithCancel(ctx)
	queue := make(chan order, len(work.Orders))
	for _, o := range work.Orders {
		if o.Job.Source != nil {
			queue <- o
		}
	}
	close(queue)
	for range cap(b.slots) {
		b.running.Go(func() {
			for o := range queue {
				_ = b.ahead(o, device.Architecture()) // the job meets the same error in its turn
			}
		})
	}
	return b
}

func (b *builds) ahead(o order, arch string) (err error) {
	defer failure.Recover(&err)
	sw, err := source.NewSweep(*o.Job.Source)
	if err != nil || b.ctx.Err() != nil {
		return err
	}
	sw.LineInfo = o.Sanitize
	_, err = compileVersions(b.ctx, sw, o.Old, b, arch)
	return err
}

// stop waits for the compilers to remove their temporary files.
func (b *builds) stop() {
	if b != nil {
		b.cancel()
		b.running.Wait()
	}
}

// or returns the batch's compiler if there is one, and else the job's own.
func (b *builds) or(own source.Compiler) source.Compiler {
	if b == nil {
		return own
	}
	return b
}

func (b *builds) Compile(_ context.Context, r nvcc.Request) (*nvcc.Module, error) {
	return buildOnce(b, r, b.compiler.Compile)
}

func (b *builds) CompileLibrary(_ context.Context, r nvcc.Request) (*nvcc.Library, error) {
	return buildOnce(b, r, b.compiler.CompileLibrary)
}

func buildOnce[T any](b *builds, r nvcc.Request, compile func(context.Context, nvcc.Request) (*T, error)) (*T, error) {
	build, _ := b.known.LoadOrStore(fmt.Sprintf("%T %#v", compile, r), sync.OnceValues(func() (*T, error) {
		b.slots <- struct{}{}
		defer func() { <-b.slots }()
		return compile(b.ctx, r)
	}))
	return build.(func() (*T, error))()
}

// compileVersions builds a sweep and, at the same time, its old version, which may be nil.
func compileVersions(ctx context.Context, sw *source.Sweep, old *source.OldVersion, compiler source.Compiler, arch string) ([]source.Unit, error) {
	var building sync.WaitGroup
	defer building.Wait()
	if old != nil {
		building.Go(func() { sw.Old = old.Compile(ctx, sw, compiler, arch) })
	}
	return sw.Compile(ctx, compiler, arch)
}
