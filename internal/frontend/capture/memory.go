package capture

import (
	"cmp"
	"slices"
	"sort"

	"cudakit/internal/base/capturefile"
	"cudakit/internal/base/dtype"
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

// changedBytes returns how far into a part of a region the launch's changes reach, or 0 if it made none there.
func changedBytes(file *capturefile.File, region capturefile.Region, start, end uint64) (int64, error) {
	for _, chunk := range slices.Backward(region.Changed) {
		chunkStart := region.Address + uint64(chunk)*capturefile.ChunkBytes
		from, to := max(start, chunkStart), min(end, chunkStart+capturefile.ChunkBytes)
		if from >= to {
			continue
		}
		before, after := make([]byte, to-from), make([]byte, to-from)
		beforeErr := memory{file, capturefile.Before, from}.ReadAs(dtype.U8, 0, before)
		afterErr := memory{file, capturefile.After, from}.ReadAs(dtype.U8, 0, after)
		if err := cmp.Or(beforeErr, afterErr); err != nil {
			return 0, err
		}
		for i := len(after) - 1; i >= 0; i-- {
			if before[i] != after[i] {
				return int64(from-start) + int64(i) + 1, nil
			}
		}
	}
	return 0, nil
}
