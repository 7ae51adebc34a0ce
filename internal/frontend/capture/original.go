package capture

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"cudakit/internal/base/abi"
	"cudakit/internal/base/capturefile"
	"cudakit/internal/engine/peaks"
	"cudakit/internal/engine/workload"
	"cudakit/internal/frontend/bind"
	"cudakit/internal/launch"
	"cudakit/internal/toolkit/nvcc"
)

// capture is an open capture, and what follows from it alone.
type capture struct {
	*capturefile.File
	path, cubinPath string
	name            string // the kernel's, in C++
	// params have the types that the symbol gives.
	params []abi.Param
	// pointers are the words of the parameters that point into a region.
	pointers []word
	// setVariables are the regions of the variables that the program or the launch changed.
	setVariables []int
	// keepsAddresses means that not all pointers are known for certain, so that memory cannot move.
	keepsAddresses bool
}

const wordBytes = 8

// word is a pointer among the parameters.
type word struct {
	param   int
	offset  int64
	address uint64
}

func open(path string) (*capture, error) {
	file, err := capturefile.Open(path)
	if err != nil {
		return nil, err
	}
	c := &capture{File: file, path: path, name: nvcc.KernelName(file.Symbol)}
	var names []string
	var sizes []int64
	for _, p := range c.Params {
		names = append(names, p.Name)
		sizes = append(sizes, int64(len(p.Bytes)))
	}
	c.params = nvcc.ParamsOfSymbol(c.Symbol, names, sizes)
	c.findPointers()
	if err := c.readCode(); err != nil {
		file.Close()
		return nil, err
	}
	return c, nil
}

// findPointers also decides whether memory can move. It can if only plain pointers lead to it: a struct may hold
// an address in any form, as a tensor map does, or one that lies outside its allocation until an index is added.
func (c *capture) findPointers() {
	c.keepsAddresses = slices.ContainsFunc(c.Regions, func(r capturefile.Region) bool { return r.AddressStored })
	for i, p := range c.Params {
		kind, size := c.params[i].Type.Kind, int64(len(p.Bytes))
		for offset := -p.Offset & (wordBytes - 1); offset+wordBytes <= size; offset += wordBytes {
			address := binary.LittleEndian.Uint64(p.Bytes[offset:])
			if _, found := c.RegionAt(address); found {
				c.pointers = append(c.pointers, word{i, offset, address})
				c.keepsAddresses = c.keepsAddresses || size > wordBytes || kind == abi.Scalar
			} else if kind == abi.Pointer && address != 0 {
				c.keepsAddresses = true
			}
		}
	}
}

// readCode leaves out a variable that still has its initial value, so that an edit of that value takes effect.
func (c *capture) readCode() error {
	cubin, err := c.Code()
	if err != nil {
		return err
	}
	initial, err := nvcc.InitialValues(cubin)
	if err != nil {
		return fmt.Errorf("the code in %s cannot be read (%w); capture the launch again", c.path, err)
	}
	for i, r := range c.Regions {
		value, isVariable := initial[r.Variable]
		if !isVariable || value.HasAddress || value.Size != r.Size {
			continue
		}
		unset, err := holds(c.Contents(i, capturefile.Before), value.Bytes)
		if err != nil {
			return err
		}
		if !unset || len(r.Changed) > 0 {
			c.setVariables = append(c.setVariables, i)
		}
	}
	c.cubinPath, err = nvcc.Keep(cubin)
	return err
}

// holds reports whether the contents are the value, followed by zeros.
func holds(contents *io.SectionReader, value []byte) (bool, error) {
	for offset := int64(0); offset < contents.Size(); offset += capturefile.ChunkBytes {
		chunk := make([]byte, min(capturefile.ChunkBytes, contents.Size()-offset))
		if _, err := contents.ReadAt(chunk, offset); err != nil {
			return false, err
		}
		wanted := make([]byte, len(chunk))
		value = value[copy(wanted, value):]
		if !bytes.Equal(chunk, wanted) {
			return false, nil
		}
	}
	return true, nil
}

// attributes returns those that can change a kernel's result or its time when it runs alone.
func (c *capture) attributes() (a launch.Attributes) {
	// These are of CUlaunchAttributeID and of CUfunction_attribute.
	const launchPolicy, launchCarveout, functionPolicy, functionCarveout = 5, 14, 15, 9
	either := func(ofLaunch, ofFunction int) (int64, bool) {
		if value, set := c.LaunchAttributes[ofLaunch]; set {
			return value, true
		}
		value, set := c.FunctionAttributes[ofFunction]
		return value, set
	}
	if percent, set := either(launchCarveout, functionCarveout); set && percent >= 0 {
		a.Carveout = new(uint8(percent))
	}
	if cluster := launch.Dim(c.Cluster); cluster.Count() > 1 {
		policy, _ := either(launchPolicy, functionPolicy)
		a.Cluster, a.ClusterPolicy = cluster, uint8(policy)
	}
	return a
}

// original returns the captured code. Unless it is alone, it is there to be compared with.
func (r *replay) original(alone bool) *bind.Entry {
	e := &bind.Entry{
		File: r.path, Name: r.name, Variant: r.path, Symbol: r.Symbol, Signature: abi.Signature(r.name, r.signature),
		Params: r.signature, Required: len(r.signature), Kernel: &bind.Kernel{}, Unit: peaks.UnitOfCode(nil),
		Built: workload.UserCode{Code: workload.Code{Path: r.cubinPath, Symbol: r.Symbol}, MadeRecording: true},
		Load: func(w *workload.Workspace) (*bind.Loaded, error) {
			module, err := w.Module(r.cubinPath)
			return &bind.Loaded{Module: module}, err
		},
	}
	for _, region := range r.Regions {
		if region.Variable == "" {
			continue
		}
		e.Variables = append(e.Variables, r.declaration(region))
		e.Built.WritesVariables = e.Built.WritesVariables || len(region.Changed) > 0
	}
	inOrder := make([]int, len(r.Params))
	for i := range inOrder {
		inOrder[i] = i
	}
	_ = r.record(e, inOrder) // it fails only for another signature, or other variables
	e.Recording.KeepsGeometry = !alone
	return e
}
