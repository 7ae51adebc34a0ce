package cuda

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"cudakit/internal/engine/workload"
	"cudakit/internal/frontend"
	"cudakit/internal/frontend/bind"
	"cudakit/internal/launch"
	"cudakit/internal/toolkit/delay"
	"cudakit/internal/toolkit/nvcc"
)

// offerDelayed gives an entry its delayed build. Nothing is compiled until a check needs it.
func (f *Frontend) offerDelayed(e *bind.Entry, u Unit, sealed bool) {
	e.LoadDelayed = f.delayedLoader(u, sealed)
	e.Built.StartDelayed = func() {
		f.host.Pool.Go(func(context.Context) { _, _ = f.buildDelayed(u) }) // LoadDelayed gets the same error
	}
}

func (f *Frontend) buildDelayed(u Unit) (*nvcc.Delayed, error) {
	return frontend.Once(f.host.Pool, fmt.Sprintf("delayed %p", u.Module), u.Delayed)
}

func (f *Frontend) delayedLoader(u Unit, sealed bool) func(*workload.Workspace, workload.Activity) (*bind.Delayed, error) {
	return func(w *workload.Workspace, activity workload.Activity) (*bind.Delayed, error) {
		built, err := f.buildDelayed(u)
		if built == nil || err != nil {
			return nil, err
		}
		code, err := f.load(w, built.Path, u.Library != nil, activity)
		if err != nil {
			return nil, err
		}
		c := controls{device: w.Device}
		for _, symbol := range built.Controls {
			address, err := code.Variable(symbol)
			if err != nil {
				return nil, err
			}
			c.addresses = append(c.addresses, address)
		}
		delayed := workload.Delayed{Disturb: c.disturb, Unordered: c.unordered, Sealed: sealed}
		for _, place := range built.Places {
			delayed.Places = append(delayed.Places, describePlace(place))
		}
		return &bind.Delayed{Delayed: delayed, Code: code}, nil
	}
}

func writesVariables(k nvcc.Kernel) bool { return len(k.Writes) > 0 }

// kernelIsSealed is workload.Delayed.Sealed for a kernel. What --setup leaves, it may change through a pointer.
func (u Unit) kernelIsSealed(k nvcc.Kernel) bool {
	return !writesVariables(k) && (u.Library == nil || u.Library.Sealed)
}

func (u Unit) functionsAreSealed() bool {
	return u.Library.Sealed && !slices.ContainsFunc(u.AllKernels, writesVariables)
}

func describePlace(p delay.Place) workload.Place {
	name := nvcc.KernelName(p.Symbol)
	if p.Kind == delay.SharedArray {
		return workload.Place{Name: name[strings.LastIndex(name, ":")+1:], IsArray: true} // without its function
	}
	where := "in " + name
	if p.File != "" {
		where = fmt.Sprintf("at %s:%d", filepath.Base(p.File), p.Line)
	}
	if p.Kind == delay.KernelStart {
		return workload.Place{Name: "as the kernel starts, " + where}
	}
	return workload.Place{Name: "after the barrier " + where}
}

// controls are the delay.Control of each module of a delayed build.
type controls struct {
	device    launch.Device
	addresses []launch.Address
}

func (c controls) disturb(d workload.Disturbance) error {
	raw, err := binary.Append(nil, binary.LittleEndian, delay.Control{
		First: uint32(d.First), Count: uint32(d.Count), Chance: uint32(d.Chance * (1 << 32)), Fill: uint32(d.Fill),
	})
	for _, address := range c.addresses {
		err = cmp.Or(err, c.device.Upload(address, raw))
	}
	return err
}

func (c controls) unordered() (bool, error) {
	var control delay.Control
	raw := make([]byte, binary.Size(control))
	for _, address := range c.addresses {
		if err := c.device.Download(raw, address); err != nil {
			return false, err
		}
		if _, err := binary.Decode(raw, binary.LittleEndian, &control); err != nil || control.Unordered != 0 {
			return true, err
		}
	}
	return false, nil
}
