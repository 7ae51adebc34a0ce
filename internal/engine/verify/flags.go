package verify

import (
	"errors"
	"fmt"
	"strconv"

	"cudakit/internal/base/failure"
	"cudakit/internal/engine/workload"
)

// This file words an assumption: what went wrong, and the values of --arg that show it.

// symptom leaves out the advice, which is for a kernel that fails on the user's own arguments.
func symptom(cause error) string {
	if wrong, is := errors.AsType[*workload.WrongResult](cause); is && wrong.Symptom != "" {
		return wrong.Symptom
	}
	what, _ := failure.Split(cause)
	return what
}

func argFlag(b workload.Buffer) string { return "--arg " + b.Name }

// flagsFor returns the flags that give the random inputs of a set.
func flagsFor(set inputSet, buffers []workload.Buffer) map[string]string {
	with := map[string]string{}
	for _, b := range set.changed(buffers) {
		if r, isRandom := set.content(b).(workload.Random); isRandom && b.Role != workload.Unused && !b.Scratch {
			with[argFlag(b)] = withLength(randomText(r), b)
		}
	}
	return with
}

func randomText(r workload.Random) string {
	number := func(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }
	switch {
	case r.Masked:
		return "masked"
	case r.Step != 0:
		return fmt.Sprintf("random(%s,%s,%s)", number(r.Low), number(r.High), number(r.Step))
	}
	return fmt.Sprintf("random(%s,%s)", number(r.Low), number(r.High))
}

func withLength(fill string, b workload.Buffer) string {
	if b.Length == "" {
		return fill
	}
	return fill + ":" + b.Length
}

// withPrefix is for offset(1) and strided, which leave the rest of a buffer's --arg as it is.
func withPrefix(prefix string, b workload.Buffer) string {
	if b.Spec == "" {
		return prefix
	}
	return prefix + "+" + b.Spec
}
