package explain

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"cudakit/internal/result/record"
	"cudakit/internal/run/worker"
	"cudakit/internal/toolkit/ncu"
	"cudakit/internal/toolkit/nvcc"
)

// unknown stands for a counter that is missing or not a number. It spreads through arithmetic, min and
// max, and fails every comparison, so no rule can take it for 0.
var unknown = math.NaN()

func known(values ...float64) bool {
	return !slices.ContainsFunc(values, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) })
}

// profile is what ncu counted in one launch, with the source line of each instruction.
type profile struct {
	ncu.Launch
	code []instruction
}

type instruction struct {
	ncu.Instruction
	place place
	class class
	// routine is set in one instruction of each costly routine.
	routine *routine
	// gathers means that its address comes from values that the threads have loaded.
	gathers bool
}

// place is a line of a file. The zero place is unknown.
type place struct {
	file string
	line int
}

func profileOf(l *ncu.Launch) *profile {
	p := &profile{Launch: *l}
	for _, in := range l.Instructions {
		p.code = append(p.code, instruction{Instruction: in})
	}
	p.classify()
	return p
}

func profilesOf(launches []*ncu.Launch) (profiles []*profile) {
	for _, l := range launches {
		profiles = append(profiles, profileOf(l))
	}
	return profiles
}

// uncountedInstruction is an instruction of which only the text and the line are known.
func uncountedInstruction(in nvcc.Instruction) instruction {
	return instruction{Instruction: ncu.Instruction{Text: ncu.WithoutPredicate(in.Text)}, place: place{in.File, in.Line}}
}

// share reads a percentage as a fraction.
func (p *profile) share(name string) float64 { return p.Counter(name) / 100 }

// Launcher runs the case in a worker. The task's Command is what to put before the worker's own.
type Launcher func(context.Context, worker.Task) error

// collect runs a case under ncu. If it returns launches and an error, they lack their instructions.
func collect(ctx context.Context, r *record.Result, s Subject, launch Launcher) (ncu.Report, error) {
	options := ncu.Options{Major: s.Device.Major, Hot: r.Cache == "hot", Launches: kernelLaunches(r)}
	report, err := ncu.Collect(ctx, options, func(w ncu.Wrapper) error {
		return launch(ctx, worker.Task{Command: w.Command, Output: w.Output, Linger: w.Linger})
	})
	if crash, crashed := errors.AsType[*worker.Crash](err); crashed {
		err = fmt.Errorf("ncu ended early (%s); check that it works on another program", crash.How)
	}
	return report, err
}

// kernelLaunches counts those of a host function.
func kernelLaunches(r *record.Result) (count int) {
	for _, l := range r.Launches {
		if !l.Transfer {
			count += l.Count
		}
	}
	return count
}
