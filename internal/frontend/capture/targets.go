package capture

import (
	"encoding/binary"
	"fmt"
	"slices"

	"cudakit/internal/base/abi"
	"cudakit/internal/base/capturefile"
	"cudakit/internal/base/dtype"
	"cudakit/internal/frontend/bind"
)

// findTargets returns the pointers to each address: the parameters, and those that their types lead to.
func (r *replay) findTargets() (map[uint64][]bind.Member, error) {
	targets := map[uint64][]bind.Member{}
	var unread []uint64
	add := func(address uint64, m bind.Member) {
		if _, found := r.RegionAt(address); found {
			if targets[address] == nil {
				unread = append(unread, address)
			}
			targets[address] = append(targets[address], m)
		}
	}
	for _, w := range r.pointers {
		p := r.signature[w.param]
		m := bind.Member{Name: p.Name, Untyped: true}
		if p.Type.Size > wordBytes {
			m.Name = fmt.Sprintf("%s+%d", p.Name, w.offset)
		}
		members := bind.PointersIn(p.Name, p.Type)
		if i := slices.IndexFunc(members, func(m bind.Member) bool { return m.Offset == w.offset }); i >= 0 {
			m = members[i]
		}
		add(w.address, m)
	}
	follow := func(name string, t *abi.Type, address uint64) error {
		region, _ := r.RegionAt(address)
		if t == nil || t.Size == 0 || t.Size > capturefile.ChunkBytes/mostPieces || len(bind.PointersIn("", t)) == 0 {
			return nil
		}
		count := min(mostPieces, int64(r.Regions[region].End()-address)/t.Size)
		raw := make([]byte, count*t.Size)
		if err := (memory{r.File, capturefile.Before, address}).ReadAs(dtype.U8, 0, raw); err != nil {
			return err
		}
		if count != 1 {
			t = &abi.Type{Kind: abi.Array, Elem: t, Len: count}
		}
		for _, m := range bind.PointersIn(name, t) {
			if len(targets) < len(r.pointers)+mostPieces {
				add(binary.LittleEndian.Uint64(raw[m.Offset:]), m)
			}
		}
		return nil
	}
	for _, i := range r.setVariables {
		v := r.declaration(r.Regions[i])
		if err := follow(v.Name, v.Type, r.Regions[i].Address); err != nil {
			return nil, err
		}
	}
	for i := 0; i < len(unread); i++ {
		m := targets[unread[i]][0]
		if err := follow(m.Name, m.Elem, unread[i]); err != nil {
			return nil, err
		}
	}
	return targets, nil
}
