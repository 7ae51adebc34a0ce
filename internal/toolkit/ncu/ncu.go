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

func (o Options) arguments(metrics []string, flush bool) []string {
	metrics = slices.Clone(metrics)
	for i, name := range metrics {
		if o.Major >= 12 {
			metrics[i] = cmp.Or(renamed[name], name)
		}
	}
	cache := "none"
	if flush {
		cache = "all"
	}
	args := []string{
		"--clock-control", "none", "--cache-control", cache, "--profile-from-start", "off",
		"--target-processes", "all", // a Python function runs in a child
		"--apply-rules", "no", "--disable-extra-suffixes", "--launch-count", fmt.Sprint(MaxLaunches), "--metrics", strings.Join(metrics, ","),
	}
	if o.Launches > MaxLaunches {
		// The first launch of each kernel. By default a kernel's name lacks its template's arguments.
		args = append(args, "--kernel-id", ":::1", "--kernel-name-base", "mangled")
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

// Report is what ncu saw of a program.
type Report struct {
	Launches []*Launch
	// Cubins hold the kernels that were launched, wherever the program took them from.
	Cubins [][]byte
}

// Collect has run start a program under ncu, and returns the counters of each launch that follows the
// program's call of cuProfilerStart. If it returns launches and an error, they lack their instructions.
func Collect(ctx context.Context, o Options, run func(Wrapper) error) (Report, error) {
	ncu, err := find()
	if err != nil {
		return Report{}, unavailable{err}
	}
	dir, err := os.MkdirTemp("", "cudakit-ncu-")
	if err != nil {
		return Report{}, unavailable{fmt.Errorf("there is no room for ncu's report (%w); set TMPDIR to a writable folder", err)}
	}
	defer os.RemoveAll(dir)
	literal := strings.NewReplacer("%", "%%").Replace // ncu expands macros in the names of its files
	profile := func(name string, args ...string) (string, error) {
		logFile := filepath.Join(dir, name)
		var printed head
		runErr := run(Wrapper{
			Command: slices.Concat([]string{"/bin/sh", "-c", `LC_ALL=C exec "$@"`, "sh", ncu}, args, []string{"--log-file", literal(logFile)}),
			Linger:  reportLimit, Output: &printed,
		})
		log, _ := os.ReadFile(logFile) // there is none if ncu failed at once
		if runErr != nil || len(ParseLaunches(string(log))) == 0 {
			return "", trouble(string(log)+"\n"+printed.String(), runErr)
		}
		return string(log), nil
	}

	reportFile := filepath.Join(dir, "report.ncu-rep")
	// SourceCounters has the counts of each instruction.
	page, err := profile("launches", append(o.arguments(Metrics, !o.Hot), "--section", "SourceCounters", "--export", literal(reportFile))...)
	if err != nil {
		return Report{}, err
	}
	launches := ParseLaunches(page)
	if !o.Hot && max(len(launches), o.Launches) > 1 {
		// The flushes took from each launch what the one before had left in L2.
		if page, err = profile("traffic", o.arguments(TrafficMetrics, false)...); err != nil {
			return Report{}, err
		}
		AddTraffic(launches, page)
	}
	listing, err := printInstructions(ctx, ncu, reportFile)
	AddInstructions(launches, listing)
	saved, _ := os.ReadFile(reportFile) // or else the import has failed
	return Report{launches, cubinsIn(saved)}, err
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
