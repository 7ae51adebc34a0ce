package capture

import (
	"encoding/binary"
	"fmt"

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
	initial  map[string]nvcc.InitialValue // of its variables, by symbol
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
	isPointedTo := make([]bool, len(c.Regions))
	for i, p := range c.Params {
		kind, size := c.params[i].Type.Kind, int64(len(p.Bytes))
		for offset := -p.Offset & (wordBytes - 1); offset+wordBytes <= size; offset += wordBytes {
			address := binary.LittleEndian.Uint64(p.Bytes[offset:])
			if region, found := c.RegionAt(address); found {
				isPointedTo[region] = true
				c.pointers = append(c.pointers, word{i, offset, address})
				c.keepsAddresses = c.keepsAddresses || size > wordBytes || kind == abi.Scalar
			} else if kind == abi.Pointer && address != 0 {
				c.keepsAddresses = true
			}
		}
	}
	for i, r := range c.Regions {
		c.keepsAddresses = c.keepsAddresses || r.AddressStored || r.Variable == "" && !isPointedTo[i]
	}
}

func (c *capture) readCode() error {
	cubin, err := c.Code()
	if err != nil {
		return err
	}
	if c.initial, err = nvcc.InitialValues(cubin); err != nil {
		return fmt.Errorf("the code in %s cannot be read (%w); capture the launch again", c.path, err)
	}
	if c.cubinPath, err = nvcc.Keep(cubin); err != nil {
		return err
	}
	return c.findSetVariables()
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
