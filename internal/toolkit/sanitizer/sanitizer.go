// Package sanitizer runs a program under compute-sanitizer, reads its reports, and knows which of them
// may be false.
package sanitizer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cudakit/internal/base/failure"
	"cudakit/internal/base/tool"
)

const (
	memcheck  = "memcheck"
	racecheck = "racecheck"
	initcheck = "initcheck"
	synccheck = "synccheck"
)

// Tools are those that `check --sanitize` runs.
func Tools() []string { return []string{memcheck, racecheck, initcheck, synccheck} }

// Program is an installed compute-sanitizer.
type Program struct {
	path    string
	help    string // which lists the options that it has
	version version
}

// version is a year and a release, such as 2025.3.
type version [2]int

func (v version) String() string { return fmt.Sprintf("%d.%d", v[0], v[1]) }

var versionLine = regexp.MustCompile(`(?m)^Version (\d+)\.(\d+)`)

// Open asks a compute-sanitizer for its version and its options.
func Open(ctx context.Context, path string) (*Program, error) {
	output, err := tool.Command{Path: path, Args: []string{"--help"}}.Run(ctx)
	if ctx.Err() != nil {
		return nil, err
	}
	if err != nil {
		return nil, failure.Machine.Errorf("%s does not run (%w); install it again", path, err)
	}
	return fromHelp(path, output.Log()), nil
}

func fromHelp(path, help string) *Program {
	p := &Program{path: path, help: help}
	if match := versionLine.FindStringSubmatch(help); match != nil {
		p.version[0], _ = strconv.Atoi(match[1])
		p.version[1], _ = strconv.Atoi(match[2])
	}
	return p
}

// ifKnown returns an option and its value, or nothing if this version lacks the option.
func (p *Program) ifKnown(option, value string) []string {
	if !strings.Contains(p.help, "  "+option+" ") {
		return nil
	}
	return []string{option, value}
}

// command goes before the checked program's own command line.
func (p *Program) command(tool, logPath string) []string {
	logPattern := strings.ReplaceAll(logPath, "%", "%%")
	args := []string{p.path, "--tool", tool, "--log-file", logPattern, "--show-backtrace", "device", "--target-processes", "all"}
	args = append(args, p.ifKnown("--strip-paths", "no")...)
	// racecheck reports each pair of instructions once, errors and warnings in any order. The others report
	// each thread, which can be millions of times.
	if tool == racecheck {
		return append(args, "--print-limit", "0")
	}
	args = append(args, "--print-limit", "100")
	switch tool {
	case memcheck:
		// Without padding, a stray access may land in the next buffer and pass. The search for races with
		// cudaMallocAsync has false reports.
		args = append(args, "--padding", "65536", "--report-api-errors", "no")
		args = append(args, p.ifKnown("--track-stream-ordered-races", "no")...)
	case initcheck:
		// A copy of a struct with padding, as Thrust makes, would count as a read of unset memory.
		args = append(args, p.ifKnown("--check-api-memory-access", "no")...)
		args = append(args, p.ifKnown("--initcheck-address-space", "all")...)
	}
	return args
}

// Launcher starts the checked program, with these words before its own command line.
type Launcher func(command []string) error

// Check runs one tool. The error says that the tool did not work, or that the launch timed out.
func (p *Program) Check(tool string, code Code, launch Launcher) (Report, error) {
	if tool == initcheck && code.InChild { // it would take every input for unset
		return Report{Skipped: true}, nil
	}
	report, err := p.runWithRetry(tool, launch, nil)
	if err != nil || len(report.Findings) == 0 {
		return report, err
	}
	misleading, reason := p.misleadingKernels(tool, code)
	for i, f := range report.Findings {
		report.Findings[i].Doubt = p.doubt(f, code, reason)
	}
	if tool == initcheck || len(misleading) == 0 || len(misleading) == len(code.Kernels) {
		return report, nil
	}
	// A report of a race names only the inlined function, and not its kernel. So look again without the
	// kernels that mislead the tool: what it finds then is in the others.
	var exclusions []string
	for _, symbol := range misleading {
		exclusions = append(exclusions, "--kernel-name-exclude", "kne="+symbol)
	}
	others, err := p.runWithRetry(tool, launch, exclusions)
	for _, f := range others.Findings {
		f.Doubt = p.doubt(f, code, "")
		report.Findings = append(slices.DeleteFunc(report.Findings, f.isSame), f)
	}
	return report, err
}

// runWithRetry tries once more if the tool ends without a word, as it has done on a busy machine. A run
// that reported anything stands, so no error is lost to a second try.
func (p *Program) runWithRetry(tool string, launch Launcher, options []string) (Report, error) {
	report, err := p.run(tool, launch, options)
	if errors.Is(err, errSilent) {
		return p.run(tool, launch, options)
	}
	return report, err
}

func (p *Program) run(tool string, launch Launcher, options []string) (Report, error) {
	log, err := os.CreateTemp("", "cudakit-sanitizer-")
	if err != nil {
		return Report{}, err
	}
	log.Close()
	defer os.Remove(log.Name())
	launchErr := launch(append(p.command(tool, log.Name()), options...))
	if kind := failure.KindOf(launchErr); kind == failure.Interrupted || kind == failure.Timeout {
		return Report{}, launchErr
	}
	text, err := os.ReadFile(log.Name())
	if err != nil {
		return Report{}, err
	}
	report, err := read(tool, string(text))
	switch {
	case launchErr == nil || len(report.Findings) > 0: // the tool ends a launch in which it finds an error
		return report, err
	case err != nil:
		return report, fmt.Errorf("%w\n%s", err, launchErr.Error()) // often the only clue
	}
	cause, _ := failure.Split(launchErr)
	report.Unchecked = append(report.Unchecked, "the launch failed under it, with no report: "+cause)
	return report, nil
}
