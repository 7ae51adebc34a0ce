package bench

import (
	"encoding/binary"
	"fmt"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/workload"
	"cudakit/internal/kernels"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// Bounds compares the ways to give a kernel its bounds check.
func Bounds() *Experiment {
	return &Experiment{
		Name:     "bounds",
		Question: "What does it cost to put a kernel's bounds check behind an abstraction?",
		Flags:    []kernels.Param{powerOfTwoFlag()},
		Charts: []record.Chart{
			{Title: "Bandwidth, by how the bounds reach the kernel", Y: "gb_per_s"},
			{Title: "Registers", Y: "registers"},
		},
		MaxTime: shortBudget,
		plan:    planBounds,
		finding: boundsFinding,
	}
}

const (
	inlineCheck    = "inline"
	templateCheck  = "template"
	taggedByValue  = "tagged, by value"
	taggedPointer  = "tagged, by pointer"
	virtualCalls   = "virtual"
	mostDimensions = 3
)

func planBounds(d *planBuilder) {
	for _, n := range d.powersOfTwo(1 << 27) {
		for dimensions := 1; dimensions <= mostDimensions; dimensions++ {
			d.group(boundsCases(d, folded(n, dimensions))...)
		}
	}
}

func boundsCases(d *planBuilder, shape kernels.Shape) []*workload.Case {
	geometry, bounds, err := shape.OnePerElement(launch.Dim{}, launch.Dim{})
	d.fail(err)
	variant := func(label, entry string, args ...any) *workload.Case {
		c := doubling("bounds", label, shape.Count())
		c.Params["dims"], c.Steps = int64(len(shape)), oneLaunch(d.kernel("bounds", entry), geometry, args...)
		return c
	}
	var extents []any
	for _, extent := range shape {
		extents = append(extents, extent)
	}

	pointer := variant(taggedPointer, "by-pointer", bufferName("bounds"))
	pointer.Buffers = append(pointer.Buffers, boundsBuffer("bounds", bounds))

	virtual, construct := variant(virtualCalls, "virtual", bufferName("object")), d.kernel("bounds", "construct")
	virtual.Buffers = append(virtual.Buffers, roomForBounds("object"))
	virtual.Setup = func(at workload.Addresses) []launch.Step {
		return []launch.Step{launch.Launch(construct, launch.Covering(1, 1), at["object"], bounds)}
	}
	return []*workload.Case{
		variant(inlineCheck, fmt.Sprint("inline-", len(shape)), extents...),
		variant(templateCheck, fmt.Sprint("template-", len(shape)), []int64(shape)),
		variant(taggedByValue, "by-value", bounds),
		pointer, virtual,
	}
}

func roomForBounds(name string) workload.Buffer {
	return workload.Buffer{Name: name, Type: dtype.U8, Shape: []int64{int64(binary.Size(kernels.Bounds{}))}, Role: workload.Written}
}

// boundsBuffer holds bounds in memory, for a kernel that takes them by pointer.
func boundsBuffer(name string, bounds kernels.Bounds) workload.Buffer {
	b := roomForBounds(name)
	b.Role, b.Content = workload.Input, storedBounds(bounds)
	return b
}

type storedBounds kernels.Bounds

// ReadAs implements workload.Content, for a buffer of bytes.
func (s storedBounds) ReadAs(_ dtype.Type, first int64, raw []byte) error {
	whole, err := binary.Append(nil, binary.LittleEndian, s)
	if err == nil {
		copy(raw, whole[first:])
	}
	return err
}

// boundsFinding reports each abstraction where it does worst, so a tie holds for any number of dimensions.
func boundsFinding(all results) string {
	rs := all.largest()
	worst := func(variant string) string {
		var worst, baseline record.Result
		var clause string
		for _, r := range rs.ofVariants(variant) {
			inline := rs.with("dims", r.Params["dims"]).variant(inlineCheck)
			speed := versus(r, inline)
			if !speed.tie && (clause == "" || *r.TimeUS / *inline.TimeUS > *worst.TimeUS / *baseline.TimeUS) {
				worst, baseline, clause = r, inline, speed.alone
			}
		}
		if clause == "" {
			return "ties in every dimension"
		}
		return fmt.Sprintf("%s in %sD (%d registers to %d)", clause, worst.Params.Text("dims"), resourcesOf(worst).Registers, resourcesOf(baseline).Registers)
	}
	return fmt.Sprintf("Against an inline check, each at its worst: a template argument %s; "+
		"the tagged wrapper by value %s; the wrapper by pointer %s; and an object with virtual calls %s.",
		worst(templateCheck), worst(taggedByValue), worst(taggedPointer), worst(virtualCalls))
}
