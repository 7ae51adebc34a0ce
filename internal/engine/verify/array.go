package verify

import (
	"cmp"
	"context"
	"math"
	"slices"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
)

// array is an output or what is expected of one. Its Content is on the device wherever there is room.
type array struct {
	workload.Buffer
	owned bool // its memory is ours to free
	scale *float64
	// digested is the digest of an array that has moved to the host.
	digested *digest
}

// arrays are one launch's outputs, by peer.
type arrays map[string]*array

// upload copies the array to the device, and sorts it if its order does not matter.
func (a *array) upload(ctx context.Context, w *workload.Workspace) (err error) {
	if a.Unordered {
		a.Content, err = sortedContent(a.Buffer)
		if err != nil {
			return err
		}
	}
	snapshot, err := w.Upload(ctx, a.Buffer)
	if err == nil {
		a.Content, a.owned = snapshot, true
	}
	return err
}

// moveToHost copies the array off the device, and reports whether the host had room for it.
func (a *array) moveToHost(w *workload.Workspace) (bool, error) {
	if 2*a.Bytes() > launch.HostFreeBytes() {
		return false, nil
	}
	d, err := a.digest(w)
	if err != nil {
		return false, err
	}
	raw := make([]byte, a.Bytes())
	err = a.Content.ReadAs(a.Type, 0, raw)
	a.Content, a.digested = &hostArray{raw}, &d
	return true, err
}

// address is 0 for an array that is not on the device.
func (a *array) address() launch.Address {
	snapshot, _ := a.Content.(workload.Snapshot)
	return snapshot.Address
}

func (a *array) native() workload.AnyArray { return workload.AnyArrayAt(a.address(), a.Type) }

// release ignores errors: a free fails only after a fault, which is reported where it happened.
func (all arrays) release(w *workload.Workspace) {
	for _, a := range all {
		if a.owned {
			a.owned = false
			_ = w.Release(a.address())
		}
	}
}

// digest is Digest in csrc/kernels/compare.cuh.
type digest struct {
	Hash                         uint64
	NonFinite, NaNs, UnlikeFirst int64
	NotLeast, Greatest           uint64
}

// holdsFlags reports whether every element is the integer 0 or 1.
func (d digest) holdsFlags() bool { return d.Greatest <= 1 }

// varies reports whether the finite elements have more than one value.
func (d digest) varies() bool { return d.Greatest > ^d.NotLeast }

func digestOf(w *workload.Workspace, b workload.Buffer, address launch.Address) (d digest, err error) {
	err = w.Reduce(&d, "digest", b.Count(), workload.AnyArrayAt(address, b.Type), b.Count())
	return d, err
}

func (a *array) hasDigest() bool { return a.address() != 0 || a.digested != nil }

func (a *array) digest(w *workload.Workspace) (digest, error) {
	if a.digested != nil {
		return *a.digested, nil
	}
	return digestOf(w, a.Buffer, a.address())
}

// magnitudes returns the distinct magnitudes in a sample of an array, in order, without zero and what
// is not finite. A mask or a sentinel repeats one value, and so counts once however common it is.
func magnitudes(content workload.Content, t dtype.Type, count int64) ([]float64, error) {
	const windows, windowElements = 8, 256
	var all []float64
	for first := int64(0); first < count; first += max(windowElements, count/windows+1) {
		values, err := workload.ReadValues(content, t, first, min(windowElements, count-first))
		if err != nil {
			return nil, err
		}
		for _, v := range values {
			v = math.Abs(v)
			if v > 0 && v <= math.MaxFloat64 {
				all = append(all, v)
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all), nil
}

// typicalSize is the root mean square of the array's magnitudes, without the few largest.
func (a *array) typicalSize() (float64, error) {
	if a.scale == nil {
		all, err := magnitudes(a.Content, a.Type, cmp.Or(a.Extent, a.Count()))
		if err != nil {
			return 0, err
		}
		all = all[:len(all)-min(len(all)/2, 1+len(all)/100)]
		var rms float64
		for _, v := range all {
			rms = math.Hypot(rms, v/math.Sqrt(float64(len(all))))
		}
		a.scale = &rms
	}
	return *a.scale, nil
}

// window is a Content from one of its elements on.
type window struct {
	workload.Content
	first int64
}

func (w window) ReadAs(t dtype.Type, first int64, raw []byte) error {
	return w.Content.ReadAs(t, w.first+first, raw)
}
