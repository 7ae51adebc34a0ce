package ncu

// The counters of a whole launch.
const (
	ofPeak = ".pct_of_peak_sustained_elapsed"

	Duration      = "gpu__time_duration.sum"
	DRAMRead      = "dram__bytes_read.sum"
	DRAMWrite     = "dram__bytes_write.sum"
	L2Writes      = "lts__t_sectors_srcunit_tex_op_write.sum"
	L2            = "lts__throughput.avg" + ofPeak
	L1            = "l1tex__throughput.avg" + ofPeak
	Issue         = "sm__issue_active.avg" + ofPeak
	ALU           = "sm__pipe_alu_cycles_active.avg" + ofPeak
	F64           = "sm__pipe_fp64_cycles_active.avg" + ofPeak
	Special       = "sm__inst_executed_pipe_xu.avg" + ofPeak
	Tensor        = "sm__pipe_tensor_cycles_active.avg" + ofPeak
	AtomicBusiest = "lts__d_atomic_input_cycles_active.max" + ofPeak
	Atomic        = "lts__d_atomic_input_cycles_active.avg" + ofPeak
	Cycles        = "sm__cycles_elapsed.avg"
	Active        = "sm__cycles_active.avg"
	ActiveLongest = "sm__cycles_active.max"
	Warps         = "sm__warps_active.avg.pct_of_peak_sustained_active"
	MostWarps     = "sm__maximum_warps_per_active_cycle_pct"
	Registers     = "launch__registers_per_thread"
	StaticShared  = "launch__shared_mem_per_block_static"
	DynamicShared = "launch__shared_mem_per_block_dynamic"
	Grid          = "launch__grid_size"
	Block         = "launch__block_size"
	FitByWarps    = "launch__occupancy_limit_warps"
	FitByBlocks   = "launch__occupancy_limit_blocks"
	FitByRegs     = "launch__occupancy_limit_registers"
	FitByShared   = "launch__occupancy_limit_shared_mem"
)

// Metrics are the counters that Collect asks for.
var Metrics = []string{
	Duration, DRAMRead, DRAMWrite, L2Writes, L2, L1, Issue, ALU, F64,
	Special, Tensor, AtomicBusiest, Atomic, Cycles, Active, ActiveLongest,
	Warps, MostWarps, Registers, StaticShared, DynamicShared, Grid, Block,
	FitByWarps, FitByBlocks, FitByRegs, FitByShared,
}

// TrafficMetrics are few enough for one pass, so that ncu need not save and restore memory, which disturbs L2.
var TrafficMetrics = []string{Duration, DRAMRead, DRAMWrite}

// renamed has the names that some counters took with compute capability 12.
var renamed = map[string]string{DRAMRead: "dram__bytes_op_read.sum", DRAMWrite: "dram__bytes_op_write.sum"}
