// Package sanitizer knows how to call compute-sanitizer, and reads its reports.
package sanitizer

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cudakit/internal/base/failure"
)

// Tools are those that `check --sanitize` runs.
func Tools() []string { return []string{"memcheck", "racecheck", "initcheck"} }

// Arguments go before the program's command line.
func Arguments(tool, logPath string) []string {
	// The log's name is a pattern, in which % is special.
	args := []string{"--tool", tool, "--log-file", strings.ReplaceAll(logPath, "%", "%%"), "--show-backtrace", "device", "--strip-paths", "no", "--print-limit", "20"}
	if tool == "memcheck" {
		// Without padding, a stray access may land in the next buffer and pass.
		args = append(args, "--padding", "65536", "--report-api-errors", "no")
	}
	return args
}

// Finding is one kind of error at one place, however many threads met it.
type Finding struct {
	Tool, What string
	// Places are "file:line", or a function's name where the code has no lines. A race has two.
	Places  []string
	Warning bool
}

func (f Finding) String() string {
	return fmt.Sprintf("%s: %s at %s", f.Tool, f.What, strings.Join(f.Places, " and "))
}

var (
	place   = regexp.MustCompile(`\bat (.*?)\+0x[0-9a-f]+(?: in (.*?:\d+))?(?: \[\d+ hazards?\])?$`)
	summary = regexp.MustCompile(`SUMMARY: (\d+)`)
)

// ErrSilent means that the log holds neither a report nor a summary.
var ErrSilent = errors.New("it reported nothing")

// Read returns the first few distinct findings of a log. It fails unless the tool ran to its end, so
// that silence is never taken for a pass.
func Read(tool string, log io.Reader) (findings []Finding, err error) {
	const most = 3
	text, err := io.ReadAll(log)
	if err != nil {
		return nil, err
	}
	var unplaced string
	clean := strings.NewReplacer("========= COMPUTE-SANITIZER\n", "", "========= ", "").Replace(string(text))
	for report := range strings.SplitSeq(clean, "\n\n") {
		f := readReport(tool, report)
		if f.Places == nil && unplaced == "" && !summary.MatchString(f.What) && !strings.HasPrefix(f.What, "program hit") {
			unplaced = f.What
		}
		if f.Places != nil && len(findings) < most && !slices.ContainsFunc(findings, func(other Finding) bool { return other.String() == f.String() }) {
			findings = append(findings, f)
		}
	}
	if total := summary.FindStringSubmatch(clean); findings == nil && (total == nil || total[1] != "0") {
		reason := ErrSilent
		if unplaced != "" || total != nil {
			reason = errors.New(cmp.Or(unplaced, "it counted errors but showed none"))
		}
		return nil, failure.Machine.Errorf("compute-sanitizer's %s did not finish its work (%w); check that it supports this GPU and driver", tool, reason)
	}
	return findings, nil
}

func readReport(tool, report string) Finding {
	lines := strings.Split(strings.TrimSpace(report), "\n")
	f := Finding{Tool: tool, Warning: strings.HasPrefix(lines[0], "Warning:")}
	f.What = strings.TrimPrefix(strings.TrimPrefix(lines[0], "Warning: "), "Error: ")
	if strings.HasPrefix(f.What, "Race reported") {
		f.What = "a race on shared memory between the accesses"
	} else if f.What != "" {
		f.What = strings.ToLower(f.What[:1]) + f.What[1:]
	}
	for _, line := range lines {
		if match := place.FindStringSubmatch(line); match != nil && len(f.Places) < 2 {
			f.Places = append(f.Places, cmp.Or(shortened(match[2]), match[1]))
		}
	}
	return f
}

// shortened writes a path within the working folder as the user would.
func shortened(path string) string {
	folder, _ := os.Getwd()
	return strings.TrimPrefix(path, folder+string(filepath.Separator))
}
