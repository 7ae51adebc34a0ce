package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"cudakit/internal/result/record"
)

// attribute is one of the things that tell cases apart: the kernel, the variant, a parameter and so on.
type attribute struct {
	column
	parameter bool
}

func paramNames(results []record.Result) []string {
	all := record.Params{}
	for _, r := range results {
		maps.Copy(all, r.Params)
	}
	return all.Names()
}

// paramDefaults is the value of the parameters that a record leaves out unless the user chose them.
var paramDefaults = map[string]string{"dispatch": "auto", "block": "default", "grid": "default"}

func attributesOf(results []record.Result) []attribute {
	attributes := []attribute{
		{column: textColumn("experiment", results, func(r record.Result) string { return r.Experiment })},
		{column: textColumn("kernel", results, func(r record.Result) string { return r.Kernel })},
		{column: textColumn("variant", results, func(r record.Result) string { return r.Variant })},
	}
	for _, name := range paramNames(results) {
		c := textColumn(name, results, func(r record.Result) string { return cmp.Or(r.Params.Short(name), paramDefaults[name]) })
		c.numeric = slices.ContainsFunc(results, func(r record.Result) bool { return r.Params.Number(name) != nil })
		attributes = append(attributes, attribute{c, true})
	}
	if namedByVariant(results) {
		attributes = slices.Delete(attributes, 1, 2)
	}
	attributes = slices.Insert(attributes, 0, attribute{column: textColumn("case", results, func(r record.Result) string { return r.Case })})
	return append(attributes,
		attribute{column: textColumn("cache", results, func(r record.Result) string { return r.Cache })},
		attribute{column: numberColumn("device", results, func(r record.Result) string { return verbatim(r.Device) })})
}

// namedByVariant reports whether these are rows of an experiment with several kernels, in which the
// variant alone tells which.
func namedByVariant(results []record.Result) bool {
	count := func(key func(record.Result) [2]string) int { return len(grouped(results, key)) }
	return !slices.ContainsFunc(results, func(r record.Result) bool { return r.Experiment == "" }) &&
		count(func(r record.Result) [2]string { return [2]string{r.Kernel} }) > 1 &&
		count(func(r record.Result) [2]string { return [2]string{r.Variant} }) ==
			count(func(r record.Result) [2]string { return [2]string{r.Kernel, r.Variant} })
}

// phrase is a row's value in a form that needs no header.
func (f attribute) phrase(row int) string {
	switch text := f.cells[row].text; {
	case f.parameter:
		return around(f.header+"=", text, "")
	case f.header == "cache":
		return around("", text, " cache")
	case f.header == "device":
		return "device " + text
	default:
		return text
	}
}

// filled marks the rows to which a parameter does not apply.
func (f attribute) filled() column {
	if f.parameter {
		f.cells = mapped(f.cells, func(c cell) cell { return cmp.Or(c, cell{text: "-", tone: faint}) })
	}
	return f.column
}

func phrases(attributes []attribute, row int) string {
	return joined(" ", mapped(attributes, func(f attribute) string { return f.phrase(row) })...)
}

func varying(attributes []attribute) []attribute { return filtered(attributes, attribute.varies) }

// caseTable starts a table with the columns that tell its rows apart. What all rows share goes in
// the caption. There must be a result.
func caseTable(results []record.Result) (t table, caption string) {
	const maxColumns = 5
	attributes := attributesOf(results)
	alike := len(varying(attributes)) == 0
	var keys []attribute
	var shared []string
	if variant := slices.IndexFunc(attributes, func(f attribute) bool { return f.header == "variant" && !f.parameter }); namesItsFile(results) {
		attributes[variant].column, shared = withoutFiles(results)
	}
	for _, f := range attributes {
		switch {
		case f.varies(), alike && !f.parameter && (f.header == "kernel" || f.header == "variant") && f.cells[0].text != "":
			keys = append(keys, f)
		case f.parameter || f.header != "device" && f.header != "experiment":
			shared = append(shared, f.phrase(0))
		}
	}
	if len(keys) > maxColumns {
		merged := column{header: "case"}
		for row := range results {
			merged.cells = append(merged.cells, cell{text: phrases(keys, row)})
		}
		keys = []attribute{{column: merged}}
	}
	t.add(mapped(keys, attribute.filled)...)
	t.keys = len(t.columns)
	return t, joined(", ", shared...)
}

// namesItsFile reports whether these are of a user's code, and each kernel is in one file alone.
func namesItsFile(results []record.Result) bool {
	byKernel := grouped(results, func(r record.Result) string { return r.Kernel })
	return slices.ContainsFunc(results, func(r record.Result) bool { return r.Source != nil }) &&
		!slices.ContainsFunc(byKernel, func(same []record.Result) bool { return len(grouped(same, fileOf)) > 1 })
}

// fileOf is the variant without its macros: the file, and its number if it was given twice.
func fileOf(r record.Result) string {
	file := r.Variant
	for _, macro := range slices.Backward(r.Macros) {
		file = strings.TrimSuffix(file, " "+macro)
	}
	return file
}

// withoutFiles returns the variants' macros, and apart from them their files.
func withoutFiles(results []record.Result) (variants column, files []string) {
	macros := func(r record.Result) string { return strings.TrimSpace(r.Variant[len(fileOf(r)):]) }
	return textColumn("variant", results, macros), distinct(mapped(results, fileOf))
}
