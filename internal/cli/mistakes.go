package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cudakit/bench"
	"cudakit/internal/base/quantity"
	"cudakit/internal/frontend"
	"cudakit/internal/result/report"
)

// unknownName is the error for a word that should have been one of cmd's subcommands.
func unknownName(cmd *cobra.Command, what, name, otherwise string) error {
	if slices.ContainsFunc(bench.All(), func(e *bench.Experiment) bool { return e.Name == name }) {
		return fmt.Errorf("%s is an experiment; use `cudakit bench %[1]s`", name)
	}
	if !cmd.HasParent() && looksLikeFile(name) {
		return fmt.Errorf("%s is no command; put one before the file, as in `cudakit check %[1]s`", name)
	}
	var names []string
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			names = append(names, child.Name())
		}
	}
	if similar := quantity.Nearest(name, names); len(similar) > 0 {
		return fmt.Errorf("there is no %s %q; did you mean %s?", what, name, quantity.Alternatives(similar))
	}
	return fmt.Errorf("there is no %s %q; %s", what, name, otherwise)
}

// unknownSubcommand is the error for the first of words, if cmd would take it for a subcommand.
func unknownSubcommand(cmd *cobra.Command, words []string) error {
	if !cmd.HasSubCommands() || len(words) == 0 || looksLikeFile(words[0]) && cmd.HasParent() {
		return nil
	}
	return unknownName(cmd, "command or kernel", words[0], seeHelp(cmd))
}

// mistakenFile is the error for an argument that was meant for a flag or for another command, or nil.
func mistakenFile(cmd *cobra.Command, args []string) error {
	for i, arg := range args {
		file, name, isNamed := strings.Cut(arg, ":")
		name = strings.TrimPrefix(name, ":") // as pytest writes it
		switch extension := strings.ToLower(filepath.Ext(arg)); {
		case exists(arg) && otherFiles[extension] != "":
			return fmt.Errorf("%s is no source file; %s", arg, strings.ReplaceAll(otherFiles[extension], "FILE", arg))
		case exists(arg):
		case isNamed && name != "" && exists(file):
			return fmt.Errorf("there is no file %s; write %s %s", arg, file, namingFlags(cmd, file, name))
		case strings.Contains(arg, "=") && cmd.Flag("arg") != nil:
			return fmt.Errorf("there is no file %s; to set a parameter, write --arg %[1]s", arg)
		case i > 0 && arg == "x":
			return errors.New("there is no file x; quote a value that has spaces, as in --arg 'a=random:64 x 100'")
		case i > 0 && !looksLikeFile(arg):
			return fmt.Errorf("there is no file %s; to choose what runs, write %s", arg, namingFlags(cmd, args[0], arg))
		}
	}
	return nil
}

// otherFiles has the remedy for each kind of file that people give in place of a source.
var otherFiles = map[string]string{
	".toml":    "run a suite with `cudakit test --file FILE`",
	".capture": "run a capture with `cudakit bench --replay FILE`",
	".yml":     "name the solution's .py file, and the problem's with --reference",
	".ipynb":   "save its code as a .py or .cu file",
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// namingFlags says how to choose a kernel or a function of a file.
func namingFlags(cmd *cobra.Command, file, name string) string {
	switch {
	case cmd.Flag("call") == nil:
		return "--kernel " + name
	case frontend.IsPython(file):
		return "--call " + name
	}
	return fmt.Sprintf("--kernel %s, or --call %[1]s for a host function", name)
}

func seeHelp(cmd *cobra.Command) string { return fmt.Sprintf("see `%s --help`", cmd.CommandPath()) }

// refuseUnknownTopics corrects cobra's own commands, which answer any mistake with help and exit code 0.
func (a *app) refuseUnknownTopics(root *cobra.Command) {
	help := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		a.helpErr = unknownSubcommand(cmd, cmd.Flags().Args())
		if a.helpErr == nil {
			help(cmd, args)
		}
	})
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	subcommand(root, "help").Args = func(_ *cobra.Command, args []string) error {
		cmd, rest, err := root.Find(args)
		return cmp.Or(err, unknownSubcommand(cmd, rest))
	}
	completion := subcommand(root, "completion")
	completion.Args = cobra.ArbitraryArgs
	completion.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		return unknownName(cmd, "shell", args[0], seeHelp(cmd))
	}
}

func flagError(cmd *cobra.Command, err error) error {
	// A mistyped subcommand makes its flags unknown too, and is the real cause.
	if cause := cmp.Or(unknownSubcommand(cmd, cmd.Flags().Args()), asBadValue(err), asMistakenFlag(cmd, err)); cause != nil {
		return cause
	}
	return fmt.Errorf("%w; %s", err, seeHelp(cmd))
}

// asMistakenFlag rewords pflag's error for an unknown flag whose meaning can be guessed, or returns nil.
func asMistakenFlag(cmd *cobra.Command, err error) error {
	unknown, isUnknown := errors.AsType[*pflag.NotExistError](err)
	if !isUnknown {
		return nil
	}
	name, dashes := unknown.GetSpecifiedName(), "--"
	if letters, _, _ := strings.Cut(unknown.GetSpecifiedShortnames(), "="); letters != "" {
		name, dashes = letters, "-"
	}
	if name == "from" && cmd.HasParent() && cmd.Parent().Flags().Lookup(name) != nil {
		return fmt.Errorf("--from takes its cases from the record; leave out %s", cmd.Name())
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			names = append(names, flag.Name)
		}
	})
	similar := quantity.Nearest(name, names)
	if len(similar) == 0 || name == "cols" { // a flag of the built-ins, and no slip for --call
		return asMisplacedFlag(cmd, dashes, name)
	}
	for i := range similar {
		similar[i] = "--" + similar[i]
	}
	return fmt.Errorf("there is no flag %s%s; did you mean %s?", dashes, name, quantity.Alternatives(similar))
}

// asMisplacedFlag is for another command's flag, and for what may be the value of one: a format, a flag of
// nvcc's or a parameter.
func asMisplacedFlag(cmd *cobra.Command, dashes, name string) error {
	var remedy string
	var owners []string
	for _, other := range cmd.Root().Commands() {
		if flag := other.Flag(name); flag != nil && !flag.Hidden {
			owners = append(owners, other.Name())
		}
	}
	switch files := cmd.Flags().Args(); {
	case slices.Contains(report.Formats(), report.Format(name)):
		remedy = "write --format " + name
	case len(files) == 0 || !looksLikeFile(files[0]):
		return nil
	case len(owners) > 0:
		remedy = "leave it out, or use " + quantity.Alternatives(owners) + " in place of " + cmd.Name()
	case (dashes == "-" || name == "use_fast_math") && !frontend.IsPython(files[0]) && cmd.Flag("nvcc-flag") != nil:
		remedy = seeHelp(cmd) + ", or pass it to nvcc with --nvcc-flag=" + dashes + name
	case dashes == "--" && cmd.Flag("arg") != nil:
		remedy = seeHelp(cmd) + ", or set a parameter with --arg " + name + "=VALUE"
	default:
		return nil
	}
	return fmt.Errorf("there is no flag %s%s; %s", dashes, name, remedy)
}
