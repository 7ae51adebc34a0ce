package workload

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"cudakit/internal/base/failure"
	"cudakit/internal/base/quantity"
	"cudakit/internal/launch"
)

// alignment keeps every buffer as aligned as cudaMalloc would.
const alignment = 256

// Workspace owns the memory of the cases that are timed together.
type Workspace struct {
	Device  launch.Device
	guard   int64
	Watcher Watcher
	modules map[string]launch.Module
	blocks  map[key]*block
	regions map[key]*region
	owned   []allocation
	totals  launch.Address
}

type allocation struct {
	address launch.Address
	free    func() error
}

func roundUp(n int64) int64 { return (n + alignment - 1) / alignment * alignment }

// NewWorkspace returns an empty workspace whose buffers get guard bands of that many bytes. The
// watcher may be nil.
func NewWorkspace(device launch.Device, guardBytes int64, watcher Watcher) *Workspace {
	if watcher == nil {
		watcher = noWatcher{}
	}
	return &Workspace{
		Device: device, Watcher: watcher, guard: guardBytes,
		modules: map[string]launch.Module{}, blocks: map[key]*block{}, regions: map[key]*region{},
	}
}

// Module loads a cubin, which stays until Close.
func (w *Workspace) Module(cubinPath string) (launch.Module, error) {
	if w.modules[cubinPath] == nil {
		module, err := w.Device.Load(cubinPath)
		if err != nil {
			return nil, err
		}
		w.modules[cubinPath] = module
	}
	return w.modules[cubinPath], nil
}

// Alloc returns memory that lasts until Release or Close.
func (w *Workspace) Alloc(memory launch.Memory, bytes int64) (launch.Address, error) {
	if err := w.checkRoom(memory, bytes); err != nil {
		return 0, err
	}
	address, err := w.Device.Alloc(memory, bytes)
	if err == nil {
		w.owned = append(w.owned, allocation{address, func() error { return w.Device.Free(memory, address) }})
	}
	return address, err
}

// Release frees early what Alloc returned.
func (w *Workspace) Release(address launch.Address) error {
	i := slices.IndexFunc(w.owned, func(a allocation) bool { return a.address == address })
	free := w.owned[i].free
	w.owned = slices.Delete(w.owned, i, i+1)
	return free()
}

// Close frees everything.
func (w *Workspace) Close() error {
	var errs []error
	for _, a := range w.owned {
		errs = append(errs, a.free())
	}
	for _, module := range w.modules {
		errs = append(errs, module.Unload())
	}
	w.owned, w.modules = nil, nil
	return errors.Join(errs...)
}

// checkRoom fails before a large allocation that cannot fit. Linux would grant host memory that it does
// not have, and kill the process when it is used.
func (w *Workspace) checkRoom(memory launch.Memory, bytes int64) error {
	const notWorthAsking = 16 << 20
	if bytes < notWorthAsking {
		return nil
	}
	free, err := w.Device.FreeBytes()
	if err != nil {
		return err
	}
	where := "the host"
	if memory == launch.Pageable || memory == launch.Pinned {
		free = launch.HostFreeBytes()
	} else if w.Device.Properties().GPU {
		where = w.Device.Properties().Name
	}
	if bytes > free {
		return failure.Machine.Errorf("out of memory: this needs %s and %s has %s free; use a smaller size or dtype",
			quantity.FormatBytes(bytes), where, quantity.FormatBytes(free))
	}
	return nil
}

// Reset gives the buffers their first contents and fresh guard bands.
func (w *Workspace) Reset(ctx context.Context, buffers []Buffer) error {
	for _, b := range buffers {
		if err := w.Refill(ctx, b, b.content(), 0); err != nil {
			return err
		}
		if err := w.writeGuards(b); err != nil {
			return err
		}
	}
	return nil
}

// Refill gives one set of a buffer any contents.
func (w *Workspace) Refill(ctx context.Context, b Buffer, content Content, set int) error {
	r := w.regions[keyOf(b)]
	if r.pristine != 0 && content == b.content() {
		content = Snapshot{w.Device, r.pristine}
	}
	b.Content = content
	if err := w.Write(ctx, b, r.address(set)); err != nil {
		return fmt.Errorf("filling %s: %w", b.Name, err)
	}
	return nil
}

// Stage keeps a buffer's first contents on the device, unless the device can make them itself, so
// that a file is read only once.
func (w *Workspace) Stage(ctx context.Context, b Buffer) error {
	r := w.regions[keyOf(b)]
	if _, onDevice := w.fillStep(b, 0); onDevice || r.pristine != 0 {
		return nil
	}
	staged, err := w.Upload(ctx, b)
	if err == nil {
		r.pristine = staged.Address
	}
	return err
}

// Upload returns a new array on the device with a buffer's Content. Release takes its address.
func (w *Workspace) Upload(ctx context.Context, b Buffer) (Snapshot, error) {
	address, err := w.Alloc(launch.DeviceMemory, b.Bytes())
	if err == nil {
		b.Memory = launch.DeviceMemory
		err = w.Write(ctx, b, address)
	}
	return Snapshot{w.Device, address}, err
}

// Write puts a buffer's Content at an address.
func (w *Workspace) Write(ctx context.Context, b Buffer, address launch.Address) error {
	if step, can := w.fillStep(b, address); can {
		return w.Device.Run(step)
	}
	if copier, is := b.Content.(Copier); is {
		if copied, err := copier.CopyTo(w.Device, address, b.Bytes()); copied {
			return err
		}
	}
	size := int64(b.Type.Size())
	return w.inParallel(ctx, "loading "+b.Name, wholeArray(b.Count()), func(s *Chunk, _ int, part span) error {
		raw := s.bytes(part.count * size)
		if err := b.content().ReadAs(b.Type, part.first, raw); err != nil {
			return err
		}
		return w.Device.Upload(address.Offset(part.first*size), raw)
	})
}
