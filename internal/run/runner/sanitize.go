package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/measure"
	"cudakit/internal/engine/workload"
	"cudakit/internal/result/record"
	"cudakit/internal/run/worker"
	"cudakit/internal/toolkit/nvcc"
	"cudakit/internal/toolkit/sanitizer"
)

// sanitizerSlowdown is how much longer than --timeout a launch may take under compute-sanitizer.
const sanitizerSlowdown = 10

// sanitize runs each case that was launched under each of compute-sanitizer's tools, a process each.
func (l *ledger) sanitize(ctx context.Context, devices []record.Device) error {
	var gpu nvcc.GPU
	if len(devices) > 0 && devices[0].CUDADriver != nil {
		gpu.Driver = nvcc.ParseVersion(*devices[0].CUDADriver)
	}
	program, err := nvcc.FindToolFor("compute-sanitizer", gpu)
	if err != nil {
		return fmt.Errorf("--sanitize: %w", err)
	}
	const atOnce = 4 // each has its own copy of the buffers
	tools := sanitizer.Tools()
	findings := make([][]sanitizer.Finding, len(l.plan.Cases)*len(tools))
	runs, ctx := errgroup.WithContext(ctx)
	runs.SetLimit(atOnce)
	for i, e := range l.plan.Cases {
		if e.Result.Role == record.RoleOld || e.Result.Status != record.OK && !e.Result.Wrong() {
			continue
		}
		for j, tool := range tools {
			o := l.order()
			o.Sanitized, o.ReferenceParams = e.ID, l.plan.ReferenceParams
			runs.Go(func() (err error) {
				l.Progress(tool+": "+e.Result.Kernel, float64(i)/float64(len(l.plan.Cases)))
				findings[i*len(tools)+j], err = sanitizeCase(ctx, program, tool, o, e.Result.Wrong())
				return err
			})
		}
	}
	if err := runs.Wait(); err != nil {
		return fmt.Errorf("--sanitize: %w", err)
	}
	for i := range l.plan.Cases {
		addFindings(&l.plan.Cases[i], slices.Concat(findings[i*len(tools):][:len(tools)]...))
	}
	return nil
}

// sanitizeCase tries once more if the tool ends without a word, as it has done on a busy machine. A
// run that reported anything stands, so no error is lost to a second try.
func sanitizeCase(ctx context.Context, program, tool string, o order, knownWrong bool) ([]sanitizer.Finding, error) {
	findings, err := sanitizeOnce(ctx, program, tool, o, knownWrong)
	if errors.Is(err, sanitizer.ErrSilent) {
		return sanitizeOnce(ctx, program, tool, o, knownWrong)
	}
	return findings, err
}

func sanitizeOnce(ctx context.Context, program, tool string, o order, knownWrong bool) ([]sanitizer.Finding, error) {
	log, err := os.CreateTemp("", "cudakit-sanitizer-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(log.Name())
	defer log.Close()
	command := slices.Concat([]string{program}, sanitizer.Arguments(tool, log.Name()), worker.Command(Task))
	_, launchErr := worker.Run(ctx, worker.Task{Command: command, Request: o}, func(message) {})
	if kind := failure.KindOf(launchErr); kind == failure.Interrupted || kind == failure.Timeout {
		return nil, launchErr
	}
	findings, err := sanitizer.Read(tool, log)
	if errors.Is(err, sanitizer.ErrSilent) && launchErr != nil {
		return nil, fmt.Errorf("%w\n%s", err, launchErr.Error()) // the only clue
	}
	if len(findings) > 0 || knownWrong { // whose launch may well fail here too
		return findings, err
	}
	return nil, cmp.Or(err, launchErr)
}

func addFindings(e *entry, findings []sanitizer.Finding) {
	var reasons []string
	for _, f := range findings {
		if f.Warning {
			e.Result.Warnings.Add(record.CodeSanitizerWarning.Notef("%v", f))
		} else {
			reasons = append(reasons, f.String())
		}
	}
	if reasons == nil {
		if e.Result.Status == record.OK || e.Result.Wrong() {
			e.Result.Notes.Add(record.CodeSanitizerClean.Notef("compute-sanitizer's %s found no error", strings.Join(sanitizer.Tools(), ", ")))
		}
		return
	}
	if own, _, _ := strings.Cut(e.Result.Reason, "; find the line"); own != "" {
		reasons = append(reasons, own)
	}
	err := failure.Wrong.Errorf("%s", strings.Join(reasons, "\n"))
	measure.MarkFailed(&e.Result, err)
	e.Err = failure.ReportOf(err)
}

// launchForSanitizer launches one case once. Its buffers have no guard bands and are filled from the
// host, so the sanitizer sees their true ends and no kernel of ours.
func (s *session) launchForSanitizer(ctx context.Context, groups []*group) error {
	s.Timeout *= sanitizerSlowdown
	for _, g := range groups {
		for _, c := range g.cases {
			if c.ID != s.Sanitized {
				continue
			}
			target, _ := g.device.open()
			w := workload.NewWorkspace(target.Device, 0, s.watcher)
			s.watcher.Begin(c, workload.Activity{Kind: workload.Preparing})
			loaded, err := c.Load(ctx, w)
			if err == nil {
				err = w.Add(loaded.Buffers)
			}
			for i := 0; err == nil && i < len(loaded.Buffers); i++ {
				if b := loaded.Buffers[i]; b.Content != workload.Poison { // an output stays unset, for initcheck
					err = w.Refill(ctx, b, workload.Converted{Content: b.Content, From: b.Type}, 0)
				}
			}
			if err != nil {
				return err
			}
			return w.Launch(loaded, workload.Activity{})
		}
	}
	return failure.Internal.Errorf("the case %s was not planned again", s.Sanitized)
}
