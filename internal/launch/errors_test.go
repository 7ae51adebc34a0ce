package launch

import (
	"fmt"
	"strings"
	"testing"

	"cudakit/internal/failure"
)

func TestEachKnownTroubleHasItsOwnCauseAndRemedy(t *testing.T) {
	const unknownCode = 12345
	seen := map[string]int{}
	for _, code := range []int{unknownCode, 2, 3, 34, 35, 46, 100, 101, 209, 214, 220, 222, 226, 802, 803, 804, 999} {
		err := &Error{Code: code}
		if failure.KindOf(err) != failure.Machine || strings.Contains(err.Error(), "\n") {
			t.Errorf("error %d is of kind %d and reads %q", code, failure.KindOf(err), err)
		}
		for _, text := range []string{err.explain().cause, err.Remedy()} {
			if other, repeated := seen[text]; repeated || text == "" {
				t.Errorf("errors %d and %d both say %q", other, code, text)
			}
			seen[text] = code
		}
	}
}

func TestErrorsAreClassified(t *testing.T) {
	for _, test := range []struct {
		err              Error
		kind             failure.Kind
		kills, lacksCode bool
	}{
		{Error{Code: CodeIllegalAddress}, failure.Wrong, true, false},
		{Error{Code: 719}, failure.Wrong, true, false},
		{Error{Code: 214}, failure.Machine, true, false},
		{Error{Code: 702}, failure.Timeout, true, false},
		{Error{Code: CodeOutOfMemory}, failure.Machine, false, false},
		{Error{Code: CodeNoKernelImage}, failure.Machine, false, true},
		{Error{Code: codePTXTooNew}, failure.Machine, false, true},
		{Error{Code: CodeInvalidConfiguration, Stage: AtLaunch}, failure.Input, false, false},
		{Error{Code: CodeInvalidValue, Stage: AtLaunch}, failure.Input, false, false},
		{Error{Code: CodeInvalidValue}, failure.Machine, false, false},
	} {
		err := fmt.Errorf("wrapped: %w", &test.err)
		if failure.KindOf(err) != test.kind || KillsContext(err) != test.kills || LacksKernelImage(err) != test.lacksCode {
			t.Errorf("%v: kind %d, kills the context %t, lacks an image %t", err, failure.KindOf(err), KillsContext(err), LacksKernelImage(err))
		}
	}
}

func TestExplanationsQuoteTheMachine(t *testing.T) {
	t.Setenv("CUDA_VISIBLE_DEVICES", "7")
	for want, err := range map[string]*Error{
		`CUDA_VISIBLE_DEVICES="7"`:                            {Code: CodeNoDevice},
		"no NVIDIA driver":                                    {Code: CodeInsufficientDriver, Versions: Versions{Runtime: 13000}},
		"runs CUDA 12.4, but this binary was built with 13.0": {Code: CodeInsufficientDriver, Versions: Versions{Driver: 12040, Runtime: 13000}},
		"update the driver to 525":                            {Code: CodeInsufficientDriver, Versions: Versions{Driver: 11080, Runtime: 12090}},
	} {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%q lacks %q", err, want)
		}
	}
}
