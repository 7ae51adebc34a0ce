package capture

import (
	"errors"
	"math/bits"
	"strings"

	"cudakit/internal/base/failure"
	"cudakit/internal/toolkit/inject"
	"cudakit/internal/toolkit/nvcc"
)

// recorder hears of the launches in all of a program's processes, one at a time, and saves the chosen one.
type recorder struct {
	Options
	choice choice
	progress

	launchedGraph bool
	refusal       string // CUPTI's error
}

// progress is that of the kernel that is meant so far. It starts again when a better match appears.
type progress struct {
	launches int64
	inGraph  bool
	finished bool
	saved    *saved
	err      error
}

func newRecorder(o Options) *recorder {
	return &recorder{Options: o, choice: choice{text: o.Kernel, isSymbol: o.kernelIsSymbol, seen: map[string]bool{}}}
}

// handle deals with one event, and reports whether the program should be stopped.
func (r *recorder) handle(p process, event string) (stop bool) {
	switch kind, detail, _ := strings.Cut(event, " "); kind {
	case eventGraph:
		r.launchedGraph = true
	case eventRefused:
		r.refusal = detail
	case eventLaunch, eventRecorded:
		r.handleLaunch(p, detail, kind == eventRecorded)
	}
	return r.Stop && (r.finished || len(r.choice.matches) > 1)
}

func (r *recorder) handleLaunch(p process, symbol string, inGraph bool) {
	meant, isNew := r.choice.add(symbol)
	if isNew {
		r.progress = progress{}
	}
	switch {
	case !meant || r.finished:
		p.ignoreKernel()
	case inGraph:
		r.inGraph = true
	default:
		r.launches++
		if r.isChosen(r.launches) {
			r.saved, r.err = r.save(p, symbol, r.launches)
			r.finished = r.err != nil || r.Launch > 0 || r.saved.changedMemory()
		}
	}
}

// isChosen tries ever later launches if --launch chooses none. One that changes no memory proves nothing, and
// in a simulation that starts from zeros many may be like that.
func (r *recorder) isChosen(launch int64) bool {
	return launch == r.Launch || r.Launch == 0 && bits.OnesCount64(uint64(launch)) == 1
}

// outcome returns what was saved, or why nothing was.
func (r *recorder) outcome(exit inject.Exit) (*saved, error) {
	const graphRemedy = "run the program with its graphs turned off"
	_, fromDriver := errors.AsType[inject.LibraryError](r.err)
	switch {
	case len(r.choice.matches) > 1:
		return nil, r.choice.ambiguous()
	case r.saved != nil && r.err == nil:
		return r.saved, nil
	case exit.Interrupted:
		return nil, failure.Interrupted.Errorf("interrupted")
	case errors.Is(r.err, inject.ErrEnded):
		return nil, failure.Input.Errorf("%w in the middle of the capture; see that nothing kills it, and that its main thread waits for the one that launches", r.err)
	case fromDriver && failure.KindOf(r.err) != failure.Wrong:
		return nil, failure.Input.Errorf("cannot capture the launch: %w; see that the program runs without errors under compute-sanitizer", r.err)
	case r.err != nil:
		return nil, r.err
	case r.refusal != "":
		return nil, failure.Machine.Errorf("CUPTI cannot follow the program's calls (%s); turn off any other profiler, and use a toolkit as new as the driver", r.refusal)
	case r.inGraph:
		return nil, failure.Input.Errorf("a launch inside a graph cannot be captured, and %s had %d outside one; %s",
			r.kernelName(), r.launches, graphRemedy)
	case r.launches > 0:
		return nil, failure.Input.Errorf("--launch %d: %s was launched %d times; give at most that", r.Launch, r.kernelName(), r.launches)
	case exit.Code != 0 || len(r.choice.seen) == 0 && !r.launchedGraph:
		return nil, noKernel(exit)
	case r.launchedGraph:
		return nil, failure.Input.Errorf("the program launched no kernel with %q in its name, unless inside a graph, which cannot be captured; %s%s",
			r.Kernel, graphRemedy, r.choice.listSeen())
	}
	return nil, r.choice.absent()
}

// noKernel does not wrap the program's own failure, whose exit code could be read as that of a proof.
func noKernel(exit inject.Exit) error {
	if exit.Code != 0 {
		return failure.Input.Errorf("%s, before it launched a kernel to capture; see that it runs without cudakit", exit.Err().Error())
	}
	return failure.Input.Errorf("the program launched no kernel; see that it uses the GPU, and passes its environment on to the process that does")
}

func (r *recorder) kernelName() string { return nvcc.KernelName(r.choice.matches[0]) }
