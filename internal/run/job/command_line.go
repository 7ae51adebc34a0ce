package job

import (
	"maps"
	"slices"
	"strings"

	"cudakit/internal/frontend"
)

// CommandLine returns the arguments, after the program's name, with which a command such as "bench"
// runs the job. It leaves out the options that the command does not take.
func (j Job) CommandLine(command string) []string {
	line := []string{command}
	switch {
	case j.Source != nil:
		line = append(line, FileArguments(j.Source.Files)...)
	case len(j.Experiments) > 1:
		line = append(line, "all")
	case len(j.Experiments) == 1:
		line = append(line, j.Experiments[0])
	default:
		line = append(line, j.Builtin)
	}
	for _, name := range slices.Sorted(maps.Keys(j.Params)) {
		line = append(line, "--"+name+"="+j.Params[name]) // the one spelling that also suits a switch
	}
	if j.Verify == DefaultVerify(command) {
		j.Verify = ""
	}
	given := j.Given()
	// In order of name, as a record's command is, except that --call and --kernel must keep theirs.
	slices.SortStableFunc(given, func(a, b Option) int {
		return strings.Compare(j.sortKey(a), j.sortKey(b))
	})
	for _, o := range given {
		if !slices.Contains(o.Commands, command) && !slices.Equal(o.Commands, root) {
			continue
		}
		for _, text := range o.Texts() {
			line = append(line, o.Flag())
			if !o.IsSwitch() {
				line = append(line, text)
			}
		}
	}
	return line
}

func (j Job) sortKey(o Option) string {
	if o.Name == "call" && len(j.Source.Kernels) > 0 {
		return "kernel"
	}
	return o.Name
}

// FileArguments spells files so that none is taken for a flag.
func FileArguments(files []string) (args []string) {
	for _, file := range files {
		if strings.HasPrefix(file, "-") {
			file = "./" + file
		}
		args = append(args, file)
	}
	return args
}

// With returns a copy of the job in which a flag has one value. The flag is as a message names it, so
// With("--block", "128") replaces every --block, and With("--arg rows", "7") leaves the other arguments.
func (j Job) With(flag, value string) Job {
	j = j.clone()
	if tried, isTried := frontend.TriedFlag(flag); isTried {
		j.Source.Build = j.Source.Settle(tried, value)
		return j
	}
	o, isOption := j.Option(flag)
	if !isOption { // a built-in's own
		if j.Params == nil {
			j.Params = map[string]string{}
		}
		j.Params[strings.TrimPrefix(flag, "--")] = value
		return j
	}
	_, name, isPair := strings.Cut(flag, " ")
	if !isPair {
		o.Set(value)
		return j
	}
	setsName := func(text string) bool {
		own, _, _ := strings.Cut(text, "=")
		return strings.TrimSpace(own) == name
	}
	// It keeps its place, since a later value may be an expression over it.
	others := slices.DeleteFunc(slices.Clone(o.Texts()), setsName)
	place := slices.IndexFunc(o.Texts(), setsName)
	if place < 0 {
		place = len(others)
	}
	o.Set(slices.Insert(others, place, name+"="+value)...)
	return j
}

// clone returns a copy whose options can be Set without changing j.
func (j Job) clone() Job {
	if j.Source != nil {
		j.Source = new(*j.Source)
	}
	j.Params = maps.Clone(j.Params)
	return j
}
