package nvcc

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"cudakit/internal/base/failure"
	"cudakit/internal/result/record"
)

var (
	errorLine = regexp.MustCompile(`(?m)^\S.*: (\w+ )?error\b.*`)
	// nameError matches nvcc's or GCC's message about a name from --kernel or --call. The wrapper's #line
	// makes the compiler give the name as the file.
	nameError   = regexp.MustCompile(`^((?:` + kernelLabel + `|` + functionLabel + `).*?)(?:\(\d\)|:\d:\d+): (.*)`)
	headerError = regexp.MustCompile(`fatal error: '?([^\s':]+)(?:: No such file|' file not found)`)
	// generatedFile matches the files of a unit's folder, without the workspace's path.
	generatedFile = regexp.MustCompile(`\b(release|with\d+)/` + wrapperStem + `\.[\w.]+`)
	forName       = regexp.MustCompile(`at line \d of (` + kernelLabel + `|` + functionLabel + `)`)
)

// blamesName reports whether an error is in a name from --kernel or --call, and not in the source.
func blamesName(line string) bool {
	return nameError.MatchString(line) || strings.HasPrefix(line, thunkLabel)
}

// missingHeader returns the header at which the preprocessor stopped, or "".
func missingHeader(log string) string {
	if match := headerError.FindStringSubmatch(log); match != nil {
		return match[1]
	}
	return ""
}

// CompileError says that the compiler refused the code, with these settings. It is a failure.Input.
type CompileError struct {
	Summary string // "k.cu does not compile", and a remedy if one is known
	Log     string // the compiler's message
}

func (e *CompileError) Error() string { return e.Summary + ":\n" + e.Log }

// FailureKind makes it a failure.Classified.
func (e *CompileError) FailureKind() failure.Kind { return failure.Input }

// compileError shows the compiler's own message, and blames the machine if the source is not at fault.
func (b *builder) compileError(ctx context.Context, log string) error {
	// If only the wrapper's own code has errors, they are all that there is to show.
	message := b.asTyped(cmp.Or(b.cleanLog(log), b.portable(log)))
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(log, phrase) })
	}
	kind, cause, remedy := failure.Input, b.shownAs+" does not compile", ""
	first := errorLine.FindString(message) // the source is compiled before the names, so its errors come first
	switch {
	case strings.HasPrefix(first, kernelLabel):
		cause = "--kernel does not fit the template in " + b.shownAs
		remedy = "give a type or a value for each of its parameters, such as float for typename T and 16 for int N"
	case strings.HasPrefix(first, functionLabel):
		cause = "the name does not fit a function in " + b.shownAs
		remedy = "give every template argument, and for an overload its parameter types, as in 'run<float>(float*, int)'"
	}
	for _, path := range b.With {
		if shown := b.asTyped(path); strings.HasPrefix(first, shown) {
			cause = shown + " does not compile"
		}
	}
	header := missingHeader(log)
	part, isNVIDIAs := findComponent(header, func(c component) string { return c.headers })
	switch {
	case newestGCC(log) != 0:
		return failure.Machine.Errorf("%s takes no g++ newer than %d; install that one, as with `sudo apt install g++-%[2]d`, "+
			"which is used unless NVCC_CCBIN or -ccbin names another", b.nvcc, newestGCC(log))
	case says("Failed to preprocess host compiler properties", "unsupported GNU version", "unsupported clang version",
		"cannot execute 'cc1plus'"):
		kind, remedy = failure.Machine, "install a g++ that this nvcc supports, or name one in NVCC_CCBIN"
	case says("cuda_runtime.h: No such file", "cicc: not found", "ptxas: not found"):
		kind, remedy = failure.Machine, "the CUDA toolkit is incomplete, so install it again"
	case isNVIDIAs:
		return failure.Machine.Errorf("%s includes %s, which the CUDA toolkit lacks; run %s", b.shownAs, header, b.installCommand(ctx, part))
	case header == "Python.h" && b.torch.Package != "":
		return failure.Machine.Errorf("%s needs Python's headers; run `sudo apt install python3-dev`", b.shownAs)
	case says("died due to signal 9", "Killed signal", "Cannot allocate memory"):
		kind, remedy = failure.Machine, "the compiler was killed, so check the free memory"
	case says("Unsupported gpu architecture"):
		remedy = "use a CUDA toolkit that knows " + b.Options.Arch + ", or another architecture"
	case strings.HasPrefix(first, kernelLabel) && says(`cannot deduce "auto" type`):
		remedy = "give every template argument, and for an overload its parameter types, as in 'fill<float>(float*, int)'"
	case remedy == "" && b.Options.Std != "" && b.Options.Std < "c++20" && says("concept", "requires", `"std" has no member`, "C++20"):
		remedy = "if it needs a newer C++ than " + b.Options.Std + ", give --std c++20"
	}
	if remedy != "" {
		cause += "; " + remedy
	}
	if kind == failure.Machine {
		return kind.Errorf("%s:\n%s", cause, message)
	}
	return &CompileError{Summary: cause, Log: message}
}

// cleanLog removes from a log what the user did not write: the wrapper, the workspace and statistics.
func (b *builder) cleanLog(log string) string {
	log = strings.NewReplacer(b.path(sourcesFolder)+"/", "", b.path()+"/", "").Replace(log)
	rename := func(file string) string {
		if strings.HasSuffix(file, ".ptx") {
			return "(generated PTX)"
		}
		i := slices.IndexFunc(b.units, func(u *unit) bool { return strings.HasPrefix(file, u.folder+"/") })
		if i <= 0 {
			return b.Source
		}
		return b.units[i].source
	}
	var kept []string
	lines := strings.Split(log, "\n")
	for i := 0; i < len(lines); i++ {
		line := strings.TrimRight(lines[i], "\r ")
		switch {
		case nameError.MatchString(line):
			// Only the first complaint about a name helps; the rest follow from it.
			parts := nameError.FindStringSubmatch(line)
			repeats := slices.ContainsFunc(kept, func(earlier string) bool { return strings.HasPrefix(earlier, parts[1]+": error") })
			if !repeats && !strings.Contains(line, "cudakit_") && !strings.HasPrefix(parts[2], " ") && !strings.HasPrefix(parts[2], "note") {
				kept = append(kept, parts[1]+": "+parts[2])
			}
		case strings.HasPrefix(line, thunkLabel):
			for i+1 < len(lines) && strings.HasPrefix(lines[i+1], " ") {
				i++
			}
		case strings.Contains(line, "cudakit_instance_"), strings.Contains(line, thunkLabel):
			if i+1 < len(lines) && strings.TrimSpace(lines[i+1]) == "^" {
				i++
			}
		case strings.Contains(line, "from ") && generatedFile.MatchString(line): // the end of a chain of includes
			if last := len(kept) - 1; last >= 0 && strings.HasPrefix(line, " ") {
				kept[last] = strings.TrimSuffix(kept[last], ",") + ":"
			}
		case line == "", strings.HasPrefix(line, functionLabel), isResourceUsage(line), strings.HasPrefix(line, "Remark: The warnings can be suppressed"):
		case strings.Contains(line, " detected in the compilation of "): // it would count the errors left out
		default:
			kept = append(kept, forName.ReplaceAllString(generatedFile.ReplaceAllStringFunc(line, rename), "for $1"))
		}
	}
	return strings.Join(kept, "\n")
}

// asTyped names the source, and the files beside it, as the user did. The cache holds absolute
// paths, since the next request may spell the same file differently.
func (j *job) asTyped(message string) string {
	pairs := []string{j.Source, j.shownAs}
	if folder := folderOf(j.Source); len(folder) > 1 { // a lone slash is in every path
		pairs = append(pairs, folder, folderOf(j.shownAs))
	}
	return strings.NewReplacer(pairs...).Replace(message)
}

// folderOf is a path up to and including its last slash, uncleaned.
func folderOf(path string) string { return path[:strings.LastIndexByte(path, '/')+1] }

// warningsIn splits a cleaned log into messages. An indented line continues the one before it, and
// a chain of includes leads up to the one after it.
func warningsIn(log string) []string {
	var warnings []string
	inIncludeChain := false
	for line := range strings.SplitSeq(log, "\n") {
		indented := strings.HasPrefix(line, " ")
		switch last := len(warnings) - 1; {
		case line == "":
		case last >= 0 && (indented || inIncludeChain || strings.Contains(line, ": note: ")):
			warnings[last] += "\n" + line
		default:
			warnings = append(warnings, line)
		}
		if !indented {
			inIncludeChain = strings.HasPrefix(line, "In file included from ")
		}
	}
	return record.AppendNew(nil, warnings...) // the host's and the device's compile both see the whole file
}
