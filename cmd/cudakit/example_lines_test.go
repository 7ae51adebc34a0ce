package main

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cudakit/internal/cli"
)

// example is a line of shell that starts with cudakit.
type example struct {
	line string
	runs bool // or is only parsed
}

var (
	fencedBlock = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	// shellToken matches the start of an operator or a comment, or else a word.
	shellToken = regexp.MustCompile(`(\d?[<>]|[|&;#])|(?:"[^"]*"|'[^']*'|[^\s"'|&;<>])+`)
)

func markdownExamples(page string) (examples []example) {
	for _, block := range fencedBlock.FindAllStringSubmatch(page, -1) {
		switch block[1] {
		case "sh":
			examples = append(examples, shellExamples(block[2], "", true)...)
		case "console":
			examples = append(examples, shellExamples(block[2], "$ ", false)...)
		}
	}
	return examples
}

func shellExamples(text, prompt string, run bool) (examples []example) {
	for line := range strings.Lines(strings.ReplaceAll(text, "\\\n", "")) {
		line, typed := strings.CutPrefix(strings.TrimSpace(line), prompt)
		if typed && strings.HasPrefix(strings.TrimPrefix(line, "bin/"), "cudakit ") {
			examples = append(examples, example{line, run && !strings.HasSuffix(line, "# needs a GPU")})
		}
	}
	return examples
}

// args returns what cudakit is given, up to a pipe, a redirection or a comment.
func (e example) args() (args []string) {
	for _, token := range shellToken.FindAllStringSubmatch(e.line, -1)[1:] {
		if token[1] != "" {
			break
		}
		args = append(args, strings.NewReplacer(`"`, "", "'", "").Replace(token[0]))
	}
	return args
}

// parse finds the example's command, and requires that it has the flags. Their values are not judged,
// since a transcript may show the error for a bad one.
func (e example) parse() (*cobra.Command, error) {
	root := cli.Commands()
	cmd, rest, err := root.Find(e.args())
	if err != nil {
		return nil, err
	}
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	if err := cmd.Flags().ParseAll(rest, func(*pflag.Flag, string) error { return nil }); err != nil {
		return nil, err
	}
	if word := cmd.Flags().Arg(0); cmd.HasSubCommands() && word != "" && filepath.Ext(word) == "" {
		return nil, fmt.Errorf("%s has no command %q", cmd.CommandPath(), word)
	}
	return cmd, nil
}

func TestExamplesAreFound(t *testing.T) {
	page := strings.ReplaceAll(`cudakit in prose
~~~sh
make run
cudakit run add \
--n 4
bin/cudakit smoke  # needs a GPU
~~~
~~~text
cudakit run KERNEL
~~~
~~~console
$ cudakit version
cudakit 0.1.0
~~~
`, "~", "`")
	want := []example{{"cudakit run add --n 4", true}, {"bin/cudakit smoke  # needs a GPU", false}, {"cudakit version", false}}
	if got := markdownExamples(page); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestExamplesAreParsed(t *testing.T) {
	for line, valid := range map[string]bool{
		"cudakit run add --n '2^20' 2>log | grep --color ok": true,
		"cudakit --backend cpu list # --remark":              true,
		"cudakit completion bash":                            true,
		"cudakit rnu add":                                    false,
		"cudakit bench no-such-experiment":                   false,
		"cudakit run add --alpha 2":                          false,
	} {
		if _, err := (example{line: line}).parse(); (err == nil) != valid {
			t.Errorf("%s: error %v, want valid=%v", line, err, valid)
		}
	}
}
