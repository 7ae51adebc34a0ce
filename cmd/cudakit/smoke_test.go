package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"cudakit/internal/result/record"
	"cudakit/internal/testkit/devicetest"
	"cudakit/internal/testkit/nvmltest"
	"cudakit/internal/toolkit/telemetry"
)

// pretendRun is cudakit on a pretend GPU with a fake NVML.
type pretendRun struct {
	*exec.Cmd
	saved, library string
	output         bytes.Buffer
}

func startPretending(t *testing.T, library, faults string, args ...string) *pretendRun {
	t.Helper()
	p := &pretendRun{saved: filepath.Join(t.TempDir(), "record.json"), library: library}
	p.Cmd = exec.CommandContext(t.Context(), "cudakit", slices.Concat(args, []string{"--backend", "cpu", "--save", p.saved})...)
	p.Env = append(os.Environ(), "FAULTS=gpu "+faults, telemetry.LibraryVariable+"="+library)
	p.Stdout, p.Stderr = &p.output, &p.output
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	return p
}

func (p *pretendRun) finish(t *testing.T, wantExit int) *record.Record {
	t.Helper()
	_ = p.Wait() // the exit code says more
	if got := p.ProcessState.ExitCode(); got != wantExit {
		t.Fatalf("exit code %d, want %d\n%s", got, wantExit, &p.output)
	}
	r, err := record.Load(p.saved)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func skipInGPUSuite(t *testing.T) {
	if devicetest.OnGPU {
		t.Skip("a pretend GPU needs no real one")
	}
}

// checkLines returns the checks as lines of "status name: detail; remedy".
func checkLines(r *record.Record) string {
	var lines strings.Builder
	for _, c := range r.Checks {
		lines.WriteString(string(c.Status) + " " + c.Name + ": " + c.Detail + "; " + c.Remedy + "\n")
	}
	return lines.String()
}

func TestSmokeJudgesNVML(t *testing.T) {
	skipInGPUSuite(t)
	gpu := func(g nvmltest.GPU) nvmltest.Config { return nvmltest.Config{GPUs: []nvmltest.GPU{g}} }
	garbled := func(symbol string, fill byte) nvmltest.Config {
		return nvmltest.Config{Garble: map[string]byte{symbol: fill}}
	}
	const eccSymbol = "nvmlDeviceGetTotalEccErrors"
	for name, test := range map[string]struct {
		nvml  nvmltest.Config
		flags string
		exit  int
		want  string
	}{
		"healthy":            {gpu(nvmltest.GPU{ECCCorrected: 3, Throttle: nvmltest.PowerCap, PCIeGeneration: 1, NVLinks: 2}), "--strict", 0, `^(pass .*\n){22}$`},
		"uncorrected":        {gpu(nvmltest.GPU{ECCUncorrected: 2}), "", 3, `fail ecc: .*: 2; drain`},
		"remap pending":      {gpu(nvmltest.GPU{RemapPending: true}), "", 3, `fail row-remap: .*waiting.*; .*reset`},
		"remap failed":       {gpu(nvmltest.GPU{RemapFailed: true}), "", 3, `fail row-remap: .*; .*replaced`},
		"hot":                {gpu(nvmltest.GPU{Throttle: nvmltest.HardwareThermal}), "", 3, `fail slowdown: slowed by heat`},
		"hot under load":     {gpu(nvmltest.GPU{Throttle: nvmltest.Thermal}), "--duration 200ms", 3, `fail load: .*45 to 45 °C.*slowed by heat`},
		"power brake":        {gpu(nvmltest.GPU{Throttle: nvmltest.PowerBrake}), "", 3, `fail slowdown: .*power brake; .*supplies`},
		"narrow link":        {gpu(nvmltest.GPU{PCIeWidth: 8}), "", 0, `warn pcie: the link is x8 of x16 under load; .*--skip pcie`},
		"narrow by design":   {gpu(nvmltest.GPU{PCIeWidth: 8}), "--strict --skip pcie,ecc", 0, `skip ecc: left out by --skip(.*\n)+skip pcie: left out by --skip`},
		"narrow when idle":   {gpu(nvmltest.GPU{IdleReadings: 3}), "--strict", 0, `pass pcie: .*x16, under load`},
		"a page pending":     {gpu(nvmltest.GPU{RetiresPages: true, RetirementPending: true}), "", 3, `fail row-remap: .*page is waiting.*; .*reset`},
		"many pages":         {gpu(nvmltest.GPU{RetiresPages: true, RetiredPages: [2]int{58, 2}}), "", 0, `warn row-remap: 60 memory pages.*; .*replaced`},
		"a desktop":          {gpu(nvmltest.GPU{GraphicsPID: 9}), "", 0, `warn processes: .*Xorg \(pid 9\)`},
		"shared":             {gpu(nvmltest.GPU{Others: []nvmltest.Process{{PID: 7}}}), "", 0, `warn processes: .*python3 \(pid 7\)`},
		"hidden processes":   {gpu(nvmltest.GPU{HideCaller: true}), "--strict", 0, `skip processes: NVML lists no process`},
		"lost":               {gpu(nvmltest.GPU{LostAfter: 2}), "", 3, `fail nvml: the GPU is lost`},
		"error 18":           {nvmltest.Config{InitError: nvmltest.VersionMismatch}, "", 3, `fail nvml: driver/library .*error 18\); reboot`},
		"no NVML":            {nvmltest.Config{Missing: []string{"nvml*"}}, "", 0, `warn nvml: .*\nskip ecc: NVML gave no readings`},
		"no NVML, strictly":  {nvmltest.Config{Missing: []string{"nvml*"}}, "--strict", 3, `fail nvml: .*lacks nvmlInit`},
		"missing symbols":    {nvmltest.Config{Missing: []string{eccSymbol, "*Remapped*", "*Pcie*", "*Reasons"}}, "", 0, `(warn .*NVML lacks .*; update.*\n){4}`},
		"not supported":      {nvmltest.Config{Refuse: map[string]int{eccSymbol: nvmltest.NotSupported}}, "--strict", 0, `skip ecc: not supported`},
		"impossible heat":    {garbled("nvmlDeviceGetTemperature", 0xff), "", 3, `fail nvml: temperature_c: .*impossible value, 4294967295; .*reset`},
		"impossible errors":  {garbled(eccSymbol, 0xff), "", 3, `fail nvml: ecc_corrected: .*\nwarn ecc: unknown`},
		"impossible replays": {garbled("nvmlDeviceGetPcieReplayCounter", 0xff), "", 3, `fail pcie-replays: .*impossible`},
		"a link of no lanes": {garbled("nvmlDeviceGetMaxPcieLinkWidth", 0), "", 0, `warn pcie: unknown: NVML gave 0`},
		"hung":               {nvmltest.Config{Hang: eccSymbol}, "--timeout 3s", 5, `pass host-link: .*\nfail nvml: no answer in 3s`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			args := strings.Fields("smoke --min-bandwidth 0% " + test.flags)
			lines := checkLines(startPretending(t, nvmltest.Build(t, test.nvml), "", args...).finish(t, test.exit))
			if !regexp.MustCompile(test.want).MatchString(lines) {
				t.Errorf("no match for %s in\n%s", test.want, lines)
			}
		})
	}
}

func TestOtherCommandsGoOnWithoutNVML(t *testing.T) {
	skipInGPUSuite(t)
	mismatched := nvmltest.Build(t, nvmltest.Config{InitError: nvmltest.VersionMismatch})
	old := nvmltest.Build(t, nvmltest.Config{Missing: []string{"nvmlDeviceGetTemperature", "*Clock*"}})
	for _, command := range []string{"info", "run add --n 8"} {
		r := startPretending(t, mismatched, "", strings.Fields(command)...).finish(t, 0)
		if warnings := strings.Join(r.Warnings.Texts(), "\n"); !strings.Contains(warnings, "(NVML error 18); reboot") {
			t.Errorf("%s warned %q", command, warnings)
		}
		readings := startPretending(t, old, "", strings.Fields(command)...).finish(t, 0).Devices[0].NVML
		if readings.PowerW == nil || !strings.Contains(readings.Unknown["temperature_c"], "lacks nvmlDeviceGetTemperature") {
			t.Errorf("%s read %+v", command, readings)
		}
	}
}

// usersOfNVML lists the live processes that have loaded the run's library.
func (p *pretendRun) usersOfNVML() (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if maps, _ := os.ReadFile(filepath.Join("/proc", entry.Name(), "maps")); err == nil && bytes.Contains(maps, []byte(p.library)) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (p *pretendRun) awaitUsersOfNVML(t *testing.T, count int) []int {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		if pids := p.usersOfNVML(); len(pids) == count {
			return pids
		} else if time.Now().After(deadline) {
			t.Fatalf("processes %v have loaded NVML, want %d of them", pids, count)
		}
	}
}

func TestSmokeLeavesNoChildBehind(t *testing.T) {
	skipInGPUSuite(t)
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			library := nvmltest.Build(t, nvmltest.Config{Hang: "nvmlDeviceGetHandleByUUID"})
			p := startPretending(t, library, "devices=2", "smoke", "--min-bandwidth", "0%")
			if slices.Contains(p.awaitUsersOfNVML(t, 2), p.Process.Pid) {
				t.Error("the parent has loaded NVML")
			}
			time.Sleep(time.Second) // for both to hang, as one that reports would die of the closed pipe anyway
			if err := p.Process.Signal(signal); err != nil {
				t.Fatal(err)
			}
			if signal == syscall.SIGKILL {
				_ = p.Wait()
				p.awaitUsersOfNVML(t, 0)
				return
			}
			if lines := checkLines(p.finish(t, 130)); strings.Count(lines, ": interrupted") != 2 {
				t.Errorf("want one interrupted check for each GPU in\n%s", lines)
			}
			if left := p.usersOfNVML(); len(left) > 0 {
				t.Errorf("processes %v outlived their parent", left)
			}
		})
	}
}
