package nvcc

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cudakit/internal/base/tool"
)

// compileWithRetries compiles again for as long as the outcome shows a setting that the source needs.
// Each setting changes at most once, so this ends.
func (b *builder) compileWithRetries(ctx context.Context) (tool.Output, error) {
	if looksArchSpecific(b.units[0].source) {
		b.useSpecificArch()
	}
	output, err := b.compile(ctx)
	for err == nil {
		changed, adjustErr := b.adjust(ctx, output)
		switch {
		case adjustErr != nil:
			return output, adjustErr
		case changed:
			output, err = b.compile(ctx)
		case b.mayNeedCPP20(output):
			// An older C++ has no one message for newer syntax, so the only test is to try.
			before := output
			b.Options.Std = "c++20"
			output, err = b.compile(ctx)
			if len(sourceErrors(output)) >= len(sourceErrors(before)) {
				b.Options.Std = ""
				return before, err
			}
		default:
			return output, nil
		}
	}
	return output, err
}

func (b *builder) mayNeedCPP20(output tool.Output) bool {
	otherCause := func(line string) bool {
		return strings.Contains(line, "No such file") || strings.Contains(line, "static assertion failed") && !strings.Contains(line, "20")
	}
	found := sourceErrors(output)
	return b.Options.Std == "" && b.embedded == nil && len(found) > 0 && !otherCause(found[0])
}

// sourceErrors are the lines that report an error in the source, and not in a name that was asked for.
func sourceErrors(output tool.Output) []string {
	return slices.DeleteFunc(errorLine.FindAllString(output.Stderr, -1), blamesName)
}

var (
	// Code behind these macros would silently be left out for a plain sm_90.
	archSpecificSource = regexp.MustCompile(`__CUDA_ARCH_(FEAT_SM|SPECIFIC__|FAMILY_SPECIFIC__)|\b(wgmma|tcgen05)\.`)
	// The second is how libcu++ reports an instruction that the target lacks.
	archSpecificError = regexp.MustCompile(`not supported on \.target|cannot be compiled for architecture|__cuda_ptx_\w+SM_\d+[af]`)
	relocatableError  = regexp.MustCompile(`requires separate compilation mode|Unresolved extern function`)
	flagInError       = regexp.MustCompile(`error.*(--extended-lambda|--expt-relaxed-constexpr)`)
	halfType          = regexp.MustCompile(`(?m)^(.*error.*|\s+\w+ types? (is|are): .*)\b(__)?(half|nv_bfloat16)2?\b`)
	cudaSyntax        = regexp.MustCompile(`\b__(global|device|host|constant)__\b|<<<`)
)

// adjust changes whatever the latest compile shows to be wrong, and reports whether there was any.
func (b *builder) adjust(ctx context.Context, output tool.Output) (bool, error) {
	log := output.Log()
	if newest := newestGCC(log); newest != 0 {
		return b.useOlderGCC(newest), nil
	}
	if header := missingHeader(log); header != "" {
		if b.torch.Package != "" || !isTorchHeader(header) {
			return false, nil
		}
		return true, b.useTorch(ctx, header)
	}
	changed := false
	for _, u := range b.units {
		if output.Failed && u.language != languageCUDA && cudaSyntax.MatchString(u.code) {
			u.language = languageCUDA
			changed = true
		}
	}
	if changed {
		return true, nil
	}
	if archSpecificError.MatchString(log) || archSpecificSource.Match(b.allUnits().ownContents()) {
		changed = b.useSpecificArch()
	}
	if relocatableError.MatchString(log) && !archSpecificError.MatchString(log) && !b.Options.Relocatable {
		b.Options.Relocatable = true
		changed = true
	}
	// Line information names each file, and ptxas cannot read a name that has a double quote.
	hasQuote := func(path string) bool { return strings.Contains(path, `"`) }
	if output.Failed && !b.Options.NoLineInfo && slices.ContainsFunc(b.allUnits().files, hasQuote) {
		b.Options.NoLineInfo = true
		changed = true
	}
	if output.Failed && b.torch.Package != "" && halfType.MatchString(log) && b.allowHalfOperators() {
		changed = true
	}
	if flag := flagInError.FindStringSubmatch(log); flag != nil && !slices.Contains(b.Options.Flags, flag[1]) {
		b.Options.Flags = append(slices.Clip(b.Options.Flags), flag[1])
		changed = true
	}
	if output.Failed && !blamesName(errorLine.FindString(log)) {
		return changed, nil // the source is at fault, and its declarations may be misread
	}
	renamed, err := b.wrapper.resolveNames(b.units[0].code, log, b.shownAs)
	return changed || renamed, err
}

// looksArchSpecific searches a source and the headers beside it for code that needs sm_90a or the like.
// That often saves a whole compile, since ptxas, which would complain, runs last.
func looksArchSpecific(source string) (found bool) {
	reachable(source, func(path string) (headers []string) {
		text, _ := readRegular(path) // it may be in another folder
		found = found || archSpecificSource.Match(text)
		for _, match := range quotedHeader.FindAllSubmatch(text, -1) {
			headers = append(headers, filepath.Join(filepath.Dir(path), string(match[2])))
		}
		return headers
	})
	return found
}

// useSpecificArch turns sm_90 into sm_90a, which has all of that GPU's features and runs on no other.
func (b *builder) useSpecificArch() bool {
	number, _ := strconv.Atoi(strings.TrimPrefix(b.Options.Arch, "sm_"))
	if number >= 90 {
		b.Options.Arch += "a"
	}
	return number >= 90
}
