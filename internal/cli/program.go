package cli

import (
	"os"

	"cudakit/internal/result/report"
	"cudakit/internal/toolkit/inject"
)

// program gives a user's command line our streams. Its output goes to standard error if ours is for
// another program or a file.
func (a *app) program(args []string) inject.Program {
	p := inject.Program{Args: args, Stdin: os.Stdin, Stdout: a.stdout, Stderr: a.stderr}
	if a.format != report.Table {
		p.Stdout = a.stderr
	}
	return p
}
