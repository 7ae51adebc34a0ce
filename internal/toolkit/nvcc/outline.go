package nvcc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// outline is what a file declares, read with empty files in place of PyTorch's headers. Those take
// seconds to preprocess, and half a minute to compile, so a wrong name has to show before either.
type outline struct {
	declarations []declaration
	// code has a placeholder for each of the literals, which the scan of declarations would drop.
	code     string
	literals []string
	// tensorType matches the names of tensors, with the file's own aliases.
	tensorType *regexp.Regexp
}

const literalPrefix = "cudakit_literal_"

var (
	anyInclude  = regexp.MustCompile(`(?m)^[ \t]*#[ \t]*include[ \t]*(["<])([^">\n]+)`)
	placeholder = regexp.MustCompile(literalPrefix + `\d+`)
	tensorAlias = regexp.MustCompile(`\busing\s+(\w+)\s*=[^;]*\bTensor\b|\btypedef\b[^;]*\bTensor\b[^;]*?(\w+)\s*;`)
	// exportedName matches m.def("forward", &f) and m.impl("forward", TORCH_FN(f)), up to the function.
	exportedName = regexp.MustCompile(`\.(?:def|impl)\s*\(\s*(` + literalPrefix + `\d+(?:\s*` + literalPrefix + `\d+)*)\s*,\s*` +
		`(?:torch::kC\w+\s*,\s*|(?:torch::wrap_pybind_function|TORCH_FN)\s*\(\s*)?&?\s*([\w:]+(?:<[^()]*>)?)\s*[,)]`)
)

// torchHeaders lists the headers of PyTorch and Python that a file and its own headers name.
func (j *job) torchHeaders() (headers []string) {
	reachable(j.Source, func(path string) (own []string) {
		text, _ := readRegular(path) // the compiler reports one that is missing
		for _, match := range anyInclude.FindAllSubmatch(text, -1) {
			header := string(match[2])
			if isTorchHeader(header) || header == "Python.h" || strings.HasPrefix(header, "pybind11/") {
				headers = append(headers, header)
			} else if folder := folderWith(slices.Concat([]string{filepath.Dir(path)}, j.Options.Includes), header); folder != "" {
				own = append(own, filepath.Join(folder, header))
			}
		}
		return own
	})
	return slices.DeleteFunc(headers, func(header string) bool { return !filepath.IsLocal(header) })
}

// UsesPyTorch reports whether r.Path, or a header of its own, includes one of PyTorch's. It starts no program.
func UsesPyTorch(r Request) bool {
	o := options{Includes: slices.Clone(r.Includes)}
	_ = o.addFlags(r.Flags) // the compile reports a bad one
	j := job{Source: r.Path, Options: o}
	return slices.ContainsFunc(j.torchHeaders(), isTorchHeader)
}

// readOutline returns nil for a file that does not use PyTorch.
func (c *Compiler) readOutline(ctx context.Context, j *job) (*outline, error) {
	headers := j.torchHeaders()
	if !slices.ContainsFunc(headers, isTorchHeader) {
		return nil, nil
	}
	b, err := c.newBuilder(j)
	if err != nil {
		return nil, err
	}
	defer b.remove()
	for _, header := range headers {
		empty := b.path("empty", header)
		if err := errors.Join(os.MkdirAll(filepath.Dir(empty), 0o700), os.WriteFile(empty, nil, 0o600)); err != nil {
			return nil, workspaceError(err)
		}
	}
	b.Options.SystemIncludes = []string{b.path("empty")}
	if err := b.writePreprocessorArguments(); err != nil {
		return nil, err
	}
	directive, _ := includeDirective(b.units[0].included()) // checked with the job
	if err := os.WriteFile(b.path("outline.cu"), []byte(directive), 0o600); err != nil {
		return nil, workspaceError(err)
	}
	// Without its headers the file may meet an #error. What is wrong with it shows in the real compile.
	output, err := b.run(ctx, b.nvcc, slices.Concat(
		[]string{"-E", b.path("outline.cu"), "-arch=" + b.Options.virtualArch(), "-Xcompiler", "@" + b.path(responseName)},
		b.Options.nvccFlags(languageCUDA)))
	if err != nil {
		return nil, err
	}
	return newOutline(readPreprocessed(output.Stdout).code), nil
}

func newOutline(code string) *outline {
	o := &outline{}
	o.code = literal.ReplaceAllStringFunc(code, func(text string) string {
		if text == `"C"` || text[0] == '\'' { // a linkage, or a character
			return text
		}
		o.literals = append(o.literals, text)
		return fmt.Sprint(" ", literalPrefix, len(o.literals)-1, " ")
	})
	o.declarations = scanDeclarations(o.code)
	names := "Tensor|TensorList"
	for _, match := range tensorAlias.FindAllStringSubmatch(o.code, -1) {
		names += "|" + match[1] + match[2]
	}
	o.tensorType = regexp.MustCompile(`\b(` + names + `)\b`)
	return o
}

func (o *outline) withLiterals(text string) string {
	return placeholder.ReplaceAllStringFunc(text, func(name string) string {
		i, _ := strconv.Atoi(strings.TrimPrefix(name, literalPrefix))
		if i >= len(o.literals) { // the user's own word
			return name
		}
		return o.literals[i]
	})
}

// functionsFor returns the declarations that a name may mean, and that name as C++ knows it. The user may
// also give the name under which the file exports a function to Python.
func (o *outline) functionsFor(name typedName) ([]declaration, typedName) {
	functions := declaredOn(onHost, o.declarations)
	if found := declaredAs(name.Base, functions); len(found) > 0 {
		return found, name
	}
	var exported []string
	for _, match := range exportedName.FindAllStringSubmatch(o.code, -1) {
		text, _, _ := strings.Cut(strings.NewReplacer(`"`, "", " ", "").Replace(o.withLiterals(match[1])), "(")
		if text == name.Base {
			exported = append(exported, match[2])
		}
	}
	if len(exported) != 1 { // an operator may have a function for each device
		return nil, name
	}
	function, err := parseName(exported[0], "function")
	if err != nil {
		return nil, name
	}
	return declaredAs(function.Base, functions), function
}

func (o *outline) usesTensors(d declaration) bool {
	return o.tensorType.MatchString(d.head + " " + d.paramList())
}

// TakeTensors reports, for each of r.Functions, whether it takes or returns PyTorch's tensors, and so is for
// CompileExtension. It starts no program unless the file includes PyTorch's headers, and never compiles.
func (c *Compiler) TakeTensors(ctx context.Context, r Request) ([]bool, error) {
	j, err := c.fileJob(r, productExtension)
	if err != nil {
		return nil, err
	}
	take := make([]bool, len(j.Functions))
	o, err := c.readOutline(ctx, j)
	if o == nil {
		return take, err
	}
	for i, name := range j.Functions {
		found, resolved := o.functionsFor(name)
		if len(found) == 0 && o.code != "" && !newOwnNames(o.code).has(name.Base) {
			_, err := resolveFunction(name, o.declarations, true, j.shownAs)
			return nil, err
		}
		take[i] = slices.ContainsFunc(fittingOverloads(resolved, found), o.usesTensors)
	}
	return take, nil
}

// fittingOverloads keeps the declarations that have the parameter types of a name, if it gives any and some do.
func fittingOverloads(name typedName, all []declaration) []declaration {
	if name.Params == "" {
		return all
	}
	typeWords := func(param string) string {
		return strings.Join(strings.Fields(strings.TrimSuffix(param, paramName(param))), "")
	}
	sameType := func(typed, declared string) bool { return typeWords(typed) == typeWords(declared) }
	typed := splitList(name.Params[1 : len(name.Params)-1])
	fitting := slices.DeleteFunc(slices.Clone(all), func(d declaration) bool { return !slices.EqualFunc(typed, d.Params, sameType) })
	if len(fitting) == 0 {
		return all
	}
	return fitting
}

var (
	lastWord = regexp.MustCompile(`[ &*>](\w+)$`)
	typeWord = regexp.MustCompile(`^(const|char|short|int|long|double)$`)
)

// paramName returns "x" for "const at::Tensor& x", and "" for a type alone.
func paramName(param string) string {
	match := lastWord.FindStringSubmatch(strings.TrimPrefix(param, "const "))
	if match == nil || typeWord.MatchString(match[1]) {
		return ""
	}
	return match[1]
}
