package pyhost

import (
	"slices"

	"cudakit/internal/base/dtype"
	"cudakit/internal/launch"
)

// Place is an address on the GPU, as Python can find it.
type Place struct {
	Address launch.Address `json:"-"`
	// These are filled in when a request is sent.
	Base   launch.Address `json:"base,omitempty"`
	Offset int64          `json:"offset"`
}

type sharedAllocation struct {
	Base   launch.Address `json:"base"`
	Handle []byte         `json:"handle"`
}

// share fills in the places, and returns the allocations that Python has yet to open.
func (p *Process) share(places []*Place) (opens []sharedAllocation, err error) {
	opens = []sharedAllocation{}
	for _, place := range places {
		place.Base = p.Memory.Containing(place.Address)
		place.Offset = int64(place.Address - place.Base)
		if p.opened[place.Base] || slices.ContainsFunc(opens, func(s sharedAllocation) bool { return s.Base == place.Base }) {
			continue
		}
		handle, err := p.Memory.Share(place.Base)
		if err != nil {
			return nil, err
		}
		opens = append(opens, sharedAllocation{place.Base, handle})
	}
	for _, shared := range opens {
		p.opened[shared.Base] = true
		p.Memory.BeforeFree(shared.Base, func() {
			delete(p.opened, shared.Base)
			if p.Alive() { // a failure shows again at the next call
				_ = p.exchange(request{Op: "close", Fields: fields{"base": shared.Base}}, &struct{}{})
			}
		})
	}
	return opens, nil
}

// Held is an array that Python holds: one of some Inputs or, with none, an output of the latest call.
type Held struct {
	Process *Process
	Inputs  *Inputs
	Index   int
}

func (h Held) read(offset, bytes int64, r request) error {
	r.Op = "read"
	r.Fields["index"], r.Fields["offset"], r.Fields["bytes"] = h.Index, offset, bytes
	if h.Inputs != nil {
		r.Fields["inputs"] = h.Inputs.recipe
	}
	return h.Process.exchange(r, &struct{}{})
}

// ReadAs reads elements from index first on. It does not convert: t must be the array's own type.
func (h Held) ReadAs(t dtype.Type, first int64, raw []byte) error {
	return h.read(first*int64(t.Size()), int64(len(raw)), request{Fields: fields{}, payload: raw})
}

// CopyTo copies the array straight to a device's memory, if Python can reach that.
func (h Held) CopyTo(device launch.Device, address launch.Address, bytes int64) (copied bool, err error) {
	if !h.Process.hasContext || !device.Table().OnGPU() || h.Process.Memory.Containing(address) == 0 {
		return false, nil
	}
	to := &Place{Address: address}
	return true, h.read(0, bytes, request{Fields: fields{"to": to}, places: []*Place{to}})
}
