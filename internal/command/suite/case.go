package suite

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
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

// checkDefaults finds the mistakes that no case would meet, as it has no use for that key.
func checkDefaults(defaults *value) error {
	if name := defaults.get("name"); name != nil {
		return name.errorf("a name cannot be a default; give each [[case]] its own")
	}
	_, err := sourceJob(defaults)
	return cmp.Or(refuseUnknown(defaults, Keys(), ""), err)
}

func newCase(defaults, t *value) (*Case, error) {
	name := t.get("name")
	spec, specErr := builtinOf(overlay(defaults, t))
	known, owner := keyNames(spec), ""
	if spec != nil {
		owner = " for the built-in " + spec.Name
	} else if specErr != nil {
		known = Keys() // a mistyped "file" is the likelier cause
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
	t = overlay(defaults.only(func(key string) bool { return slices.Contains(known, key) }), t)
	c, tables := &Case{Name: name.text, table: t}, []*value{t}
	if v := t.get("max-slowdown"); v != nil {
		limit, err := ParseSlowdown(v.text)
		if c.MaxSlowdown = &limit; v.kind != text && v.kind != number {
			return nil, v.wrongType(`a share, such as "2%"`)
		} else if err != nil {
			return nil, v.errorf("max-slowdown: %w", err)
		}
	}
	sizes := t.get("check-only")
	untimed := sizes != nil && sizes.kind == boolean && sizes.text == "true"
	if sizes != nil && sizes.kind != boolean {
		for _, size := range sizes.elements() {
			resized, err := resize(t, size, spec)
			if tables = append(tables, resized); err != nil {
				return nil, err
			}
		}
	}
	for i, t := range tables {
		part, err := newPart(t, spec, untimed || i > 0)
		if c.Parts = append(c.Parts, part); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// builtinOf returns nil for a case that has a file.
func builtinOf(t *value) (*kernels.Spec, error) {
	kernel := t.get("kernel")
	switch file := t.get("file"); {
	case file != nil && len(file.elements()) == 0:
		return nil, file.errorf("file is empty; name a .cu file")
	case file != nil:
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
		size = &value{kind: table, line: size.line, items: []*value{{kind: size.kind, key: "n", line: size.line, text: size.text}}}
	} else if size.kind != table {
		return nil, size.wrongType("true, or an array of sizes such as [1, 33] or [{ rows = 1, cols = 1 }]")
	}
	keys := slices.DeleteFunc(keyNames(spec), func(key string) bool { return slices.Contains(ownKeys, key) && key != "sanitize" })
	if spec != nil {
		// A built-in's shape is either n, or rows and so on.
		isShape := func(key string) bool { return key == "rows" || key == "cols" || key == "depth" }
		hasShape := slices.ContainsFunc(size.items, func(v *value) bool { return isShape(v.key) })
		t = t.only(func(key string) bool { return (key != "n" || !hasShape) && (!isShape(key) || size.get("n") == nil) })
		return overlay(t, size), refuseUnknown(size, keys, " in a size of the built-in "+spec.Name)
	}
	for _, v := range size.items {
		owner := "arg"
		if has(t.get("define"), v.key) {
			owner = "define"
		} else if slices.Contains(keys, v.key) && !has(t.get("arg"), v.key) {
			owner = ""
		}
		if one := (&value{kind: table, line: v.line, items: []*value{v}}); owner == "" {
			t = overlay(t, one)
		} else {
			one.key = owner
			t = overlay(withTable(t, owner), &value{kind: table, line: v.line, items: []*value{one}})
		}
	}
	return t, nil
}

// has reports whether a value of pairs, which may be nil, gives that name.
func has(pairs *value, name string) bool {
	return pairs != nil && slices.ContainsFunc(pairs.elements(), func(v *value) bool {
		return v.kind == table && v.get(name) != nil || strings.HasPrefix(v.text, name+"=")
	})
}

// withTable makes a table of a key whose pairs were written as strings, so that one of them can be replaced.
func withTable(t *value, name string) *value {
	var pairs []string
	v := t.get(name)
	if v == nil || v.kind == table || (key{target: &pairs, pairs: true}).set(v) != nil {
		return t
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
	if p = (Part{CheckOnly: checkOnly, table: t}); spec == nil {
		p.Job, err = sourceJob(t)
	} else {
		p.Job, err = builtinJob(t, spec)
	}
	if checkOnly {
		p.Job.Verify, p.Job.Energy = cmp.Or(p.Job.Verify, string(verify.Full)), false
	}
	p.Job.Verify = cmp.Or(p.Job.Verify, string(verify.Sample))
	err = cmp.Or(err, setKeys(t, []key{{name: "sanitize", target: &p.Sanitize}}))
	p.Sanitize = p.Sanitize && spec == nil // it is for the user's own code, and may be a default
	return p, err
}

func setKeys(t *value, keys []key) error {
	for _, k := range keys {
		if v := t.get(k.name); v != nil {
			if err := k.set(v); err != nil {
				return err
			}
		}
	}
	return nil
}

func sourceJob(t *value) (j job.Job, err error) {
	j.Source = &frontend.Source{}
	err = setKeys(t, append(sourceKeys(j.Source), optionKeys(&j.Options)...))
	call, kernel := slices.Index(t.items, t.get("call")), slices.Index(t.items, t.get("kernel"))
	j.Source.CallsFirst = call >= 0 && (kernel < 0 || call < kernel)
	return j, err
}

func builtinJob(t *value, spec *kernels.Spec) (j job.Job, err error) {
	values := kernels.Values{}
	for _, param := range spec.Flags() {
		if v := t.get(param.Name); v != nil {
			if values[param.Name], err = paramText(param, v); err != nil {
				return j, err
			}
		}
	}
	j.Builtin, j.Params = spec.Name, spec.WithDefaultSize(values)
	return j, setKeys(t, optionKeys(&j.Options))
}

func (p Part) request() runner.Request {
	return runner.Request{Job: p.Job, CheckOnly: p.CheckOnly, Sanitize: p.Sanitize}
}

var leadingFlag = regexp.MustCompile(`^(?:--([a-z-]+)|-D|cannot read)`)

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
	about := p.table
	if match := leadingFlag.FindStringSubmatch(err.Error()); match != nil {
		name := cmp.Or(match[1], map[string]string{"-D": "define", "cannot read": "file"}[match[0]])
		about = cmp.Or(p.table.get(name), about)
	}
	return lineError{about.line, errors.New(strings.TrimPrefix(err.Error(), "--"))}
}
