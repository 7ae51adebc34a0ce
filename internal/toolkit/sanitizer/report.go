package sanitizer

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cudakit/internal/base/failure"
)

// Report is all that one tool said of one launch.
type Report struct {
	Findings []Finding
	// Unchecked are the reasons for which the tool may have missed an error.
	Unchecked []string
	// Skipped means that the tool does not apply to this code.
	Skipped bool
}

// Finding is one kind of error at one place, however many threads met it.
type Finding struct {
	Tool, What string
	// Places are "file:line", or a function's name where the code has no lines. A race has two.
	Places  []string
	Warning bool
	// Doubt says why the report may be false. It is empty if no such reason is known.
	Doubt string

	// frames are the accesses and their callers.
	frames []frame
}

// IsError reports whether the finding proves the kernel wrong.
func (f Finding) IsError() bool { return !f.Warning && f.Doubt == "" }

func (f Finding) String() string {
	return fmt.Sprintf("%s: %s at %s", f.Tool, f.What, strings.Join(f.Places, " and "))
}

func (f Finding) isSame(other Finding) bool {
	return f.String() == other.String() && f.Warning == other.Warning
}

// frame is a place in a function. line is "file:line", or empty if the code has no lines.
type frame struct{ function, line string }

var (
	prefix      = regexp.MustCompile(`(?m)^========= ?(COMPUTE-SANITIZER$)?`)
	summary     = regexp.MustCompile(`(?m)^\w+ SUMMARY: (\d+).*`)
	severity    = regexp.MustCompile(`(?i)^(warning|error): `)
	frameInLine = regexp.MustCompile(`(?:\bat |(Device Frame: ?))(.*?)\+0x[0-9a-f]+(?: in (.*?:\d+))?(?: \[\d+ hazards?\])?$`)

	// These have no place in the code. The first kind means that a launch went unchecked, though the summary
	// may count no error. The second is no news of a kernel.
	uncheckedMessage = regexp.MustCompile(`didn't track the launch|Results might be incorrect|not supported by the selected tool|sanitizer will be disabled|Sanitizer will be disabled`)
	harmlessMessage  = regexp.MustCompile(`^Program hit|^Host API|^Target application returned|Leakcheck will be disabled|clearing it before`)
	// cutShort is in a summary that counts more than the log shows.
	cutShort = regexp.MustCompile(`errors were (not printed|skipped)`)
)

var errSilent = errors.New("it reported nothing")

// read parses a whole log. Unless that has a finding, it fails if the tool did not run to its end, so
// that silence is never taken for a pass.
func read(tool, log string) (report Report, err error) {
	log = prefix.ReplaceAllString(log, "")
	var complaint string // the first error of the tool's own
	shown := 0
	for message := range strings.SplitSeq(summary.ReplaceAllString(log, ""), "\n\n") {
		message = strings.TrimSpace(message)
		if message == "" {
			continue
		}
		shown++
		f := readFinding(tool, message)
		switch {
		case f.Places != nil:
			if !slices.ContainsFunc(report.Findings, f.isSame) {
				report.Findings = append(report.Findings, f)
			}
		case harmlessMessage.MatchString(message):
		case uncheckedMessage.MatchString(message) || f.Warning:
			if !slices.Contains(report.Unchecked, f.What) {
				report.Unchecked = append(report.Unchecked, f.What)
			}
		default:
			complaint = cmp.Or(complaint, f.What)
		}
	}
	if cutShort.MatchString(log) && !slices.ContainsFunc(report.Findings, Finding.IsError) {
		report.Unchecked = append(report.Unchecked, "it counted more errors than it showed")
	}
	if report.Findings != nil || report.Unchecked != nil {
		return report, nil
	}
	total := summary.FindStringSubmatch(log)
	switch {
	case complaint != "":
		err = errors.New(complaint)
	case total == nil:
		err = errSilent
	case total[1] != "0" && shown == 0:
		err = errors.New("it counted errors but showed none")
	default:
		return report, nil
	}
	return report, failure.Machine.Errorf("compute-sanitizer's %s did not finish its work (%w); check that it supports this GPU and driver", tool, err)
}

// readFinding reads one message. It has no Places if it is not about the code.
func readFinding(tool, message string) Finding {
	lines := strings.Split(message, "\n")
	level := severity.FindString(lines[0])
	f := Finding{Tool: tool, Warning: strings.EqualFold(level, "warning: ")}
	f.What = strings.TrimSuffix(lines[0][len(level):], ".")
	var stacks [][]frame // each access, and then its callers
	for _, line := range lines {
		match := frameInLine.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		if isCaller := match[1] != ""; !isCaller || stacks == nil {
			stacks = append(stacks, nil)
		}
		stacks[len(stacks)-1] = append(stacks[len(stacks)-1], frame{match[2], shortened(match[3])})
	}
	if stacks == nil {
		return f
	}
	f.frames = slices.Concat(stacks...)
	for _, stack := range stacks[:min(len(stacks), 2)] {
		f.Places = append(f.Places, placeOf(stack))
	}
	if strings.HasPrefix(f.What, "Race reported") {
		f.What = "a race on shared memory between the accesses"
	} else if f.What != "" {
		f.What = strings.ToLower(f.What[:1]) + f.What[1:]
	}
	return f
}

// placeOf prefers the user's own line to one in a header of the toolkit, such as that of __syncwarp.
func placeOf(stack []frame) string {
	for _, f := range stack {
		if inHeader := filepath.IsAbs(f.line) && strings.Contains(f.line, "/include/"); f.line != "" && !inHeader {
			return f.line
		}
	}
	return cmp.Or(stack[0].line, stack[0].function)
}

// shortened writes a path within the working folder as the user would.
func shortened(path string) string {
	folder, _ := os.Getwd()
	return strings.TrimPrefix(path, folder+string(filepath.Separator))
}
