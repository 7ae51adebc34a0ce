package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cudakit/internal/kernels"
)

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

// addParamFlags gives cmd a flag for each parameter.
func addParamFlags(cmd *cobra.Command, params []kernels.Param, sweeps bool) {
	cmd.Flags().SortFlags = false
	for _, param := range params {
		value := &paramFlag{Param: param, sweeps: sweeps && param.Sweeps(), text: param.Default}
		help := param.Help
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
	}
}

// givenParams returns the parameters that the command line sets.
func givenParams(cmd *cobra.Command) kernels.Values {
	values := kernels.Values{}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if param, isParam := flag.Value.(*paramFlag); isParam {
			values[flag.Name] = param.text
		}
	})
	return values
}
