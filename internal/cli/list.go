package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"cudakit/bench"
	"cudakit/internal/kernels"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/result/report"
)

type listing struct {
	Kernels     record.List[listedKernel]     `json:"kernels"`
	Experiments record.List[listedExperiment] `json:"experiments"`
}

type listedKernel struct {
	Name     string                     `json:"name"`
	Summary  string                     `json:"summary"`
	Variants record.List[listedVariant] `json:"variants"`
}

type listedVariant struct {
	Name           string              `json:"name"`
	Idea           string              `json:"idea"`
	GPUOnly        bool                `json:"gpu_only"`
	DTypes         record.List[string] `json:"dtypes"`
	Shapes         record.List[string] `json:"shapes"` // precompiled; any other takes the generic instantiation
	Instantiations record.List[string] `json:"instantiations"`
}

type listedExperiment struct {
	Name     string `json:"name"`
	Question string `json:"question"`
}

func (a *app) listCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the kernels, their variants and precompiled shapes, and the experiments",
		Example: `  cudakit list
  cudakit list --format json`,
		Args: arguments(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			// Both executors have the same entries, and the CPU's also say which need a GPU.
			l := newListing(launch.CPU().Table())
			if a.format == report.CSV {
				return a.showSheets(l, l.flat())
			}
			return a.showSheets(l, l.sheets()...)
		},
	}
}

func newListing(table launch.Table) (l listing) {
	for _, spec := range kernels.Builtins() {
		kernel := listedKernel{Name: spec.Name, Summary: spec.Summary}
		for _, v := range spec.Variants {
			kernel.Variants = append(kernel.Variants, listVariant(table.Of(spec.Name), v))
		}
		l.Kernels = append(l.Kernels, kernel)
	}
	for _, e := range bench.All() {
		l.Experiments = append(l.Experiments, listedExperiment{e.Name, e.Question})
	}
	return l
}

func listVariant(entries launch.Table, v kernels.Variant) listedVariant {
	listed := listedVariant{Name: v.Name, Idea: v.Idea, DTypes: []string{}, Shapes: []string{}}
	addOnce := func(list *record.List[string], item string) {
		if item != "" && !slices.Contains(*list, item) {
			*list = append(*list, item)
		}
	}
	for _, entry := range entries {
		if !entry.Serves(v.Name) {
			continue
		}
		listed.GPUOnly = entry.Needs != ""
		listed.Instantiations = append(listed.Instantiations, entry.Instantiation)
		addOnce(&listed.DTypes, entry.DType)
		if entry.Specialized() {
			addOnce(&listed.Shapes, fmt.Sprintf("%dx%d", entry.Rows, entry.Cols))
		}
	}
	return listed
}

func (l listing) sheets() []report.Sheet {
	variants := report.Sheet{Title: "Kernels", Header: []string{"kernel", "variant", "idea"}}
	table := report.Sheet{Title: "Precompiled shapes; any other takes the generic instantiation", Header: []string{"kernel", "dtypes", "rows x cols"}}
	for _, k := range l.Kernels {
		for _, v := range k.Variants {
			if v.GPUOnly {
				v.Idea += " (GPU only)"
			}
			variants.Rows = append(variants.Rows, []string{k.Name, v.Name, v.Idea})
			row := []string{k.Name, cmp.Or(strings.Join(v.DTypes, " "), "-"), cmp.Or(strings.Join(v.Shapes, " "), "-")}
			if !slices.ContainsFunc(table.Rows, func(other []string) bool { return slices.Equal(other, row) }) {
				table.Rows = append(table.Rows, row)
			}
		}
	}
	experiments := report.Sheet{Title: "Experiments", Header: []string{"experiment", "question"}}
	for _, e := range l.Experiments {
		experiments.Rows = append(experiments.Rows, []string{e.Name, e.Question})
	}
	return []report.Sheet{variants, table, experiments}
}

// flat has a row for each variant and each experiment, for programs.
func (l listing) flat() report.Sheet {
	sheet := report.Sheet{Header: []string{"kind", "name", "variant", "description", "gpu_only", "dtypes", "shapes"}}
	for _, k := range l.Kernels {
		for _, v := range k.Variants {
			sheet.Rows = append(sheet.Rows,
				[]string{"kernel", k.Name, v.Name, v.Idea, fmt.Sprint(v.GPUOnly), strings.Join(v.DTypes, " "), strings.Join(v.Shapes, " ")})
		}
	}
	for _, e := range l.Experiments {
		sheet.Rows = append(sheet.Rows, []string{"experiment", e.Name, "", e.Question})
	}
	return sheet
}
