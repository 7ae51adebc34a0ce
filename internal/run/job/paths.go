package job

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cudakit/internal/frontend"
	"cudakit/internal/kernels"
	"cudakit/internal/toolkit/nvcc"
)

// pathRule says where an option's values hold paths. It returns the values with each path changed by move.
type pathRule func(texts []string, move func(path string) string) []string

// inEach makes a pathRule of a rule for one value.
func inEach(rule func(text string, move func(string) string) string) pathRule {
	return func(texts []string, move func(string) string) (moved []string) {
		for _, text := range texts {
			moved = append(moved, rule(text, move))
		}
		return moved
	}
}

var (
	compilerFlags pathRule = nvcc.MoveFlagPaths

	wholeValue = inEach(func(text string, move func(string) string) string { return move(text) })

	// libraryFile leaves a library's bare name, such as cublas.
	libraryFile = inEach(func(text string, move func(string) string) string {
		if info, err := os.Stat(text); err == nil && !info.IsDir() && strings.ContainsAny(text, "./") {
			return move(text)
		}
		return text
	})

	// functionFile is for FILE:NAME.
	functionFile = inEach(func(text string, move func(string) string) string {
		if file, function, _ := frontend.PythonReference(text); file != "" {
			return strings.TrimSuffix(move(file)+":"+function, ":")
		}
		return text
	})
)

// arrayAfter is for a value in which a file follows one of the marks.
func arrayAfter(marks ...string) pathRule {
	return inEach(func(text string, move func(string) string) string {
		for _, mark := range marks {
			if head, path, found := strings.Cut(text, mark); found {
				return head + mark + move(strings.TrimPrefix(path, "@"))
			}
		}
		return text
	})
}

// MovePaths returns a copy of the job in which move has changed every path.
func (j Job) MovePaths(move func(path string) string) Job {
	j = j.clone()
	if spec, err := kernels.Lookup(j.Builtin); err == nil {
		for name, text := range j.Params {
			if param, _ := spec.Param(name); param.Kind == kernels.File {
				j.Params[name] = move(text)
			}
		}
	}
	for _, o := range j.Given() {
		if o.PerFile {
			o.Set(leadingFile(j.Source.Files)(o.Texts(), move)...)
		}
		if o.Paths != nil {
			o.Set(o.Paths(o.Texts(), move)...)
		}
	}
	if j.Source != nil {
		j.Source.Files = wholeValue(j.Source.Files, move)
	}
	return j
}

// Paths returns every file and folder that the job names. That of an array may end in :NAME.
func (j Job) Paths() (paths []string) {
	j.MovePaths(func(path string) string {
		paths = append(paths, path)
		return path
	})
	slices.Sort(paths)
	return slices.Compact(paths)
}

// leadingFile is for a value that is meant for one of the files alone, as in new.cu=512 or new.cu:a=2.
func leadingFile(files []string) pathRule {
	return inEach(func(text string, move func(string) string) string {
		for _, file := range files {
			for _, spelling := range []string{file, filepath.Clean(file)} {
				if rest, found := strings.CutPrefix(text, spelling); found && strings.IndexAny(rest, "=:") == 0 {
					return move(file) + rest
				}
			}
		}
		return text
	})
}
