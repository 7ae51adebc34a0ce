package suite

import (
	"slices"
	"strings"

	"cudakit/internal/base/quantity"
	"cudakit/internal/frontend"
	"cudakit/internal/kernels"
	"cudakit/internal/run/job"
)

// ownKeys are about the case and not its job.
var ownKeys = []string{"name", "check-only", "sanitize", "max-slowdown"}

// keysOf returns the keys that fill in a job, each bound to its field.
func keysOf(j *job.Job) (keys []job.Option) {
	if j.Source != nil {
		keys = append(keys, fileKey(j))
	}
	return append(keys, slices.DeleteFunc(j.List(), func(o job.Option) bool { return o.NoKey })...)
}

// fileKey stands for the files that a command takes as its arguments.
func fileKey(j *job.Job) job.Option { return job.Option{Name: "file", Value: &j.Source.Files} }

// keyNames lists the keys of a case of a built-in or, for nil, of a file.
func keyNames(spec *kernels.Spec) []string {
	names := slices.Clone(ownKeys)
	var j job.Job
	if spec == nil {
		j.Source = &frontend.Source{}
	} else {
		names = append(names, "kernel")
		for _, param := range spec.Flags() {
			names = append(names, param.Name)
		}
	}
	for _, k := range keysOf(&j) {
		names = append(names, k.Name)
	}
	return names
}

// allKeys lists every key that some case may have.
func allKeys() []string {
	names := keyNames(nil)
	for _, spec := range kernels.Builtins() {
		names = append(names, keyNames(spec)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// refuseUnknown finds a key of the table that is not known. owner follows "there is no key KEY" in the message.
func refuseUnknown(t *value, known []string, owner string) error {
	for _, v := range t.items {
		similar := quantity.Nearest(strings.ReplaceAll(v.key, "_", "-"), known)
		switch {
		case slices.Contains(known, v.key):
		case v.key == "backend" || v.key == "device":
			return v.errorf("%s is the same for the whole run; give it to the command, as --%[1]s", v.key)
		case len(similar) > 0 && !slices.Contains(allKeys(), v.key):
			return v.errorf("there is no key %q%s; did you mean %s?", v.key, owner, quantity.Alternatives(similar))
		case slices.Contains(known, "defaults"):
			return v.errorf("there is no key %q%s; put it under [defaults] or [[case]]", v.key, owner)
		case slices.Contains(known, "file"):
			return v.errorf("there is no key %q%s; a key is a flag of `cudakit bench`, and a parameter goes in arg = { %[1]s = ... }", v.key, owner)
		default:
			return v.errorf("there is no key %q%s; choose from %s", v.key, owner, strings.Join(known, ", "))
		}
	}
	return nil
}

func (v *value) wrongType(wanted string) error {
	found := string(v.kind)
	if v.kind == boolean {
		found = v.text
	}
	return v.errorf("%s cannot be %s; give it %s", v.key, found, wanted)
}

func (v *value) emptyErr() error {
	return v.errorf("%s is empty; give it a value, or leave it out", v.key)
}

// textsFor returns a value as it would be typed after the key's flag, once for each time that it is given.
func textsFor(k job.Option, v *value) (texts []string, err error) {
	switch {
	case k.IsSwitch() && v.kind != boolean:
		return nil, v.wrongType("true or false, with no quotes")
	case k.IsSwitch():
		return []string{v.text}, nil
	case !k.Repeats():
		return scalar(k, v, "one value")
	}
	for _, item := range v.elements() {
		var more []string
		if item.kind == table && k.Table {
			more, err = pairsOf(item, "")
		} else {
			more, err = scalar(k, item, "one value or an array of them")
		}
		if err != nil {
			return nil, err
		}
		texts = append(texts, more...)
	}
	return texts, nil
}

func scalar(k job.Option, v *value, wanted string) ([]string, error) {
	switch {
	case v.kind == text && strings.TrimSpace(v.text) == "":
		return nil, v.emptyErr()
	case v.kind == text, v.kind == number && k.Number:
		return []string{v.text}, nil
	case k.Table && !k.Number:
		return nil, v.wrongType("a string, an array of them, or a table of names and values")
	case k.Number:
		return nil, v.wrongType(wanted + ", as a number or a string")
	}
	return nil, v.wrongType(wanted + ", in quotes")
}

// pairsOf reads a table as NAME=VALUE, with an array as the name repeated. A dotted key is a member's name.
func pairsOf(t *value, prefix string) (pairs []string, err error) {
	for _, v := range t.items {
		if v.kind == table {
			members, err := pairsOf(v, prefix+v.key+".")
			if err != nil {
				return nil, err
			}
			pairs = append(pairs, members...)
			continue
		}
		if len(v.elements()) == 0 {
			return nil, v.emptyErr()
		}
		for _, item := range v.elements() {
			if item.kind != text && item.kind != number && item.kind != boolean {
				return nil, item.wrongType("one value or an array of them")
			}
			pairs = append(pairs, prefix+v.key+"="+item.text)
		}
	}
	return pairs, nil
}

// paramText reads a built-in's flag, where a sweep is a comma list.
func paramText(param kernels.Param, v *value) (string, error) {
	k := paramKey(param)
	if k.Repeats() && len(v.elements()) == 0 {
		return "", v.emptyErr()
	}
	texts, err := textsFor(k, v)
	return strings.Join(texts, ", "), err
}

// paramKey describes a built-in's flag as a key that is bound to no job.
func paramKey(param kernels.Param) job.Option {
	k := job.Option{Name: param.Name, Value: new(string), Number: param.Kind != kernels.Name && param.Kind != kernels.File}
	if param.Kind == kernels.Switch {
		k.Value = new(bool)
	} else if param.Sweeps() {
		k.Value = new([]string)
	}
	return k
}

// overlay returns a table with the keys of both. Where both have a table under one key, those are
// overlaid too.
func overlay(under, over *value) *value {
	both := *over
	both.items = nil
	for _, v := range under.items {
		if own := over.get(v.key); own == nil {
			both.items = append(both.items, v)
		} else if own.kind == table && v.kind == table {
			both.items = append(both.items, overlay(v, own))
		} else {
			both.items = append(both.items, own)
		}
	}
	for _, v := range over.items {
		if under.get(v.key) == nil {
			both.items = append(both.items, v)
		}
	}
	return &both
}

// only returns the table without the keys that keep refuses.
func (v *value) only(keep func(key string) bool) *value {
	kept := *v
	kept.items = slices.DeleteFunc(slices.Clone(v.items), func(item *value) bool { return !keep(item.key) })
	return &kept
}
