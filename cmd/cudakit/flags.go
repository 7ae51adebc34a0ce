package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cudakit/internal/kernels"
)

// parsedFlag is a flag read by one of our parsers. It keeps the text as typed, for the record.
type parsedFlag[T any] struct {
	target     *T
	text, kind string
	parse      func(string) (T, error)
}

// parsed returns a flag that stores into target. An empty default leaves target at its zero value.
func parsed[T any](target *T, initial, kind string, parse func(string) (T, error)) pflag.Value {
	*target = *new(T)
	if value, err := parse(initial); initial != "" && err == nil {
		*target = value
	}
	return &parsedFlag[T]{target, initial, kind, parse}
}

func (f *parsedFlag[T]) String() string { return f.text }
func (f *parsedFlag[T]) Type() string   { return f.kind }

func (f *parsedFlag[T]) Set(text string) (err error) {
	f.text = text
	*f.target, err = f.parse(text)
	return err
}

// asBadValue rewords pflag's error for a value that was refused, or returns nil.
func asBadValue(err error) error {
	var invalid *pflag.InvalidValueError
	if !errors.As(err, &invalid) {
		return nil
	}
	if invalid.GetFlag().Value.Type() == "bool" {
		return fmt.Errorf("--%s is a switch; give it with no value", invalid.GetFlag().Name)
	}
	return fmt.Errorf("--%s: %w", invalid.GetFlag().Name, invalid.Unwrap())
}

// oneOf returns a parser for a fixed set of words, in any case.
func oneOf[T ~string](choices ...T) func(string) (T, error) {
	return func(text string) (T, error) {
		if choice := T(strings.ToLower(strings.TrimSpace(text))); slices.Contains(choices, choice) {
			return choice, nil
		}
		return "", fmt.Errorf("there is no %q; choose one of %s", text, strings.ReplaceAll(strings.Trim(fmt.Sprint(choices), "[]"), " ", ", "))
	}
}

// within returns a parser that also refuses values outside a range, which the text describes.
func within[T ~int64 | ~float64](parse func(string) (T, error), least, most T, allowed string) func(string) (T, error) {
	return func(text string) (T, error) {
		value, err := parse(text)
		if err == nil && (value < least || value > most) {
			err = fmt.Errorf("%s is out of range; give %s", text, allowed)
		}
		return value, err
	}
}

func completeWith(cmd *cobra.Command, flag string, choices ...string) {
	// This fails only for a flag that does not exist, which the completion test would show.
	_ = cmd.RegisterFlagCompletionFunc(flag, func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		var earlier string // a shell replaces the whole word, so each offer repeats the sweep so far
		if param, isParam := cmd.Flag(flag).Value.(*paramFlag); isParam && param.sweeps {
			earlier = typed[:strings.LastIndexByte(typed, ',')+1]
		}
		var offers []string
		for _, choice := range choices {
			if !slices.Contains(strings.Split(earlier, ","), choice) {
				offers = append(offers, earlier+choice)
			}
		}
		return offers, cobra.ShellCompDirectiveNoFileComp
	})
}

// completeNoFiles keeps the shell from offering files for the flags below cmd that take none. One
// that already has its choices keeps them.
func completeNoFiles(cmd *cobra.Command) {
	plain := []string{"architecture", "bytes", "count", "dims", "duration", "expression", "name", "number", "seed", "share"}
	visit := func(flag *pflag.Flag) {
		if kind, _ := pflag.UnquoteUsage(flag); slices.Contains(plain, kind) || flag.Name == "device" {
			completeWith(cmd, flag.Name)
		}
	}
	cmd.Flags().VisitAll(visit)
	cmd.PersistentFlags().VisitAll(visit)
	for _, child := range cmd.Commands() {
		completeNoFiles(child)
	}
}

// paramFlag is a kernel's or an experiment's parameter. Its text is read when the case is planned.
type paramFlag struct {
	kernels.Param
	sweeps bool
	text   string
	given  bool
}

func (f *paramFlag) String() string { return f.text }
func (f *paramFlag) Type() string   { return string(f.Kind) }

// Set makes a sweep of a flag that is given twice, where sweeps are allowed.
func (f *paramFlag) Set(text string) error {
	if f.given && f.sweeps {
		text = f.text + ", " + text
	}
	f.text, f.given = text, true
	return nil
}

// addParamFlags gives cmd a flag for each parameter, and returns a function that reads those given.
func addParamFlags(cmd *cobra.Command, params []kernels.Param, sweeps bool) func() kernels.Values {
	var all []*paramFlag
	cmd.Flags().SortFlags = false
	for _, param := range params {
		value, help := &paramFlag{Param: param, sweeps: sweeps && param.Sweeps(), text: param.Default}, param.Help
		if len(param.Choices) > 0 {
			help += ": " + strings.Join(param.Choices, ", ")
		}
		var shorthand string
		if len(param.Name) == 1 {
			shorthand = param.Name // cobra's completion looks a one-letter flag up as a shorthand
		}
		flag := cmd.Flags().VarPF(value, param.Name, shorthand, help)
		if param.Kind == kernels.Switch {
			flag.NoOptDefVal = "true"
		}
		if param.Kind != kernels.File {
			completeWith(cmd, param.Name, param.Choices...)
		}
		all = append(all, value)
	}
	return func() kernels.Values {
		values := kernels.Values{}
		for _, flag := range all {
			if flag.given {
				values[flag.Name] = flag.text
			}
		}
		return values
	}
}

// givenFlags returns the flags that were set, as arguments, without those that skip names.
func givenFlags(cmd *cobra.Command, skip ...string) (args []string) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, isList := flag.Value.(pflag.SliceValue); isList {
			values = list.GetSlice()
		}
		for _, value := range values {
			switch {
			case slices.Contains(skip, flag.Name):
			case flag.NoOptDefVal == "":
				args = append(args, "--"+flag.Name, value)
			case value == flag.NoOptDefVal:
				args = append(args, "--"+flag.Name)
			default:
				args = append(args, "--"+flag.Name+"="+value)
			}
		}
	})
	return args
}

// commandLine returns the command as a record keeps it: its name, its arguments, then its flags.
func commandLine(cmd *cobra.Command, skip ...string) []string {
	line := strings.Fields(cmd.CommandPath())[1:]
	for _, arg := range cmd.Flags().Args() {
		if strings.HasPrefix(arg, "-") {
			arg = "./" + arg // a file that followed "--"
		}
		line = append(line, arg)
	}
	return append(line, givenFlags(cmd, skip...)...)
}
