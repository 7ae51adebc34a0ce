package verify

import (
	"context"
	"errors"
	"fmt"

	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
)

// This file has what schedule.go and stream.go share.

type steps = func(workload.Addresses) []launch.Step

// launchInstead is launch on the given inputs with other code. It returns a copy of the outputs.
func (k *candidate) launchInstead(ctx context.Context, trial string, setup, work steps) (arrays, error) {
	own := *k.c
	k.c.Setup, k.c.Steps = setup, work
	err := k.launch(ctx, given, k.substitute(trial), nil)
	k.c.Setup, k.c.Steps = own.Setup, own.Steps
	if err != nil {
		return nil, err
	}
	return k.keepResults(ctx)
}

// asWrong separates a wrong result from other errors.
func asWrong(err error) (*workload.WrongResult, error) {
	if wrong, is := errors.AsType[*workload.WrongResult](err); is {
		return wrong, nil
	}
	return nil, err
}

// isCausedBy reports whether the result differs in every disturbed launch and in no other, which
// neither atomics nor a kernel's own state bring about by chance. The order is irregular, since a state
// may go round in a cycle.
func isCausedBy(differs func(disturbed bool) (bool, error)) (bool, error) {
	for _, turn := range "--x-xx---xx-x-" {
		disturbed := turn == 'x'
		if different, err := differs(disturbed); err != nil || different != disturbed {
			return false, err
		}
	}
	return true, nil
}

// rewordedAs gives a wrong result another reason.
func rewordedAs(wrong *workload.WrongResult, format string, args ...any) error {
	return &workload.WrongResult{Reason: fmt.Sprintf(format, args...), Mismatch: wrong.Mismatch}
}
