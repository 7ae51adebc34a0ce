package cli

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/spf13/cobra"

	"cudakit/internal/base/atomicfile"
	"cudakit/internal/base/npy"
	"cudakit/internal/result/report"
	"cudakit/internal/run/runner"
)

// arrayOutputs say what to do with the output of `run`.
type arrayOutputs struct {
	out   []string
	print bool
	files []*atomicfile.File
}

func addArrayFlags(cmd *cobra.Command) *arrayOutputs {
	o := &arrayOutputs{}
	cmd.PersistentFlags().StringArrayVar(&o.out, "out", nil, "save the output to a .npy, .bin or .csv `file`; NAME=FILE saves that buffer")
	cmd.PersistentFlags().BoolVar(&o.print, "print", false, "show the output, elided when large")
	return o
}

func (a *app) createArrayFiles(o *arrayOutputs, request *runner.Request) error {
	request.Preview = o.print
	for _, target := range o.out {
		export := runner.Export{Path: target}
		if match := regexp.MustCompile(`^([A-Za-z_][\w.]*)=(.+)$`).FindStringSubmatch(target); match != nil {
			export.Buffer, export.Path = match[1], match[2]
		}
		if err := npy.CheckOutputPath(export.Path); err != nil {
			return fmt.Errorf("--out: %w", err)
		}
		file, err := a.files.create("out", export.Path)
		if err != nil {
			return err
		}
		export.File = file.OS()
		o.files = append(o.files, file)
		request.Exports = append(request.Exports, export)
	}
	return nil
}

// finishArrays lets out the output of a case that has passed.
func (a *app) finishArrays(o *arrayOutputs, outcome runner.Outcome) error {
	if len(o.files) > 0 && !outcome.Exported {
		return errors.New("the case was skipped on this backend, so --out has nothing to save; choose another --variant")
	}
	for _, file := range o.files {
		if err := file.Commit(); err != nil {
			return err
		}
	}
	if outcome.Preview == "" {
		return nil
	}
	out := a.stdout
	if a.format != report.Table {
		out = a.stderr // standard output must stay readable as that format
	}
	_, err := fmt.Fprintln(out, outcome.Preview)
	return err
}
