package report

import (
	"fmt"
	"math"

	"cudakit/internal/result/record"
)

// Every figure in these records is made up.

func exampleGPU(index int) record.Device {
	return record.Device{
		Index: index, Name: "Example GPU 80GB", UUID: new(fmt.Sprintf("GPU-0000000%d", index)), ComputeCapability: new("9.0"),
		SMs: 132, MemoryBytes: 80 << 30, L2Bytes: 50 << 20, PeakGBPerS: new(3000.0),
		Driver: new("580.1"), CUDADriver: new("13.0"), CUDARuntime: new("13.0"),
		NVML: &record.NVML{
			Conditions: record.Conditions{
				TemperatureC: new(45.0), PowerW: new(88.5), SMClockMHz: new(1980.0), MemoryClockMHz: new(2619.0), ThrottleReasons: []string{},
			},
			MemoryUsedBytes: new(int64(600 << 20)), PowerLimitW: new(700.0), MaxSMClockMHz: new(1980.0), MaxMemoryClockMHz: new(2619.0),
			ECCEnabled: new(true), ECCCorrected: new(int64(0)), ECCUncorrected: new(int64(0)),
			RowRemapPending: new(false), RowRemapFailed: new(false),
			PCIeGeneration: new(int64(5)), PCIeMaxGeneration: new(int64(5)), PCIeWidth: new(int64(16)), PCIeMaxWidth: new(int64(16)),
			Unknown: map[string]string{
				"utilization_percent": "not supported", "memory_utilization_percent": "not supported", "other_processes": "no permission",
				"graphics_processes": "no permission",
			},
		},
	}
}

func exampleRecord(command ...string) *record.Record {
	return &record.Record{
		Schema: record.Schema, Backend: "cuda", Tool: record.Tool{Version: "v0.0.0"}, Created: "2000-01-02T03:04:05Z",
		Host: "node-1", Command: command, Devices: []record.Device{exampleGPU(0)},
	}
}

func timed(kernel, variant string, params record.Params, bytes int64, us float64) record.Result {
	rounds := mapped([]float64{1, 0.99, 1.01, 1, 0.995, 1.005}, func(by float64) float64 { return math.Round(us*by*1e3) / 1e3 })
	median, interval := record.Median(rounds)
	gbPerS := math.Round(float64(bytes)/median) / 1e3
	return record.Result{
		Kernel: kernel, Variant: variant, Params: params, Instantiation: kernel + "<float>",
		Grid: [3]int64{64, 1, 1}, Block: [3]int64{256, 1, 1}, Cache: "cold", Status: record.OK, Verified: record.VerifiedSample,
		Resources: &record.Resources{Registers: 16, BlocksPerSM: 8, OccupancyPercent: 100, LimitedBy: "threads"},
		Bytes:     bytes, TimeUS: &median, IntervalUS: interval, RoundsUS: rounds, LaunchFloorUS: new(0.5),
		GBPerS: &gbPerS, PercentOfPeak: new(math.Round(gbPerS/3) / 10),
	}
}

// withStatus keeps the result's times, which no view may show.
func withStatus(r record.Result, status record.Status, reason string) record.Result {
	r.Status, r.Reason, r.Verified = status, reason, record.VerifiedNone
	if status == record.Failed {
		r.Verified, r.Mismatch = record.VerifiedFailed, &record.Mismatch{Buffer: "out", Index: 17, Expected: "1.5", Actual: "NaN"}
		r.Reason += "; out[17] is NaN, expected 1.5"
	}
	return r
}

func runRecord() *record.Record {
	r := exampleRecord("run", "scale", "--rows", "4", "--cols", "8")
	result := timed("scale", "tuned", record.Params{"rows": 4, "cols": 8, "dtype": "f32", "alpha": 2.0, "in_place": false}, 256, 1.3)
	result.Instantiation, result.Specialized, result.Verified = "scale<float,4,8>", true, record.VerifiedFull
	result.EnergyJ, result.Conditions = new(0.00012), &r.Devices[0].NVML.Conditions
	result.Output = &record.Summary{Buffer: "out", Count: 32, Min: new(-2.5), Max: new(3.25), Mean: new(0.125), Stddev: new(1.75)}
	result.Notes, result.Warnings = plainNotes("the grid covers n"), plainNotes("near the launch floor; use a larger size")
	r.Results = []record.Result{result, withStatus(result, record.Failed, "wrong output")}
	return r
}

func sweepRecord() *record.Record {
	r := exampleRecord("bench", "add", "--n", "2^12..2^28")
	r.Warnings = plainNotes("another process is using the GPU; stop it and measure again")
	for shift := 12; shift <= 28; shift += 4 {
		params := record.Params{"n": int64(1) << shift, "dtype": "f32", "in_place": false}
		bytes := int64(12) << shift
		simple := timed("add", "simple", params, bytes, 1.5+float64(bytes)/2.2e6)
		tuned := timed("add", "tuned", params, bytes, 1.4+float64(bytes)/2.8e6)
		simple.Group, tuned.Group, tuned.Speedup = shift, shift, new(record.RatioOf(simple.RoundsUS, tuned.RoundsUS))
		if shift == 12 {
			simple.Warnings = plainNotes("near the launch floor; use a larger size")
			tuned.Warnings = simple.Warnings
		}
		if shift == 28 {
			simple, tuned.Speedup = withStatus(simple, record.Failed, "wrong output"), nil
		}
		r.Results = append(r.Results, simple, tuned)
	}
	return r
}

func experimentRecord() *record.Record {
	r := exampleRecord("bench", "all")
	add := func(experiment string, result record.Result) {
		result.Experiment = experiment
		r.Results = append(r.Results, result)
	}
	for blocks := 1; blocks <= 16; blocks *= 4 {
		result := timed("add", "grid-stride", record.Params{"n": 1 << 24, "blocks_per_sm": blocks}, 12<<24, 75+200/float64(blocks))
		result.Resources.Registers, result.Resources.OccupancyPercent = 16+blocks, 6.25*float64(blocks)
		add("grid-stride", result)
	}
	add("grid-stride", timed("add", "tuned", record.Params{"n": 1 << 24}, 12<<24, 72))
	add("grid-stride", withStatus(timed("add", "too-small-grid", record.Params{"n": 1 << 24}, 12<<24, 1),
		record.ExpectedIncomplete, "the grid covers 1% of the elements"))
	for i, variant := range []string{"init-per-element", "state-per-thread", "philox"} {
		result := timed("mat-gen", variant, record.Params{"rows": 1024, "cols": 1024}, 4<<20, 3000/math.Pow(30, float64(i)))
		result.Verified = record.VerifiedStatistical
		result.Metrics = map[string]float64{"mean": 0.0001 * float64(i), "variance": 1.002, "ks_statistic": 0.0007, "ks_p_value": math.NaN()}
		add("rng", result)
	}
	add("rng", withStatus(timed("scan", "block", record.Params{"n": 1000}, 8000, 2), record.Skipped, "needs block barriers"))
	r.Experiments = []record.Experiment{{
		Name: "grid-stride", Question: "Is a grid-stride loop faster than one thread per element?",
		Finding: "The tuned kernel is the fastest here. A grid-stride loop comes close to it once every SM has sixteen blocks to work on.",
		Charts:  []record.Chart{{Title: "Bandwidth against blocks per SM", X: "blocks_per_sm", LogX: true, Y: "gb_per_s"}},
	}, {
		Name: "rng", Question: "What does seeding cost?", Finding: "Counter-based Philox wins.",
		Charts: []record.Chart{{Title: "Time to fill the matrix", Kernel: "mat-gen", Y: "time_us", LogY: true}},
	}}
	return r
}

func smokeRecord(host string, gbPerS float64, ecc record.CheckStatus) *record.Record {
	r := exampleRecord("smoke")
	r.Host = host
	r.Checks = []record.Check{
		{Name: "gpu-count", Status: record.Pass, Detail: "1 GPU"},
		{Name: "bandwidth", Device: new(0), Status: record.Pass, Detail: fmt.Sprint(gbPerS, " GB/s"), Seconds: 0.25,
			Metrics: map[string]float64{"gb_per_s": gbPerS, "percent_of_peak": gbPerS / 30}},
		{Name: "ecc", Device: new(0), Status: ecc, Detail: "no uncorrected errors"},
		{Name: "pcie", Device: new(0), Status: record.Warn, Detail: "the link is x8 of x16", Remedy: "reseat the card"},
		{Name: "faults", Device: new(0), Status: record.Skip, Detail: "not asked for"},
	}
	if ecc == record.Fail {
		r.Checks[2].Detail = "2 uncorrected errors"
		r.Checks[2].Remedy = "drain the node and reset the GPU, and have it replaced if the errors come back after that"
	}
	return r
}

func smokeFleet() []*record.Record {
	return []*record.Record{
		smokeRecord("node-1", 2700, record.Pass), smokeRecord("node-2", 2160, record.Pass), smokeRecord("node-3", 2730, record.Fail),
	}
}

func slowed(r *record.Record, index int, by float64) {
	old := r.Results[index]
	r.Results[index] = timed(old.Kernel, old.Variant, old.Params, old.Bytes, *old.TimeUS*by)
}

func benchFleet(size int) []*record.Record {
	var records []*record.Record
	for i := range size {
		r := sweepRecord()
		r.Host, r.Results = fmt.Sprintf("node-%d", i+1), r.Results[5:8]
		records = append(records, r)
	}
	slowed(records[1], 2, 1.25)
	return records
}

func cpuRecord() *record.Record {
	r := exampleRecord("bench", "add")
	r.Backend, r.Devices = "cpu", []record.Device{{Name: "Example CPU", SMs: 2}}
	r.Results = []record.Result{timed("add", "tuned", record.Params{"n": 1000}, 12000, 9)}
	r.Results[0].PercentOfPeak = nil
	return r
}

const compileError = `k.cu does not compile:
k.cu(7): error: static assertion failed with "TILE < 64"
    static_assert(TILE < 64, "TILE < 64");
    ^

1 error detected in the compilation of "k.cu".`

// mixedSweep has failed cases beside good ones, and a group whose first case has no time.
func mixedSweep(command string) *record.Record {
	r := exampleRecord(command, "k.cu", "-D", "TILE=8,16,32,64,128")
	for group, n := range []int{1 << 20, 1 << 24} {
		for _, tile := range []int{8, 16, 32, 64, 128} {
			params := record.Params{"n": n, "TILE": tile}
			result := timed("gather", "k.cu", params, 8*int64(n), float64(n)/float64(tile)/1e4)
			result.Verified, result.BytesAtMost = record.VerifiedFull, true
			result.Error = &record.WorstError{Absolute: 1e-7 * float64(tile), Relative: 2e-7, ShareOfTolerance: 0.002 * float64(tile)}
			switch tile {
			case 8:
				result = withStatus(result, record.Failed, "wrong result")
				result.Mismatch.Count, result.Mismatch.Where = 1024, "all in the last 1,024"
				result.Reason += "; 1,024 wrong elements, all in the last 1,024"
			case 32:
				result.Speedup, result.Verified, result.Unchecked = &record.Ratio{Ratio: 2}, record.VerifiedPartial, []string{"mean", "rstd"}
			case 64, 128:
				result = record.Result{Kernel: "gather", Variant: "k.cu", Params: params, Cache: "cold", Status: record.Failed, Reason: compileError}
			}
			result.Group = group
			if command == "check" {
				result.TimeUS, result.IntervalUS, result.RoundsUS, result.GBPerS, result.Speedup = nil, nil, nil, nil, nil
			}
			r.Results = append(r.Results, result)
		}
	}
	return r
}

// callRecord has a PyTorch reference and two host functions.
func callRecord(command string) *record.Record {
	r := exampleRecord(command, "sum.cu", "--call", "two_pass,atomic", "--reference", "ref.py:total")
	params := record.Params{"n": 1 << 24}
	reference, twoPass, atomic := timed("total", "ref.py", params, 4<<24, 40), timed("two_pass", "sum.cu", params, 4<<24, 25),
		timed("atomic", "sum.cu", params, 4<<24, 80)
	reference.Role, reference.Verified, reference.GBPerS = record.RoleReference, record.VerifiedNone, nil
	twoPass.Launches = []record.Launch{{Name: "partial_sums<256>", Count: 2, TimeUS: 21}, {Name: "memset", Count: 1, TimeUS: 3}}
	atomic.Launches = []record.Launch{{Name: "add_all", Count: 1, TimeUS: 80}}
	r.Results = []record.Result{reference, twoPass, atomic}
	for i := range r.Results {
		result := &r.Results[i]
		result.Instantiation, result.Grid, result.Block, result.Resources = result.Kernel, [3]int64{}, [3]int64{}, nil
		if i > 0 {
			result.Verified, result.HostUS, result.Speedup = record.VerifiedFull, new(*result.TimeUS+9), &record.Ratio{Ratio: 40 / *result.TimeUS}
			result.Error = &record.WorstError{Absolute: 0.25, Relative: 3e-8, ShareOfTolerance: 0.01}
		}
	}
	return r
}

// longLaunchesRecord has names that leave no room for a case and its launch on one row.
func longLaunchesRecord() *record.Record {
	r := callRecord("bench")
	r.Results = r.Results[1:]
	r.Results[0].Kernel = "layernorm_forward_two_pass_vectorised"
	r.Results[0].Launches[0].Name = "layernorm_partial_sums_vectorised<__nv_bfloat16, 256, 8>"
	return r
}

// plainNotes makes notes that have no code.
func plainNotes(texts ...string) (all record.Notes) {
	for _, text := range texts {
		all = append(all, record.Note{Text: text})
	}
	return all
}
