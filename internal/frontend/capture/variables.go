package capture

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"

	"cudakit/internal/base/abi"
	"cudakit/internal/base/capturefile"
	"cudakit/internal/frontend/bind"
	"cudakit/internal/toolkit/nvcc"
)

// A variable gets a buffer if it must be set, or if an edit may write to it. The buffer is copied to the variable
// before each launch and, unless it is const, back again to be compared.

// findSetVariables leaves out one that still has its initial value, so that an edit of that value takes effect.
// It also leaves out one in which the loader stores an address, unless the launch changed it.
func (c *capture) findSetVariables() error {
	for i, r := range c.Regions {
		value, isVariable := c.initial[r.Variable]
		if !isVariable || value.Size != r.Size || value.HasAddress && len(r.Changed) == 0 {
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
	return nil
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

// pairedVariable is one of an entry's that the capture has too.
type pairedVariable struct {
	abi.Variable
	region int
	// takesContents means that it may be given the captured contents, as that undoes no edit of its initial value.
	takesContents bool
}

// pairVariables falls back on names, as the symbol of a static variable differs from build to build.
func (c *capture) pairVariables(e *bind.Entry) (paired []pairedVariable) {
	cubin, _ := os.ReadFile(e.Built.Code.Path) // an entry that did not compile has none
	initial, _ := nvcc.InitialValues(cubin)
	all := slices.Clone(e.Variables)
	for symbol, value := range initial { // which adds a function's static ones, and a library's
		if !slices.ContainsFunc(e.Variables, func(v abi.Variable) bool { return v.Symbol == symbol }) {
			all = append(all, abi.Variable{Name: nvcc.KernelName(symbol), Symbol: symbol, Size: value.Size})
		}
	}
	for _, v := range all {
		i := slices.IndexFunc(c.Regions, func(r capturefile.Region) bool { return r.Variable == v.Symbol })
		if i < 0 {
			i = slices.IndexFunc(c.Regions, func(r capturefile.Region) bool {
				_, isAnothers := initial[r.Variable]
				return r.Variable != "" && !isAnothers && nvcc.KernelName(r.Variable) == v.Name
			})
		}
		if i >= 0 {
			was := c.initial[c.Regions[i].Variable]
			startsAlike := was.Size == c.Regions[i].Size && !was.HasAddress && reflect.DeepEqual(was, initial[v.Symbol])
			paired = append(paired, pairedVariable{v, i, startsAlike || slices.Contains(c.setVariables, i)})
		}
	}
	return paired
}

// writableVariables returns the regions of those that an entry may write to.
func (c *capture) writableVariables(entries []*bind.Entry) (regions []int) {
	for _, e := range entries {
		if !e.Built.WritesVariables {
			continue
		}
		for _, v := range c.pairVariables(e) {
			if v.takesContents && !slices.Contains(e.OnlyReads, v.Symbol) {
				regions = append(regions, v.region)
			}
		}
	}
	return regions
}

// recordVariables says in an entry's Recording which buffer each variable gets.
func (r *replay) recordVariables(e *bind.Entry) error {
	for _, v := range r.pairVariables(e) {
		// Zeros in it are no sign of a missing --arg, since the program had them too.
		e.OnlyReads = slices.DeleteFunc(slices.Clone(e.OnlyReads), func(symbol string) bool { return symbol == v.Symbol })
		region := r.Regions[v.region]
		switch p := r.pieceAt(region.Address); {
		case p == nil || p.variable != region.Variable || !v.takesContents:
		case v.Size < p.Bytes():
			return fmt.Errorf("%s: %s has %d bytes, and had %d when it was captured; change it back, or capture again", e.File, v.Name, v.Size, p.Bytes())
		default:
			e.Recording.Variables[v.Symbol] = p.Name
		}
	}
	return nil
}

// declaration describes a region's variable, with the type that the source gives it if it has one.
func (r *replay) declaration(region capturefile.Region) abi.Variable {
	v := abi.Variable{Name: nvcc.KernelName(region.Variable), Symbol: region.Variable, Size: region.Size}
	v.Type = &abi.Type{Kind: abi.Opaque, Size: region.Size}
	if i := slices.IndexFunc(r.variables, func(other abi.Variable) bool { return other.Name == v.Name && other.Size == v.Size }); i >= 0 {
		v.Type = r.variables[i].Type
	}
	return v
}
