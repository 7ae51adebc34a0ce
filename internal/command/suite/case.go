package suite

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"cudakit/internal/base/failure"
	"cudakit/internal/base/quantity"
	"cudakit/internal/engine/verify"
	"cudakit/internal/frontend"
	"cudakit/internal/kernels"
	"cudakit/internal/run/job"
	"cudakit/internal/run/runner"
	"cudakit/internal/toolkit/nvcc"
)

// Case is one [[case]] of a suite file, with the [defaults] that apply to it.
type Case struct {
	Name string
	// Parts are the case as it stands, and then one for each of its check-only sizes.
	Parts []Part
	// MaxSlowdown is nil unless the file gives one.
	MaxSlowdown *float64

	table *value
}

// Part is one job of a case.
type Part struct {
	Job                 job.Job
	CheckOnly, Sanitize bool

	table *value
}

// ParseSlowdown reads a --max-slowdown.
var ParseSlowdown = quantity.Within(quantity.Fraction, 0, math.MaxFloat64, "0% or more")

func checkName(name string) error {
	const longest = 100
	if name == "" || len(name) > longest || name[0] == '-' || strings.TrimSpace(name) != name || strings.ContainsFunc(name, func(c rune) bool { return !unicode.IsPrint(c) }) {
		return fmt.Errorf("%.40q cannot name a case; give one line of 1 to %d bytes that does not start with -", name, longest)
	}
	return nil
}

// checkDefaults checks every default, even one that applies to none of the cases.
func checkDefaults(defaults *value) error {
	if name := defaults.get("name"); name != nil {
		return name.errorf("a name cannot be a default; give each [[case]] its own")
	}
	_, err := sourceJob(defaults)
	return cmp.Or(refuseUnknown(defaults, allKeys(), ""), err)
}

func newCase(defaults, t *value) (*Case, error) {
	name := t.get("name")
	spec, specErr := builtinOf(overlay(defaults, t))
	known, owner := keyNames(spec), ""
	if spec != nil {
		owner = " for the built-in " + spec.Name
	} else if specErr != nil {
		known = allKeys() // a mistyped "file" is the likelier cause
	}
	if err := cmp.Or(refuseUnknown(t, known, owner), specErr); err != nil {
		return nil, err
	}
	if name == nil {
		return nil, t.errorf(`this case has no name; add name = "..."`)
	} else if name.kind != text {
		return nil, name.wrongType("one value, in quotes")
	} else if err := checkName(name.text); err != nil {
		return nil, name.errorf("%w", err)
	}
	files := cmp.Or(t.get("file"), defaults.get("file"))
	isCompiled := spec == nil && files != nil && !slices.ContainsFunc(files.elements(), func(v *value) bool { return frontend.IsPython(v.text) })
	// A C++ signature has its own types, so a dtype for all is not meant for it.
	t = overlay(defaults.only(func(key string) bool { return slices.Contains(known, key) && (key != "dtype" || !isCompiled) }), t)
	c := &Case{Name: name.text, table: t}
	var err error
	c.MaxSlowdown, err = slowdownOf(t.get("max-slowdown"))
	if err != nil {
		return nil, err
	}
	c.Parts, err = partsOf(t, spec)
	return c, err
}

func slowdownOf(v *value) (*float64, error) {
	if v == nil {
		return nil, nil
	}
	if v.kind != text && v.kind != number {
		return nil, v.wrongType(`a share, such as "2%"`)
	}
	limit, err := ParseSlowdown(v.text)
	if err != nil {
		return nil, v.errorf("max-slowdown: %w", err)
	}
	return &limit, nil
}

// partsOf reads check-only, which is either true, for a case that is never timed, or a list of more sizes.
func partsOf(t *value, spec *kernels.Spec) (parts []Part, err error) {
	tables := []*value{t}
	sizes := t.get("check-only")
	untimed := sizes != nil && sizes.kind == boolean && sizes.text == "true"
	if sizes != nil && sizes.kind != boolean {
		for _, size := range sizes.elements() {
			resized, err := resize(t, size, spec)
			if err != nil {
				return nil, err
			}
			tables = append(tables, resized)
		}
	}
	for i, t := range tables {
		part, err := newPart(t, spec, untimed || i > 0)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return parts, nil
}

// builtinOf returns nil for a case that has a file or a capture.
func builtinOf(t *value) (*kernels.Spec, error) {
	kernel, file := t.get("kernel"), t.get("file")
	switch {
	case file != nil && len(file.elements()) == 0:
		return nil, file.errorf("file is empty; name a .cu file")
	case file != nil, t.get("replay") != nil:
		return nil, nil
	case kernel == nil:
		return nil, t.errorf(`this case has nothing to run; add file = "kernel.cu", or kernel = "NAME" for a built-in`)
	case kernel.kind != text:
		return nil, kernel.errorf("with no file, kernel is one built-in; name one, or add the file")
	}
	spec, err := kernels.Lookup(kernel.text)
	if err != nil {
		return nil, kernel.errorf("%w", err)
	}
	return spec, nil
}

// resize returns a case's table with one of its check-only sizes in place.
func resize(t, size *value, spec *kernels.Spec) (*value, error) {
	if size.kind == number || size.kind == text {
		size = tableOf("", &value{kind: size.kind, key: "n", line: size.line, text: size.text})
	} else if size.kind != table {
		return nil, size.wrongType("true, or an array of sizes such as [1, 33] or [{ rows = 1, cols = 1 }]")
	}
	keys := slices.DeleteFunc(keyNames(spec), func(key string) bool { return slices.Contains(ownKeys, key) && key != "sanitize" || key == "inputs" })
	if spec != nil {
		// A built-in's shape is either n, or rows and so on.
		isShape := func(key string) bool { return key == "rows" || key == "cols" || key == "depth" }
		hasShape := slices.ContainsFunc(size.items, func(v *value) bool { return isShape(v.key) })
		t = t.only(func(key string) bool { return (key != "n" || !hasShape) && (!isShape(key) || size.get("n") == nil) })
		return overlay(t, size), refuseUnknown(size, keys, " in a size of the built-in "+spec.Name)
	}
	// A name is a macro or an argument of the case, or else a key, or else a new argument.
	for _, v := range size.items {
		switch {
		case has(t.get("define"), v.key):
			t = overlay(withTable(t, "define"), tableOf("", tableOf("define", v)))
		case slices.Contains(keys, v.key) && !has(t.get("arg"), v.key):
			t = overlay(t, tableOf("", v))
		default:
			t = overlay(withTable(t, "arg"), tableOf("", tableOf("arg", v)))
		}
	}
	return t, nil
}

func tableOf(key string, item *value) *value {
	return &value{kind: table, key: key, line: item.line, items: []*value{item}}
}

// has reports whether a value of pairs, which may be nil, gives that name.
func has(pairs *value, name string) bool {
	return pairs != nil && slices.ContainsFunc(pairs.elements(), func(v *value) bool {
		return v.kind == table && v.get(name) != nil || strings.HasPrefix(v.text, name+"=")
	})
}

// withTable makes a table of a key whose pairs were written as strings, so that one of them can be replaced.
func withTable(t *value, name string) *value {
	v := t.get(name)
	if v == nil || v.kind == table {
		return t
	}
	pairs, err := textsFor(job.Option{Value: new([]string), Table: true}, v)
	if err != nil {
		return t // the mistake is reported when the job is read
	}
	converted := &value{kind: table, key: name, line: v.line}
	for _, pair := range pairs {
		name, item, hasValue := strings.Cut(pair, "=")
		if converted.get(name) == nil {
			converted.items = append(converted.items, &value{kind: array, key: name, line: v.line})
		}
		if !hasValue && v.key == "define" {
			item = "1" // as the compiler reads it
		}
		converted.get(name).items = append(converted.get(name).items, &value{kind: text, text: item})
	}
	return overlay(t, &value{kind: table, line: t.line, items: []*value{converted}})
}

func newPart(t *value, spec *kernels.Spec, checkOnly bool) (p Part, err error) {
	p = Part{CheckOnly: checkOnly, table: t}
	if spec == nil {
		p.Job, err = sourceJob(t)
	} else {
		p.Job, err = builtinJob(t, spec)
	}
	if checkOnly {
		p.Job.Verify, p.Job.Energy = cmp.Or(p.Job.Verify, string(verify.Full)), false
	}
	p.Job.Verify = cmp.Or(p.Job.Verify, string(verify.Sample))
	err = cmp.Or(err, setKeys(t, []job.Option{{Name: "sanitize", Value: &p.Sanitize}}))
	p.Sanitize = p.Sanitize && spec == nil // [defaults] may set it, but built-ins are never sanitized
	return p, err
}

func setKeys(t *value, keys []job.Option) error {
	for _, k := range keys {
		if v := t.get(k.Name); v != nil {
			texts, err := textsFor(k, v)
			if err != nil {
				return err
			}
			k.Set(texts...)
		}
	}
	return nil
}

func sourceJob(t *value) (j job.Job, err error) {
	j.Source = &frontend.Source{}
	err = setKeys(t, keysOf(&j))
	call, kernel := slices.Index(t.items, t.get("call")), slices.Index(t.items, t.get("kernel"))
	j.Source.CallsFirst = call >= 0 && (kernel < 0 || call < kernel)
	return j, err
}

func builtinJob(t *value, spec *kernels.Spec) (j job.Job, err error) {
	values := kernels.Values{}
	for _, param := range spec.Flags() {
		if v := t.get(param.Name); v != nil {
			values[param.Name], err = paramText(param, v)
			if err != nil {
				return j, err
			}
		}
	}
	j.Builtin, j.Params = spec.Name, spec.WithDefaultSize(values)
	err = setKeys(t, keysOf(&j))
	return j, err
}

func (p Part) request() runner.Request {
	return runner.Request{Job: p.Job, CheckOnly: p.CheckOnly, Sanitize: p.Sanitize}
}

// validate gives the runner's objection the line of the key that it is about. It looks for files from
// the working folder.
func (p Part) validate() error {
	err := p.request().Validate()
	if err == nil && p.Sanitize {
		_, err = nvcc.FindTool("compute-sanitizer")
	}
	if failure.KindOf(err) != failure.Input {
		return err
	}
	bad, namesFlag := errors.AsType[failure.FlagError](err)
	if !namesFlag {
		return p.table.errorf("%w", err)
	}
	if bad.Flag == "" {
		return cmp.Or(p.table.get("file"), p.table).errorf("%w", err)
	}
	spelled := strings.TrimPrefix(bad.Flag, "--") // as the file has it
	key := spelled                                // a built-in's parameter is no option
	if o, isOption := p.Job.Option(bad.Flag); isOption {
		key = o.Name
	}
	return cmp.Or(p.table.get(key), p.table).errorf("%s: %w", spelled, bad.Cause)
}
