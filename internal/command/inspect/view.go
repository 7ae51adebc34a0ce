package inspect

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/result/report"
	"cudakit/internal/toolkit/nvcc"
)

// Inspection is the output of `inspect`. What is unknown is nil, and Notes say why.
type Inspection struct {
	Kernels record.List[inspected] `json:"kernels"`
	// Templates are those that a file never instantiates.
	Templates []string `json:"templates,omitempty"`
	// Functions are the signatures of a file's host functions.
	Functions []string `json:"functions,omitempty"`
	// Architectures are those in the binary, or the one that a file was compiled for.
	Architectures record.List[string] `json:"architectures"`
	Device        *string             `json:"device"`
	Block         launch.Dim          `json:"block"`
	Notes         record.List[string] `json:"notes"`
}

type inspected struct {
	Name       string                 `json:"name"`
	Variant    string                 `json:"variant"` // for a user's kernel, its file
	Symbol     *string                `json:"symbol"`
	Arch       *string                `json:"arch"`
	Parameters record.List[parameter] `json:"parameters"`

	Registers       *int   `json:"registers"`
	SharedBytes     *int64 `json:"shared_bytes"` // static
	DynamicShared   bool   `json:"dynamic_shared,omitempty"`
	LocalBytes      *int64 `json:"local_bytes"`
	SpillStoreBytes *int64 `json:"spill_store_bytes"`
	SpillLoadBytes  *int64 `json:"spill_load_bytes"`

	BlocksPerSM      *int64   `json:"blocks_per_sm"`
	OccupancyPercent *float64 `json:"occupancy_percent"`
	LimitedBy        *string  `json:"limited_by"`

	PTX  string `json:"ptx,omitempty"`
	SASS string `json:"sass,omitempty"`

	Signature string `json:"signature,omitempty"` // for a user's kernel
}

type parameter struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

func (in *Inspection) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(in.Notes, note) {
		in.Notes = append(in.Notes, note)
	}
}

func (k *inspected) setCompiled(compiled nvcc.Kernel, arch string) {
	k.Symbol, k.Arch, k.Parameters = &compiled.Symbol, &arch, []parameter{}
	k.Registers, k.SharedBytes, k.LocalBytes = &compiled.Registers, &compiled.SharedBytes, &compiled.LocalBytes
	for _, param := range compiled.Params {
		k.Parameters = append(k.Parameters, parameter{param.Name, strings.ReplaceAll(param.Type.Name, launch.GPUNamespace, "")})
	}
}

// setLoaded takes the driver's word, which also covers code that it compiled from PTX.
func (in *inspector) setLoaded(k *inspected, device launch.Device, kernel *launch.Kernel) error {
	defer in.askDriver()()
	block := in.Request.Block
	r, err := device.Resources(kernel, launch.Geometry{Grid: launch.Line(1), Block: block, SharedBytes: in.Request.Shared})
	if err != nil {
		return err
	}
	if block.Count() > r.MaxThreads {
		r.BlocksPerSM, r.Occupancy, r.LimitedBy = 0, 0, fmt.Sprintf("at most %d threads a block", r.MaxThreads)
	}
	k.Registers, k.SharedBytes, k.LocalBytes = &r.Registers, &r.StaticSharedBytes, &r.LocalBytes
	k.BlocksPerSM, k.OccupancyPercent, k.LimitedBy = &r.BlocksPerSM, new(100*r.Occupancy), &r.LimitedBy
	return nil
}

func known[T any](format string, value *T) string {
	if value == nil {
		return "unknown"
	}
	return fmt.Sprintf(format, *value)
}

// Sheets lays the kernels out for people or, when flat, with all about each in its row.
func (in *Inspection) Sheets(flat bool) []report.Sheet {
	isFile := len(in.Kernels) > 0 && in.Kernels[0].Signature != ""
	usage := report.Sheet{Title: "Compiled for " + strings.Join(in.Architectures, ", ")}
	if len(in.Architectures) == 0 {
		usage.Title = "Compiled for the CPU alone"
	}
	if in.Device != nil {
		usage.Title += fmt.Sprintf("; occupancy on %s with a block of %v", *in.Device, in.Block)
	}
	column := func(shown bool, header string, text func(inspected) string) {
		if !shown {
			return
		}
		if !slices.Contains([]string{"kernel", "file", "variant", "limited by"}, header) {
			usage.RightAlign = append(usage.RightAlign, len(usage.Header))
		}
		usage.Header = append(usage.Header, header)
		for i, k := range in.Kernels {
			usage.Rows[i] = append(usage.Rows[i], text(k))
		}
	}
	usage.Rows = make([][]string, len(in.Kernels))
	column(true, "kernel", func(k inspected) string { return k.Name })
	severalFiles := slices.ContainsFunc(in.Kernels, func(k inspected) bool { return k.Variant != in.Kernels[0].Variant })
	column(isFile && (severalFiles || flat), "file", func(k inspected) string { return k.Variant })
	column(!isFile, "variant", func(k inspected) string { return k.Variant })
	severalArchs := slices.ContainsFunc(in.Kernels, func(k inspected) bool { return known("%s", k.Arch) != known("%s", in.Kernels[0].Arch) })
	column(severalArchs, "arch", func(k inspected) string { return known("%s", k.Arch) })
	column(true, "registers", func(k inspected) string { return known("%d", k.Registers) })
	column(true, "shared B", func(k inspected) string {
		if k.DynamicShared {
			return known("%d + dynamic", k.SharedBytes)
		}
		return known("%d", k.SharedBytes)
	})
	column(true, "local B", func(k inspected) string { return known("%d", k.LocalBytes) })
	column(isFile, "spill stores B", func(k inspected) string { return known("%d", k.SpillStoreBytes) })
	column(isFile, "spill loads B", func(k inspected) string { return known("%d", k.SpillLoadBytes) })
	column(in.Device != nil, "blocks/SM", func(k inspected) string { return known("%d", k.BlocksPerSM) })
	column(in.Device != nil, "occupancy", func(k inspected) string { return known("%.0f%%", k.OccupancyPercent) })
	column(in.Device != nil, "limited by", func(k inspected) string { return known("%s", k.LimitedBy) })
	column(isFile && flat, "signature", func(k inspected) string { return k.Signature })

	signatures := report.Sheet{Header: []string{"signature"}}
	for _, k := range in.Kernels {
		if isFile && !flat && !slices.ContainsFunc(signatures.Rows, func(row []string) bool { return row[0] == k.Signature }) {
			signatures.Rows = append(signatures.Rows, []string{k.Signature})
		}
	}
	templates := report.Sheet{Title: "Templates; give --kernel their arguments", Header: []string{"template"}}
	for _, template := range in.Templates {
		templates.Rows = append(templates.Rows, []string{template})
	}
	functions := report.Sheet{Title: "Host functions, for --call, --setup and --reference", Header: []string{"function"}}
	for _, function := range in.Functions {
		if !flat {
			functions.Rows = append(functions.Rows, []string{function})
		}
	}
	return slices.DeleteFunc([]report.Sheet{signatures, usage, templates, functions}, func(s report.Sheet) bool { return len(s.Rows) == 0 })
}

// WriteCode writes the PTX or the SASS that was asked for.
func (in *Inspection) WriteCode(out io.Writer) error {
	if len(in.Kernels)+len(in.Templates) == 0 {
		return errors.New("the file has no kernel; mark a function __global__")
	}
	if len(in.Kernels) == 0 {
		return errors.New("the file has only templates, which have no code yet; give --kernel one, with a type or a value for each parameter of " + in.Templates[0])
	}
	for _, k := range in.Kernels {
		if _, err := fmt.Fprintf(out, "// %s (%s)\n%s%s\n", k.Name, k.Variant, k.PTX, k.SASS); err != nil {
			return err
		}
	}
	return nil
}
