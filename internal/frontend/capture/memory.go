package capture

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"

	"cudakit/internal/base/capturefile"
	"cudakit/internal/base/dtype"
	"cudakit/internal/base/failure"
)

// memory is the captured memory from an address on, as a workload.Content. Between regions it holds zeros.
type memory struct {
	file    *capturefile.File
	moment  capturefile.Moment
	address uint64
}

// ReadAs implements workload.Content. The bytes are the same in any type.
func (m memory) ReadAs(t dtype.Type, first int64, raw []byte) error {
	clear(raw)
	start, regions := m.address+uint64(first)*uint64(t.Size()), m.file.Regions
	end := start + uint64(len(raw))
	for i := sort.Search(len(regions), func(i int) bool { return regions[i].End() > start }); i < len(regions) && regions[i].Address < end; i++ {
		from, to := max(start, regions[i].Address), min(end, regions[i].End())
		if _, err := m.file.Contents(i, m.moment).ReadAt(raw[from-start:to-start], int64(from-regions[i].Address)); from < to && err != nil {
			return err
		}
	}
	return nil
}

// hasChanged reports whether the launch changed a part of a region. It reads only the chunks that the part shares.
func hasChanged(file *capturefile.File, index int, start, end uint64) (bool, error) {
	region := file.Regions[index]
	for _, chunk := range region.Changed {
		chunkStart := region.Address + uint64(chunk)*capturefile.ChunkBytes
		chunkEnd := min(chunkStart+capturefile.ChunkBytes, region.End())
		from, to := max(start, chunkStart), min(end, chunkEnd)
		if from >= to {
			continue
		}
		if to-from == chunkEnd-chunkStart {
			return true, nil
		}
		before, after := make([]byte, to-from), make([]byte, to-from)
		if err := (memory{file, capturefile.Before, from}).ReadAs(dtype.U8, 0, before); err != nil {
			return false, err
		}
		if err := (memory{file, capturefile.After, from}).ReadAs(dtype.U8, 0, after); err != nil || !bytes.Equal(before, after) {
			return true, err
		}
	}
	return false, nil
}

// types are the values of --dtype, by the name of their buffer. One with no name is under "".
type types map[string]dtype.Type

func readTypes(texts []string) (types, error) {
	all := types{}
	for _, text := range texts {
		at := strings.LastIndexByte(text, '=')
		t, err := dtype.Parse(text[at+1:])
		if err != nil {
			return nil, failure.InFlag("--dtype", err)
		}
		name := strings.TrimSpace(text[:max(at, 0)])
		if known, repeated := all[name]; repeated && known != t {
			return nil, failure.InFlag("--dtype", fmt.Errorf("captured bytes cannot be both %v and %v; give one type", known, t))
		}
		all[name] = t
	}
	return all, nil
}

func (all types) names() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool { return name == "" })
}

// of returns the type that is given for one of a piece's names.
func (all types) of(p *piece) (dtype.Type, bool) {
	for _, name := range all.names() {
		if p.answersTo(name) {
			return all[name], true
		}
	}
	return 0, false
}
