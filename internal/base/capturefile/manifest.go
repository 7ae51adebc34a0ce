// Package capturefile reads and writes the file that holds one captured launch. docs/capture.md describes it.
//
// The file is a ZIP archive. Memory is cut into chunks, each a member with its own checksum, so that it can be
// streamed, read in any order, and compressed on all cores.
package capturefile

import (
	"errors"
	"fmt"
	"slices"
	"sort"
)

// Released files must open for ever. A key may be added if older readers can ignore it, and any other change
// needs a new Version, with the old one still read.
const (
	formatName = "cudakit-capture"
	// Version is the version of the format that is written.
	Version = 1
	// ChunkBytes is the size of each chunk of a region but its last.
	ChunkBytes = 1 << 20

	manifestMember = "manifest.json"
	codeMember     = "module.cubin"
)

// Limits that keep a damaged file from exhausting memory.
const (
	maxManifestBytes = 64 << 20
	// MaxCodeBytes limits the cubin.
	MaxCodeBytes  = 1 << 30
	maxParamBytes = 32 << 10 // CUDA's own limit
	addressLimit  = 1 << 57
)

// Manifest describes a launch.
type Manifest struct {
	Format  string   `json:"format"`
	Version int      `json:"version"`
	Program []string `json:"program"` // the command line
	Folder  string   `json:"folder"`  // where it was started
	Device  Device   `json:"device"`
	Symbol  string   `json:"symbol"` // the kernel's name in the cubin
	Launch  int64    `json:"launch"` // which of that kernel's launches this was, from 1

	Grid        [3]int64 `json:"grid"`
	Block       [3]int64 `json:"block"`
	SharedBytes int64    `json:"shared_bytes"` // dynamic
	// Cluster is in blocks. It is zero for a launch without clusters.
	Cluster     [3]int64 `json:"cluster,omitzero"`
	Cooperative bool     `json:"cooperative,omitempty"`
	// LaunchAttributes has the launch's other attributes that are one number, by CUlaunchAttributeID.
	LaunchAttributes map[int]int64 `json:"launch_attributes,omitempty"`
	// FunctionAttributes has those that the program changed with cuFuncSetAttribute, by CUfunction_attribute.
	FunctionAttributes map[int]int64 `json:"function_attributes,omitempty"`

	Params []Param `json:"params"`
	// Regions are all the memory that the kernel can reach, in order of address. None overlaps another.
	Regions []Region `json:"regions"`
}

// Device is the GPU that ran the launch.
type Device struct {
	Name   string `json:"name"`
	Arch   string `json:"arch"`   // "sm_90"
	Driver int    `json:"driver"` // the newest CUDA that the driver supports: 13000 for 13.0
}

// Param is a parameter's value.
type Param struct {
	Name   string `json:"name,omitempty"` // if the kernel's source was found
	Offset int64  `json:"offset"`         // among all the parameters' bytes
	Bytes  []byte `json:"bytes"`
}

// Region is an allocation, or a variable of the kernel's module. An allocation of a pool, such as
// PyTorch's, holds several arrays.
type Region struct {
	Address  uint64 `json:"address"`
	Size     int64  `json:"size"`
	Variable string `json:"variable,omitempty"` // its symbol in the cubin
	// AddressStored says that an aligned word of some region pointed to this one, before or after the launch.
	AddressStored bool `json:"address_stored,omitempty"`
	// Changed lists in order the chunks, from 0, that the launch changed.
	Changed []int64 `json:"changed,omitempty"`
}

// End is the address after the region's last byte.
func (r Region) End() uint64 { return r.Address + uint64(r.Size) }

// RegionAt returns the index of the region that holds an address or, failing that, ends at it.
func (m *Manifest) RegionAt(address uint64) (index int, ok bool) {
	index = sort.Search(len(m.Regions), func(i int) bool { return m.Regions[i].Address > address }) - 1
	return index, index >= 0 && address <= m.Regions[index].End()
}

// Bytes is the size of all regions together.
func (m *Manifest) Bytes() (total int64) {
	for _, r := range m.Regions {
		total += r.Size
	}
	return total
}

// Moment says which contents of a region are meant.
type Moment string

// The two moments, as the members' names begin.
const (
	Before Moment = "before"
	After  Moment = "after"
)

func chunkMember(moment Moment, address uint64) string {
	return fmt.Sprintf("%s/%016x", moment, address)
}

func (r Region) chunks() int64 { return (r.Size + ChunkBytes - 1) / ChunkBytes }

func (r Region) chunkAddress(chunk int64) uint64 { return r.Address + uint64(chunk*ChunkBytes) }

func (r Region) chunkSize(chunk int64) int64 { return min(ChunkBytes, r.Size-chunk*ChunkBytes) }

func (m *Manifest) validate() error {
	if m.Symbol == "" {
		return errors.New("it names no kernel")
	}
	sizes := slices.Concat(m.Grid[:], m.Block[:])
	others := append([]int64{m.SharedBytes}, m.Cluster[:]...)
	if slices.Min(sizes) < 1 || slices.Min(others) < 0 || max(slices.Max(sizes), slices.Max(others)) >= 1<<31 {
		return errors.New("its grid, block, cluster or shared memory is out of range")
	}
	var paramsEnd int64
	for i, p := range m.Params {
		size := int64(len(p.Bytes))
		if p.Offset < paramsEnd || p.Offset > maxParamBytes-size {
			return fmt.Errorf("parameter %d is out of place", i)
		}
		paramsEnd = p.Offset + size
	}
	end := uint64(1)
	for _, r := range m.Regions {
		if r.Address < end || r.Address >= addressLimit || r.Size < 1 || r.Size >= addressLimit {
			return fmt.Errorf("the region at %#x is out of place", r.Address)
		}
		end = r.End()
		last := int64(-1)
		for _, chunk := range r.Changed {
			if chunk <= last || chunk >= r.chunks() {
				return fmt.Errorf("the changes to the region at %#x are out of place", r.Address)
			}
			last = chunk
		}
	}
	return nil
}
