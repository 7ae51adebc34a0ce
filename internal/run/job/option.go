package job

import (
	"slices"
	"strings"
)

// Option is a flag of the commands that run a job, and a key of a suite file. Job.List declares them.
type Option struct {
	Name, Short string
	// Value points to the job's field: a *string, a *bool, or a *[]string for a flag that may be repeated.
	Value any
	// Kind is what help calls the value, such as "duration". A switch has none.
	Kind     string
	Group    Group
	Commands []string
	Help     string
	// Default is only for help to show, and Choices for a shell to offer. The runner reads the value.
	Default string
	Choices []string

	// Builtins means that it applies to a built-in as well as to the user's files.
	Builtins bool
	// MayBeEmpty lets an empty value stand for none, as from an unset variable in a script.
	MayBeEmpty bool

	// NoKey keeps it out of suite files. Number lets a TOML number stand for its text, and Table
	// lets a TOML table stand for its NAME=VALUE pairs.
	NoKey, Number, Table bool

	// PerFile means that a value may start with the file that it is for, as in new.cu=512.
	PerFile bool
	// Paths is nil unless a value can hold a path.
	Paths pathRule
}

// Pair is the Kind of an option whose values set one name each.
const Pair = "NAME=VALUE"

// Group is a heading in a command's help.
type Group string

// The groups, in the order in which help shows them.
const (
	WhatToRun Group = "What to run"
	Compiling Group = "Compiling"
	Checking  Group = "Checking"
	Timing    Group = "Timing"
	Output    Group = "Output"
	Device    Group = "Device"
)

// Texts returns the values as they were typed. A switch that is on has "true".
func (o Option) Texts() []string {
	switch value := o.Value.(type) {
	case *[]string:
		return *value
	case *string:
		if *value != "" {
			return []string{*value}
		}
	case *bool:
		if *value {
			return []string{"true"}
		}
	}
	return nil
}

// Set replaces the values. It is the reverse of Texts.
func (o Option) Set(texts ...string) {
	switch value := o.Value.(type) {
	case *[]string:
		*value = texts
	case *string:
		*value = strings.Join(texts, "")
	case *bool:
		*value = slices.Contains(texts, "true")
	}
}

// IsSwitch reports whether the flag takes no value.
func (o Option) IsSwitch() bool {
	_, isSwitch := o.Value.(*bool)
	return isSwitch
}

// Repeats reports whether the flag may be given several times.
func (o Option) Repeats() bool {
	_, repeats := o.Value.(*[]string)
	return repeats
}

// Flag is how people write it: --block, or -D.
func (o Option) Flag() string {
	if o.Short != "" && o.Short != o.Name {
		return "-" + o.Short
	}
	return "--" + o.Name
}

// Option returns the option that a flag belongs to. The flag is as a message names it, such as
// "--block", "--arg rows" or "-D TILE".
func (j *Job) Option(flag string) (Option, bool) {
	flag, _, _ = strings.Cut(flag, " ")
	for _, o := range j.List() {
		if flag == o.Flag() || flag == "--"+o.Name {
			return o, true
		}
	}
	return Option{}, false
}

// Given returns the options that have a value, in an order that gives the same job when it is read back.
func (j *Job) Given() []Option {
	given := slices.DeleteFunc(j.List(), func(o Option) bool { return len(o.Texts()) == 0 })
	call := slices.IndexFunc(given, func(o Option) bool { return o.Name == "call" })
	if call > 0 && j.Source.CallsFirst {
		given[0], given[call] = given[call], given[0] // --kernel is declared first
	}
	return given
}
