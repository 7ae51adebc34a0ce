package explain

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"cudakit/internal/base/tool"
	"cudakit/internal/result/record"
	"cudakit/internal/run/worker"
	"cudakit/internal/toolkit/nvcc"
)

const (
	// maxLaunches bounds the profiler's time, which is a few tenths of a second for each launch.
	maxLaunches = 16
	// reportLimit is how long ncu may take to write its report, and to read it again.
	reportLimit = 2 * time.Minute
)

// The counters of a whole launch.
const (
	ofPeak = ".pct_of_peak_sustained_elapsed"

	metricDuration      = "gpu__time_duration.sum"
	metricDRAMRead      = "dram__bytes_read.sum"
	metricDRAMWrite     = "dram__bytes_write.sum"
	metricL2Writes      = "lts__t_sectors_srcunit_tex_op_write.sum"
	metricL2            = "lts__throughput.avg" + ofPeak
	metricL1            = "l1tex__throughput.avg" + ofPeak
	metricIssue         = "sm__issue_active.avg" + ofPeak
	metricALU           = "sm__pipe_alu_cycles_active.avg" + ofPeak
	metricF64           = "sm__pipe_fp64_cycles_active.avg" + ofPeak
	metricSpecial       = "sm__inst_executed_pipe_xu.avg" + ofPeak
	metricTensor        = "sm__pipe_tensor_cycles_active.avg" + ofPeak
	metricAtomicBusiest = "lts__d_atomic_input_cycles_active.max" + ofPeak
	metricAtomic        = "lts__d_atomic_input_cycles_active.avg" + ofPeak
	metricCycles        = "sm__cycles_elapsed.avg"
	metricActive        = "sm__cycles_active.avg"
	metricActiveLongest = "sm__cycles_active.max"
	metricWarps         = "sm__warps_active.avg.pct_of_peak_sustained_active"
	metricMostWarps     = "sm__maximum_warps_per_active_cycle_pct"
	metricRegisters     = "launch__registers_per_thread"
	metricStaticShared  = "launch__shared_mem_per_block_static"
	metricDynamicShared = "launch__shared_mem_per_block_dynamic"
	metricGrid          = "launch__grid_size"
	metricBlock         = "launch__block_size"
	metricFitByWarps    = "launch__occupancy_limit_warps"
	metricFitByBlocks   = "launch__occupancy_limit_blocks"
	metricFitByRegs     = "launch__occupancy_limit_registers"
	metricFitByShared   = "launch__occupancy_limit_shared_mem"
)

var launchMetrics = []string{
	metricDuration, metricDRAMRead, metricDRAMWrite, metricL2Writes, metricL2, metricL1, metricIssue, metricALU, metricF64,
	metricSpecial, metricTensor, metricAtomicBusiest, metricAtomic, metricCycles, metricActive, metricActiveLongest,
	metricWarps, metricMostWarps, metricRegisters, metricStaticShared, metricDynamicShared, metricGrid, metricBlock,
	metricFitByWarps, metricFitByBlocks, metricFitByRegs, metricFitByShared,
}

// renamed has the names that some counters took with compute capability 12.
var renamed = map[string]string{metricDRAMRead: "dram__bytes_op_read.sum", metricDRAMWrite: "dram__bytes_op_write.sum"}

// Launcher runs the case in a worker. The task's Command is what to put before the worker's own.
type Launcher func(context.Context, worker.Task) error

// lasting is trouble that the next case would meet too.
type lasting struct{ error }

// printing makes ncu's output the same everywhere, whatever the user's configuration.
var printing = []string{"--config-file", "off", "--csv", "--print-units", "base", "--print-kernel-base", "mangled"}

const plainLocale = "LC_ALL=C"

func collectArguments(r *record.Result, s Subject) []string {
	metrics := slices.Clone(launchMetrics)
	for i, name := range metrics {
		if s.Device.Major >= 12 {
			metrics[i] = cmp.Or(renamed[name], name)
		}
	}
	flush := "all"
	if r.Cache == "hot" {
		flush = "none"
	}
	args := []string{
		"--clock-control", "none", "--cache-control", flush, "--profile-from-start", "off", "--target-processes", "application-only",
		"--apply-rules", "no", "--disable-extra-suffixes", "--launch-count", fmt.Sprint(maxLaunches),
		"--metrics", strings.Join(metrics, ","), "--section", "SourceCounters", // which has the counts of each instruction
	}
	if kernelLaunches(r) > maxLaunches {
		args = append(args, "--kernel-id", ":::1") // the first launch of each kernel
	}
	return slices.Concat(args, printing, []string{"--page", "raw"})
}

// kernelLaunches counts those of a host function.
func kernelLaunches(r *record.Result) (count int) {
	for _, l := range r.Launches {
		if isKernel(l) {
			count += l.Count
		}
	}
	return count
}

func isKernel(l record.Launch) bool { return l.Name != "copy" && l.Name != "fill" }

func findNCU() (string, error) {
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

// collect runs a case under ncu, and returns the counters of each launch. If it has both those and an
// error, the counters of the instructions are missing.
func collect(ctx context.Context, r *record.Result, s Subject, launch Launcher) ([]*profile, error) {
	ncu, err := findNCU()
	if err != nil {
		return nil, lasting{err}
	}
	dir, err := os.MkdirTemp("", "cudakit-ncu-")
	if err != nil {
		return nil, lasting{fmt.Errorf("there is no room for ncu's report (%w); set TMPDIR to a writable folder", err)}
	}
	defer os.RemoveAll(dir)
	report, logFile := filepath.Join(dir, "report.ncu-rep"), filepath.Join(dir, "log")
	literal := strings.NewReplacer("%", "%%").Replace // ncu expands macros in these two names
	var printed head
	launchErr := launch(ctx, worker.Task{
		Command: slices.Concat([]string{"/bin/sh", "-c", plainLocale + ` exec "$@"`, "sh", ncu}, collectArguments(r, s),
			[]string{"--export", literal(report), "--log-file", literal(logFile)}),
		Linger: reportLimit, Output: &printed,
	})
	log, _ := os.ReadFile(logFile) // one that failed at once has written none
	profiles := parseLaunches(string(log))
	if launchErr != nil || len(profiles) == 0 {
		return nil, trouble(string(log)+"\n"+printed.String(), launchErr)
	}
	listing, err := printInstructions(ctx, ncu, report)
	if err != nil {
		return profiles, err
	}
	addInstructions(profiles, listing)
	return profiles, nil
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
func trouble(log string, launchErr error) error {
	said := slices.DeleteFunc(errorLine.FindAllStringSubmatch(log, -1), func(line []string) bool {
		return strings.HasPrefix(line[1], "The application returned") // which only follows from another
	})
	switch {
	case strings.Contains(log, "ERR_NVGPUCTRPERM"):
		return lasting{errors.New("the driver keeps the counters from this user (ERR_NVGPUCTRPERM); run as root, in a container " +
			"with --cap-add SYS_ADMIN, or load the nvidia module with NVreg_RestrictProfilingToAdminUsers=0")}
	case strings.Contains(log, "resource was unavailable"):
		return lasting{errors.New("another program holds the counters; stop the other profiler, or pause DCGM with `dcgmi profile --pause`")}
	case len(said) > 0:
		return fmt.Errorf("ncu failed (%s); use an ncu that supports this GPU and driver, on a machine that lets it read counters", plainCause(said[0][1]))
	case launchErr == nil:
		return errors.New("ncu saw no kernel; check that the work launches one, and that ncu works on another program")
	}
	if crash, crashed := errors.AsType[*worker.Crash](launchErr); crashed {
		return fmt.Errorf("ncu ended early (%s); check that it works on another program", crash.How)
	}
	return fmt.Errorf("under ncu, %w", launchErr)
}

func plainCause(text string) string {
	return fmt.Sprintf("%.300s", strings.TrimSuffix(strings.ReplaceAll(text, "; ", ", "), "."))
}
