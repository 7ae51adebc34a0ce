package trace

import (
	"fmt"
	"strconv"
	"strings"

	"cudakit/internal/result/record"
)

// totals is what the program's processes have said so far. Its size does not depend on the number of launches.
type totals struct {
	processes map[string]*process
	work      map[workKey]*durations
	gpus      map[string]*gpu // by UUID
	lost      int64
	// conditional means that a graph has an IF or a WHILE node.
	conditional bool
}

type process struct {
	gpus     map[uint64]*gpu // by the process's own numbers
	finished bool            // it has sent all its records
	taken    bool            // it has another user of CUPTI
	failure  string          // CUPTI's name for why it could not be traced
}

type workKey struct {
	symbol   string
	isKernel bool
}

type gpu struct {
	record.Device
	timeline
}

func newTotals() *totals {
	return &totals{processes: map[string]*process{}, work: map[workKey]*durations{}, gpus: map[string]*gpu{}}
}

// read takes a message from cxx/trace/trace.cpp. Its first line names the process, and the others are:
//
//	started
//	kernel SYMBOL, or transfer NAME
//	DEVICE START NANOSECONDS                    one launch of the last of those
//	device NUMBER UUID CAPABILITY SMS MEMORY L2 NAME
//	lost COUNT
//	conditional, taken, error NAME, finished    as in totals and process
func (t *totals) read(message []byte) {
	sender, lines, _ := strings.Cut(string(message), "\n")
	p := t.processes[sender]
	if p == nil {
		p = &process{gpus: map[uint64]*gpu{}}
		t.processes[strings.Clone(sender)] = p
	}
	current := &durations{}
	for line := range strings.Lines(lines) {
		word, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		switch word {
		case "started":
		case "kernel", "transfer":
			current = t.durationsOf(workKey{rest, word == "kernel"})
		case "device":
			t.nameGPU(p, strings.Clone(rest))
		case "lost":
			t.lost += int64(number(rest))
		case "conditional":
			t.conditional = true
		case "taken":
			p.taken = true
		case "error":
			p.failure = strings.Clone(rest)
		case "finished":
			p.finished = true
		default:
			startText, lengthText, _ := strings.Cut(rest, " ")
			start, length := number(startText), number(lengthText)
			current.add(length)
			p.gpu(number(word)).add(interval{start, start + length})
			p.finished = false // as after an exec that failed
		}
	}
}

func number(text string) uint64 {
	n, _ := strconv.ParseUint(text, 10, 64) // the library writes nothing else
	return n
}

func (t *totals) durationsOf(key workKey) *durations {
	if t.work[key] == nil {
		key.symbol = strings.Clone(key.symbol) // or the whole message would be kept
		t.work[key] = &durations{}
	}
	return t.work[key]
}

func (p *process) gpu(index uint64) *gpu {
	if p.gpus[index] == nil {
		p.gpus[index] = &gpu{Device: record.Device{Index: int(index), Name: "GPU"}}
	}
	return p.gpus[index]
}

// nameGPU makes one GPU of those that several processes use, whatever their numbers for it.
func (t *totals) nameGPU(p *process, description string) {
	fields := strings.SplitN(description, " ", 7)
	if len(fields) < 7 || len(fields[1]) != 32 {
		return
	}
	index, digits := number(fields[0]), fields[1]
	own := p.gpu(index)
	if known := t.gpus[digits]; known != nil {
		if known != own {
			known.absorb(&own.timeline)
			p.gpus[index] = known
		}
		return
	}
	t.gpus[digits] = own
	own.UUID = new(fmt.Sprintf("GPU-%s-%s-%s-%s-%s", digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]))
	own.ComputeCapability = &fields[2]
	own.SMs = int(number(fields[3]))
	own.MemoryBytes = int64(number(fields[4]))
	own.L2Bytes = int64(number(fields[5]))
	own.Name = fields[6]
}
