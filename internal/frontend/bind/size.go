package bind

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"cudakit/internal/base/expr"
	"cudakit/internal/engine/workload"
)

var sizeName = regexp.MustCompile(`^(n|size|sz|count|cnt|len|length|total|numel|` +
	`(n|num|total)?(elem|elems|elements|items|values|points)|(array|buffer|data|element|input|total|vec|vector)(size|len|length|count))$`)

var shapeName = regexp.MustCompile(`^([mnkwhdbc]|(n|num)?(rows|cols|columns|heads|channels|classes|tokens)|width|height|depth|dim|batch(size)?|seq(len)?)$`)

// plainName is a name or a member's, without its case and underscores.
func plainName(name string) string {
	return strings.ToLower(strings.ReplaceAll(name[strings.LastIndexByte(name, '.')+1:], "_", ""))
}

// looksLikeSize reports whether a name is that of a count, or of one side of an array.
func looksLikeSize(name string) bool {
	return sizeName.MatchString(plainName(name)) || shapeName.MatchString(plainName(name))
}

// sizeSlot returns the kernel's one integer that is named like a size.
func (c *candidate) sizeSlot() (found slot, ok bool) {
	var names []string
	count := 0
	for _, s := range c.slots {
		if s.class() != integer {
			continue
		}
		name := plainName(s.name)
		names = append(names, name)
		if sizeName.MatchString(name) {
			found, count = s, count+1
		}
	}
	// Beside an m, n is one side of a matrix.
	return found, count == 1 && (!slices.Contains(names, "m") || !slices.Contains(names, "n"))
}

// findSize settles n and the other variables, which may be given in terms of each other.
func (b *binding) findSize() error {
	b.vars = MacroValues(b.Macros)
	if err := b.readRecording(); err != nil {
		return err
	}
	if _, taken := b.vars["sms"]; !taken && !slices.ContainsFunc(b.args, func(arg argument) bool { return arg.name == "sms" }) {
		b.vars["sms"] = b.host.Device.SMs
	}
	b.resolve()
	if text := b.problem.size; text != "" {
		size, err := expr.Eval(text, b.vars)
		if err == nil && (size < 1 || size > workload.MaxElements) {
			err = fmt.Errorf("a size of %d is out of range; give 1 to 2^48", size)
		}
		if err != nil {
			return fmt.Errorf("--n: %w", err)
		}
		b.size = size
	} else if size, source := b.impliedSize(); size > 0 {
		b.size = size
		needsSize := func(a *array) bool { return a.file == nil && a.supplied == nil && a.spec.length == "" }
		if _, hasSize := b.sizeSlot(); source != "" && (!b.takesTensors() || hasSize || slices.ContainsFunc(b.arrays, needsSize)) {
			b.guess("n is %s (--n gives another)", source)
		}
	}
	b.resolve()
	return nil
}

// resolve evaluates the arguments that are integers, in whatever order they allow. The rest are left
// for their parameters to judge. An argument called n hides the size from all but itself.
func (b *binding) resolve() {
	sized := map[string]int64{}
	if b.size > 0 {
		sized["n"] = b.size
	}
	if !slices.ContainsFunc(b.args, func(arg argument) bool { return arg.name == "n" }) {
		maps.Copy(b.vars, sized)
	}
	for progress := true; progress; {
		progress = false
		for _, arg := range b.args {
			if _, known := b.vars[arg.name]; known {
				continue
			}
			vars := b.vars
			if arg.name == "n" {
				vars = maps.Clone(b.vars)
				maps.Copy(vars, sized)
			}
			if value, err := expr.Eval(arg.text, vars); err == nil {
				b.vars[arg.name], progress = value, true
			}
		}
	}
}

// impliedSize returns the size to use without --n. source says where it came from, or is "" if that
// needs no note.
func (b *binding) impliedSize() (size int64, source string) {
	if b.first != nil && b.first.size > 0 {
		return b.first.size, ""
	}
	if s, found := b.sizeSlot(); found {
		if arg, given := s.find(b.args); given && b.vars[arg.name] > 0 {
			if arg.name == "n" {
				return b.vars["n"], ""
			}
			return b.vars[arg.name], "the value of " + arg.name
		}
	}
	for _, a := range b.arrays {
		if a.file != nil {
			return a.file.Count() / a.lanes, "the length of " + a.file.Path
		}
	}
	for _, a := range b.arrays {
		if a.supplied != nil && a.spec.length == "" {
			return countOf(a.supplied.Shape) / a.lanes, ""
		}
	}
	for _, a := range b.arrays {
		if shape, err := shapeOf(a.spec.length, b.vars); err == nil && countOf(shape) > size {
			size, source = countOf(shape), "the length of "+a.Name
		}
	}
	for _, a := range b.arrays {
		if size == 0 && a.expected != nil {
			return a.expected.Count() / a.lanes, "the length of " + a.expected.Path
		}
	}
	return size, source
}
