package nvcc

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"cudakit/internal/base/tool"
)

// commands are what nvcc would run for some arguments, as its --dryrun prints them. They show the effect
// of all that nvcc reads: its flags, option files, nvcc.profile and environment variables.
type commands struct {
	env    []string // "NAME=VALUE", which nvcc sets for them
	lines  []string // for a shell; none if nvcc refused the arguments
	digest string
}

var (
	assignment = regexp.MustCompile(`^\w+=`)
	// threadOutput is how nvcc --threads collects a command's output, in files with random names.
	threadOutput = regexp.MustCompile(` > \S+_stdout 2>\S+_stderr$`)
	shellWord    = regexp.MustCompile(`(?:"(?:\\.|[^"\\])*"|[^\s"])+`)
)

// runStep runs nvcc, and meanwhile records under a name which commands that takes.
func (b *builder) runStep(ctx context.Context, name string, args []string) (output tool.Output, err error) {
	var both errgroup.Group
	both.Go(func() (err error) {
		output, err = b.run(ctx, b.nvcc, args)
		return err
	})
	both.Go(func() error {
		_, err := b.dryRun(ctx, name, args)
		return err
	})
	err = both.Wait()
	return output, err
}

// dryRun asks nvcc for its commands, and records their digest under a name.
func (b *builder) dryRun(ctx context.Context, name string, args []string) (commands, error) {
	args = append(slices.Clone(args), "--dryrun")
	if !slices.Contains(args, "--keep") { // temporary files would have new names each time
		args = append(args, "--keep", "--keep-dir", b.path())
	}
	output, err := b.run(ctx, b.nvcc, args)
	if err != nil {
		return commands{}, err
	}
	var c commands
	for line := range strings.SplitSeq(output.Stderr, "\n") {
		text, isStep := strings.CutPrefix(line, "#$ ")
		switch {
		case !isStep || output.Failed:
		case assignment.MatchString(text):
			c.env = append(c.env, text)
		default:
			c.lines = append(c.lines, threadOutput.ReplaceAllString(text, ""))
		}
	}
	c.digest = b.digestOf(c)
	b.digests.set(name, c.digest)
	return c, nil
}

// digestOf covers the commands' text, the programs that they start and the files that they name.
func (b *builder) digestOf(c commands) string {
	getenv := func(name string) string { return b.getenv(name, c.env...) }
	var files inputs
	files.add(b.nvcc, filepath.Join(getenv("NVVMIR_LIBRARY_DIR"), "libdevice.10.bc")) // cicc reads it unasked
	var text []string
	for _, line := range slices.Sorted(slices.Values(c.lines)) { // --threads may reorder them
		line = os.Expand(line, getenv)
		words := shellWords(line)
		if len(words) > 0 {
			files.add(programIn(getenv("PATH"), words[0]))
			text = append(text, line, b.addNamedFiles(words[1:], &files))
		}
	}
	return hashTexts(b.portable(strings.Join(text, "\n")), files)
}

// addNamedFiles adds each file that arguments may name, as in "@flags.txt" or "-optf=flags.txt". Our own
// @files hold the workspace's path, so it returns their text instead.
func (b *builder) addNamedFiles(args []string, files *inputs) (ownText string) {
	for i, arg := range args {
		if strings.HasPrefix(arg, "-D") || i > 0 && args[i-1] == "-D" { // a macro may name a log that keeps growing
			continue
		}
		for _, part := range strings.FieldsFunc(arg, func(r rune) bool { return r == ',' || r == '=' }) {
			path, holdsArguments := strings.CutPrefix(part, "@")
			var contents []byte
			if holdsArguments {
				contents, _ = readRegular(path) // the host compiler reports one that is missing
			}
			if b.holds(path) {
				ownText += string(contents)
			} else if isRegular(path) && !slices.Contains(files.Paths, path) {
				files.add(path)
				ownText += b.addNamedFiles(shellWords(string(contents)), files)
			}
		}
	}
	return ownText
}

// shellWords splits a command, and drops its quotes.
func shellWords(line string) []string {
	words := shellWord.FindAllString(line, -1)
	for i, word := range words {
		words[i] = strings.ReplaceAll(word, `"`, "")
	}
	return words
}

// programIn finds a program as a shell with that PATH would.
func programIn(path, name string) string {
	if strings.Contains(name, "/") {
		return name
	}
	for _, folder := range filepath.SplitList(path) {
		if program := filepath.Join(folder, name); isRegular(program) {
			return program
		}
	}
	return name
}

// runLine runs one of the commands as nvcc would.
func (b *builder) runLine(ctx context.Context, c commands, line string) (tool.Output, error) {
	return b.run(ctx, "/bin/sh", []string{"-c", line}, c.env...)
}
