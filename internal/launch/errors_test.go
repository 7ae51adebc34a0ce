package launch

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"cudakit/internal/base/failure"
)

func TestEachKnownTroubleHasItsOwnCauseAndRemedy(t *testing.T) {
	const unknownCode = 12345
	seen := map[string]int{}
	for _, code := range []int{
		unknownCode, 2, 3, 34, 35, 36, 46, 100, 101, 102, 200, 209, 214, 220, 222, 226, 304,
		801, 802, 803, 804, 805, 806, 807, 808, 809, 810, 811, 911, 999,
	} {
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
		{Error{Code: 721}, failure.Wrong, true, false},
		{Error{Code: 810}, failure.Machine, true, false},
		{Error{Code: 911}, failure.Machine, true, false},
		{Error{Code: 912}, failure.Input, false, false},
		{Error{Code: 69}, failure.Input, false, false},
		{Error{Code: 807}, failure.Machine, false, false},
		{Error{Code: 221}, failure.Machine, false, true},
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

// A new toolkit may add to the sticky errors, so the list comes from its header.
func TestEveryErrorThatCUDACallsStickyIsSo(t *testing.T) {
	headers, _ := filepath.Glob(filepath.Join(filepath.Dir(os.Getenv("CUDAKIT_NVCC")), "../targets/*/include/driver_types.h"))
	if len(headers) == 0 {
		t.Skip("needs the headers of the nvcc that CUDAKIT_NVCC names")
	}
	text, err := os.ReadFile(headers[0])
	if err != nil {
		t.Fatal(err)
	}
	sticky := regexp.MustCompile(`terminated[\s*]+and[\s*]+relaunched[^/]*/\s*(cudaError\w+)\s*=\s*(\d+)`).FindAllSubmatch(text, -1)
	if len(sticky) < 10 {
		t.Errorf("%s lists only %d sticky errors", headers[0], len(sticky))
	}
	for _, match := range sticky {
		if code, _ := strconv.Atoi(string(match[2])); !KillsContext(&Error{Code: code}) {
			t.Errorf("%s (%d) is not taken to kill the context", match[1], code)
		}
	}
}
