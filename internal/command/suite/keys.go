package suite

import (
	"slices"
	"strings"

	"cudakit/internal/base/quantity"
	"cudakit/internal/frontend"
	"cudakit/internal/kernels"
	"cudakit/internal/run/job"
)

// key is a flag, as a suite file has it.
type key struct {
	name string
	// target is a *string, a *bool, or a *[]string for a flag that may be repeated.
	target any
	// numeric means that a number will do for a string, and pairs that a table will do for NAME=VALUE.
	numeric, pairs bool
}

// ownKeys are about the case and not its job.
var ownKeys = []string{"name", "check-only", "sanitize", "max-slowdown"}

func sourceKeys(s *frontend.Source) []key {
	return []key{
		{"file", &s.Files, false, false},
		{"kernel", &s.Kernels, false, true},
		{"call", &s.Calls, false, true},
		{"setup", &s.Setups, false, true},
		{"with", &s.With, false, false},
		{"include", &s.Includes, false, false},
		{"define", &s.Defines, false, true},
		{"nvcc-flag", &s.NVCCFlags, false, false},
		{"link", &s.Links, false, false},
		{"arch", &s.Arch, true, false},
		{"std", &s.Std, true, false},
		{"reference", &s.Reference, false, false},
		{"reference-timeout", &s.ReferenceTimeout, true, false},
		{"expect", &s.Expect, false, true},
		{"n", &s.Sizes, true, false},
		{"arg", &s.Args, false, true},
		{"seed", &s.Seeds, true, false},
		{"block", &s.Blocks, true, true},
		{"grid", &s.Grids, true, true},
		{"shared", &s.Shareds, true, true},
		{"where", &s.Where, false, false},
		{"bytes", &s.Bytes, true, false},
		{"flops", &s.Flops, true, false},
		{"rtol", &s.RTol, true, false},
		{"atol", &s.ATol, true, false},
		{"equal-nan", &s.EqualNaN, false, false},
	}
}

func optionKeys(o *job.Options) []key {
	return []key{
		{"verify", &o.Verify, false, false},
		{"guard", &o.Guard, true, false},
		{"timeout", &o.Timeout, true, false},
		{"cache", &o.Cache, false, false},
		{"max-time", &o.MaxTime, true, false},
		{"precision", &o.Precision, true, false},
		{"rounds", &o.Rounds, true, false},
		{"energy", &o.Energy, false, false},
	}
}

// keyNames lists the keys of a case of a built-in or, for nil, of a file.
func keyNames(spec *kernels.Spec) []string {
	names, keys := slices.Clone(ownKeys), optionKeys(&job.Options{})
	if spec == nil {
		keys = append(keys, sourceKeys(&frontend.Source{})...)
	} else {
		names = append(names, "kernel")
		for _, param := range spec.Flags() {
			names = append(names, param.Name)
		}
	}
	for _, k := range keys {
		names = append(names, k.name)
	}
	return names
}

// Keys lists every key that some case may have.
func Keys() []string {
	names := keyNames(nil)
	for _, spec := range kernels.Builtins() {
		names = append(names, keyNames(spec)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// refuseUnknown's owner completes "there is no key KEY".
func refuseUnknown(t *value, known []string, owner string) error {
	for _, v := range t.items {
		switch similar := quantity.Nearest(strings.ReplaceAll(v.key, "_", "-"), known); {
		case slices.Contains(known, v.key):
		case v.key == "backend" || v.key == "device":
			return v.errorf("%s is the same for the whole run; give it to the command, as --%[1]s", v.key)
		case len(similar) > 0 && !slices.Contains(Keys(), v.key):
			return v.errorf("there is no key %q%s; did you mean %s?", v.key, owner, quantity.Alternatives(similar))
		case len(known) < len(ownKeys):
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

// set stores a value as the flag would.
func (k key) set(v *value) (err error) {
	switch target := k.target.(type) {
	case *bool:
		if *target = v.text == "true"; v.kind != boolean {
			return v.wrongType("true or false, with no quotes")
		}
	case *string:
		*target, err = k.scalar(v, "one value")
	case *[]string:
		*target = nil
		for _, item := range v.elements() {
			texts := []string{""}
			if item.kind == table && k.pairs {
				texts, err = pairsOf(item, "")
			} else {
				texts[0], err = k.scalar(item, "one value or an array of them")
			}
			if *target = append(*target, texts...); err != nil {
				return err
			}
		}
	}
	return err
}

func (k key) scalar(v *value, wanted string) (string, error) {
	switch {
	case v.kind == text && strings.TrimSpace(v.text) == "":
		return "", v.errorf("%s is empty; give it a value, or leave it out", v.key)
	case v.kind == text, v.kind == number && k.numeric:
		return v.text, nil
	case k.pairs && !k.numeric:
		return "", v.wrongType("a string, an array of them, or a table of names and values")
	case k.numeric:
		return "", v.wrongType(wanted + ", as a number or a string")
	}
	return "", v.wrongType(wanted + ", in quotes")
}

// pairsOf reads a table as NAME=VALUE, with an array as the name repeated. A dotted key is a member's name.
func pairsOf(t *value, prefix string) (pairs []string, err error) {
	for _, v := range t.items {
		if v.kind == table {
			members, err := pairsOf(v, prefix+v.key+".")
			if pairs = append(pairs, members...); err != nil {
				return nil, err
			}
			continue
		}
		if len(v.elements()) == 0 {
			return nil, v.errorf("%s is empty; give it a value, or leave it out", v.key)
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
	var texts []string
	k := key{target: &texts, numeric: param.Kind != kernels.Name && param.Kind != kernels.File}
	switch {
	case param.Kind == kernels.Switch:
		k.target = new(bool)
		return v.text, k.set(v)
	case !param.Sweeps():
		return k.scalar(v, "one value")
	case len(v.elements()) == 0:
		return "", v.errorf("%s is empty; give it a value, or leave it out", v.key)
	}
	err := k.set(v)
	return strings.Join(texts, ", "), err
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
