package python

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cudakit/internal/base/expr"
	"cudakit/internal/base/failure"
	"cudakit/internal/frontend"
	"cudakit/internal/frontend/bind"
	"cudakit/internal/frontend/cuda"
)

// wanted is a function as the user named it. With no name, it is the file's usual one.
type wanted struct{ file, name string }

// request is a frontend.Request, split into its Python and its CUDA.
type request struct {
	frontend.Request
	sweep *bind.Sweep
	// files are those of the candidates in Python.
	files []string
	// Each has an empty file unless it is in Python.
	referenceName, inputs wanted
	// forCUDA has the other files.
	forCUDA frontend.Request
	// compiled says what kinds of function those files have. prepare fills it in.
	compiled cuda.Contents
}

func (r *request) hasCUDA() bool { return len(r.forCUDA.Source.Files) > 0 }

// needsReference is true even with nothing to check if the file may also have the inputs.
func (r *request) needsReference() bool {
	return r.referenceName.file != "" && (r.Checked || r.referenceName.name == "" || len(r.files) > 0)
}

func readRequest(given frontend.Request) (r *request, err error) {
	source := *given.Source
	r = &request{Request: given, forCUDA: given}
	r.files = slices.DeleteFunc(slices.Clone(source.Files), func(file string) bool { return !frontend.IsPython(file) })
	if file, name := frontend.SplitReference(source.Reference); frontend.IsPython(file) {
		r.referenceName = wanted{file, name}
	} else if file == "" && name != "" && frontend.IsPython(source.Files[0]) {
		r.referenceName = wanted{source.Files[0], name}
		source.Reference = source.Files[0] + ":" + name
	}
	if r.inputs, err = r.readInputs(source.Inputs); err != nil {
		return nil, failure.InFlag("--inputs", err)
	}
	for _, file := range append(slices.Clone(r.files), r.referenceName.file, r.inputs.file) {
		if info, err := os.Stat(file); file != "" && err != nil {
			return nil, fmt.Errorf("cannot read %s: %w; check the path", file, errors.Unwrap(err))
		} else if file != "" && !info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s is not a file; name a .py file", file)
		}
	}

	source.Calls = scopeCalls(source, filepath.Clean)
	r.Source, r.forCUDA.Source = &source, withoutPython(source)
	if given.Old != nil {
		old := *given.Old
		old.Calls = scopeCalls(old.Source, old.Path)
		old.Source = *withoutPython(old.Source)
		r.forCUDA.Old = &old
		if len(old.Files) == 0 {
			r.forCUDA.Old = nil
		}
	}
	if r.sweep, err = bind.NewSweep(source); err != nil {
		return nil, err
	}
	return r, r.checkFlags()
}

// readInputs looks for a bare name in the first Python file that has it.
func (r *request) readInputs(text string) (wanted, error) {
	file, name := frontend.SplitReference(text)
	if text == "" || frontend.IsPython(file) {
		return wanted{file, name}, nil
	}
	files := slices.DeleteFunc(append(slices.Clone(r.files), r.referenceName.file), func(file string) bool { return file == "" })
	if file != "" || len(files) == 0 {
		return wanted{}, errors.New("it takes a function in Python; write FILE.py:NAME")
	}
	first := max(0, slices.IndexFunc(files, func(file string) bool { return defines(file, name) }))
	return wanted{files[first], name}, nil
}

// defines reports whether a file seems to have a function of that name, without running or compiling it.
func defines(file, name string) bool {
	word := regexp.QuoteMeta(strings.FieldsFunc(name+" _", func(r rune) bool { return strings.ContainsRune(".<( ", r) })[0])
	pattern := `\b` + word + `\s*\(`
	if frontend.IsPython(file) {
		pattern = `(?m)^\s*(def|class|from .* import|import) .*\b` + word + `\b|^\s*` + word + `\s*[=:,]`
	}
	text, _ := os.ReadFile(file)
	return regexp.MustCompile(pattern).Match(text)
}

// scopeCalls gives each name of --call to the files that have it, where Python and CUDA stand side by side.
func scopeCalls(s frontend.Source, path func(string) string) (calls []string) {
	others := withoutPython(s).Files
	if len(others) == 0 || len(others) == len(s.Files) {
		return s.Calls
	}
	for _, text := range s.Calls {
		if strings.Contains(text, "=") {
			calls = append(calls, text)
			continue
		}
		for _, name := range expr.SplitList(text) {
			files := slices.DeleteFunc(slices.Clone(s.Files), func(file string) bool { return !defines(path(file), name) })
			if len(files) == 0 {
				files = others // whose headers may have it
			}
			for _, file := range files {
				calls = append(calls, file+"="+name)
			}
		}
	}
	return calls
}

// withoutPython leaves out the Python files, and the names that are for them alone.
func withoutPython(s frontend.Source) *frontend.Source {
	s.Files = slices.DeleteFunc(slices.Clone(s.Files), frontend.IsPython)
	s.Calls = slices.DeleteFunc(slices.Clone(s.Calls), func(text string) bool {
		file, _, isScoped := strings.Cut(text, "=")
		return isScoped && frontend.IsPython(file)
	})
	return &s
}

// checkFlags refuses the flags that would do nothing.
func (r *request) checkFlags() error {
	s := r.Source
	switch {
	case r.hasCUDA():
		return nil
	case len(s.Kernels) > 0:
		return errors.New("--kernel is for a .cu file; name the Python function that launches the kernel with --call")
	case len(s.Blocks)+len(s.Grids)+len(s.Shareds) > 0:
		return errors.New("--block, --grid and --shared are for a --kernel, and a Python function launches its own; make them its parameters, and give --arg")
	case len(s.Setups) > 0:
		return errors.New("--setup is for a .cu file; a Python file can set itself up when it is imported")
	case s.HasCompilerFlags():
		return errors.New("the flags for compiling do not reach a Python file; make the choice a parameter of its function, and give --arg")
	case s.Reference != "" && r.referenceName.file == "":
		return errors.New("a Python function needs a reference in Python; write --reference FILE.py:NAME")
	}
	return nil
}
