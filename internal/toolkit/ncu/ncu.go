// Package ncu runs a program under Nsight Compute, and reads what it counted in each launch and at each
// instruction.
package ncu

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"cudakit/internal/base/tool"
	"cudakit/internal/toolkit/nvcc"
)

const (
	// MaxLaunches bounds the profiler's time, which is a few tenths of a second for each launch.
	MaxLaunches = 16
	// reportLimit is how long ncu may take to write its report, and to read it again.
	reportLimit = 2 * time.Minute
)

// Options describe the launches to profile.
type Options struct {
	Major    int  // of the GPU's compute capability
	Hot      bool // leave the caches as they are, instead of flushing them before each pass
	Launches int  // how many the program makes, or 0 if that is not known
}

// Wrapper is what a program must be started with, to run under ncu.
type Wrapper struct {
	Command []string // goes before the program's own command line
	Output  io.Writer
	Linger  time.Duration // how long ncu may go on after the program, to write its report
}

// unavailable is trouble that any other program would meet too.
type unavailable struct{ error }

// Unavailable reports whether err means that it is no use to start ncu again.
func Unavailable(err error) bool { return errors.As(err, new(unavailable)) }

// printing makes ncu's output the same everywhere, whatever the user's configuration.
var printing = []string{"--config-file", "off", "--csv", "--print-units", "base", "--print-kernel-base", "mangled"}

func collectArguments(o Options) []string {
	metrics := slices.Clone(Metrics)
	for i, name := range metrics {
		if o.Major >= 12 {
			metrics[i] = cmp.Or(renamed[name], name)
		}
	}
	flush := "all"
	if o.Hot {
		flush = "none"
	}
	args := []string{
		"--clock-control", "none", "--cache-control", flush, "--profile-from-start", "off", "--target-processes", "application-only",
		"--apply-rules", "no", "--disable-extra-suffixes", "--launch-count", fmt.Sprint(MaxLaunches),
		"--metrics", strings.Join(metrics, ","), "--section", "SourceCounters", // which has the counts of each instruction
	}
	if o.Launches > MaxLaunches {
		args = append(args, "--kernel-id", ":::1") // the first launch of each kernel
	}
	return slices.Concat(args, printing, []string{"--page", "raw"})
}

func find() (string, error) {
	chosen := os.Getenv("CUDAKIT_NCU")
	if chosen == "" {
		return nvcc.FindTool("ncu")
	}
	path, err := exec.LookPath(chosen)
	if err != nil {
		return "", fmt.Errorf("CUDAKIT_NCU is %q, which is not a program; point it at Nsight Compute's ncu, or unset it", chosen)
	}
	return path, nil
}

// Collect has run start a program under ncu, and returns the counters of each launch that follows the
// program's call of cuProfilerStart. If it returns launches and an error, they lack their instructions.
func Collect(ctx context.Context, o Options, run func(Wrapper) error) ([]*Launch, error) {
	ncu, err := find()
	if err != nil {
		return nil, unavailable{err}
	}
	dir, err := os.MkdirTemp("", "cudakit-ncu-")
	if err != nil {
		return nil, unavailable{fmt.Errorf("there is no room for ncu's report (%w); set TMPDIR to a writable folder", err)}
	}
	defer os.RemoveAll(dir)
	report, logFile := filepath.Join(dir, "report.ncu-rep"), filepath.Join(dir, "log")
	literal := strings.NewReplacer("%", "%%").Replace // ncu expands macros in these two names
	var printed head
	runErr := run(Wrapper{
		Command: slices.Concat([]string{"/bin/sh", "-c", `LC_ALL=C exec "$@"`, "sh", ncu}, collectArguments(o),
			[]string{"--export", literal(report), "--log-file", literal(logFile)}),
		Linger: reportLimit, Output: &printed,
	})
	log, _ := os.ReadFile(logFile) // there is none if ncu failed at once
	launches := ParseLaunches(string(log))
	if runErr != nil || len(launches) == 0 {
		return nil, trouble(string(log)+"\n"+printed.String(), runErr)
	}
	listing, err := printInstructions(ctx, ncu, report)
	if err != nil {
		return launches, err
	}
	AddInstructions(launches, listing)
	return launches, nil
}

func printInstructions(ctx context.Context, ncu, report string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, reportLimit)
	defer cancel()
	args := slices.Concat([]string{"--import", report, "--page", "source", "--print-source", "sass"}, printing)
	output, err := tool.Command{Path: ncu, Args: args}.Run(ctx)
	if err == nil && output.Failed {
		err = errors.New("its report could not be read")
	}
	if err != nil {
		return "", trouble(output.Log(), err)
	}
	return output.Stdout, nil
}

// head keeps the start of what ncu prints. It is read only once the process has ended.
type head struct{ bytes.Buffer }

func (h *head) Write(data []byte) (int, error) {
	const most = 64 << 10
	h.Buffer.Write(data[:min(len(data), most-h.Len())])
	return len(data), nil
}

var errorLine = regexp.MustCompile(`(?m)^==ERROR== (.*\S)`)

// trouble turns ncu's complaint into a cause and a remedy.
func trouble(log string, runErr error) error {
	said := slices.DeleteFunc(errorLine.FindAllStringSubmatch(log, -1), func(line []string) bool {
		return strings.HasPrefix(line[1], "The application returned") // a consequence of another error
	})
	switch {
	case strings.Contains(log, "ERR_NVGPUCTRPERM"):
		return unavailable{errors.New("the driver keeps the counters from this user (ERR_NVGPUCTRPERM); run as root, in a container " +
			"with --cap-add SYS_ADMIN, or load the nvidia module with NVreg_RestrictProfilingToAdminUsers=0")}
	case strings.Contains(log, "resource was unavailable"):
		return unavailable{errors.New("another program holds the counters; stop the other profiler, or pause DCGM with `dcgmi profile --pause`")}
	case len(said) > 0:
		return fmt.Errorf("ncu failed (%.300s); use an ncu that supports this GPU and driver, on a machine that lets it read counters",
			strings.TrimSuffix(said[0][1], "."))
	case runErr == nil:
		return errors.New("ncu saw no kernel; check that the work launches one, and that ncu works on another program")
	}
	return fmt.Errorf("under ncu, %w", runErr)
}
