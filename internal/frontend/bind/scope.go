package bind

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"cudakit/internal/base/failure"
	"cudakit/internal/frontend/sweep"
)

// identity is what a flag may call one of the kernels compared, to apply to it alone.
type identity struct {
	file     string
	typed    string // the kernel's name as given to --kernel
	compiled string
	// mustBeNamed means that the values for all are not for it.
	mustBeNamed bool
}

func (id identity) isNamed(who string) bool {
	names := []string{id.file, filepath.Clean(id.file), filepath.Base(id.file), id.typed, id.compiled}
	base, _, _ := strings.Cut(id.compiled, "<")
	squeeze := strings.NewReplacer(" ", "").Replace
	return slices.ContainsFunc(append(names, base), func(name string) bool { return name != "" && squeeze(name) == squeeze(who) })
}

// choices are the values of a flag that may be written WHO=VALUES.
type choices []choice

type choice struct {
	who string
	sweep.Axis
}

func readChoices(flag string, texts []string, read func(flag string, texts ...string) (sweep.Axis, error)) (all choices, err error) {
	for _, text := range texts {
		var who string
		if at := strings.LastIndexByte(text, '='); at >= 0 {
			who, text = text[:at], text[at+1:]
		}
		axis, err := read(flag, text)
		if err == nil && (len(axis.Values) == 0 || slices.Contains(axis.Values, "")) {
			err = failure.InFlag(flag, fmt.Errorf("%q lacks a value; give one, or leave the flag out", text))
		}
		if err != nil {
			return nil, err
		}
		all = append(all, choice{who, axis})
	}
	return all, nil
}

// of returns the values given for this kernel, or else those for all.
func (c choices) of(id identity) []string {
	var own, common []string
	for _, one := range c {
		if one.who == "" {
			common = append(common, one.Values...)
		} else if id.isNamed(one.who) {
			own = append(own, one.Values...)
		}
	}
	if len(own) > 0 || id.mustBeNamed {
		return own
	}
	return common
}

// readArguments reads [WHO:]NAME=TEXT.
func readArguments(flag, example string, texts []string) (args []argument, err error) {
	for _, text := range texts {
		name, value, _ := strings.Cut(text, "=")
		at := strings.LastIndexByte(name, ':')
		arg := argument{name[:max(at, 0)], strings.TrimSpace(name[at+1:]), strings.TrimSpace(value)}
		if arg.name == "" || arg.text == "" {
			return nil, failure.InFlag("--"+flag, fmt.Errorf("%q is not NAME=VALUE; write it as in --%s %s", text, flag, example))
		}
		args = append(args, arg)
	}
	return args, nil
}

// repeated is every text that one name was given.
type repeated struct {
	who, name string
	texts     []string
}

func byName(args []argument) (all []repeated) {
	for _, arg := range args {
		i := slices.IndexFunc(all, func(r repeated) bool { return r.who == arg.who && r.name == arg.name })
		if i < 0 {
			i, all = len(all), append(all, repeated{who: arg.who, name: arg.name})
		}
		all[i].texts = append(all[i].texts, arg.text)
	}
	return all
}

// argumentsOf returns the arguments that apply to a kernel. Its own replace those for all.
func argumentsOf(id identity, args []argument) []argument {
	isOwn := func(arg argument) bool { return arg.who != "" && id.isNamed(arg.who) }
	return slices.DeleteFunc(slices.Clone(args), func(arg argument) bool {
		replaces := func(other argument) bool { return other.name == arg.name && isOwn(other) }
		return !isOwn(arg) && (arg.who != "" || slices.ContainsFunc(args, replaces))
	})
}
