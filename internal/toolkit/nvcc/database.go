package nvcc

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
)

// This file reads a compile_commands.json, as CMake and Bear write it.

// keptFlags are those that change a kernel's code. The architecture is the GPU's, and a flag that names a program
// is never taken from a file that the user did not name.
var keptFlags = []string{
	"-I", "--include-path", "-isystem", "--system-include", "-include", "--pre-include",
	"-D", "--define-macro", "-U", "--undefine-macro", "-std", "--std",
	"-use_fast_math", "--use_fast_math", "-ftz", "--ftz", "-prec-div", "--prec-div", "-prec-sqrt", "--prec-sqrt", "-fmad", "--fmad",
	"-maxrregcount", "--maxrregcount", "-restrict", "--restrict", "-extra-device-vectorization", "--extra-device-vectorization",
	"-expt-relaxed-constexpr", "--expt-relaxed-constexpr", "-expt-extended-lambda", "--expt-extended-lambda", "-extended-lambda", "--extended-lambda",
}

// ProjectFlags returns the flags with which a project compiles a file, and the database that has them. It looks
// in the file's folder and those above, and in their build folders. The database is "" if none has the file.
// Macros that overridden defines are left out.
func ProjectFlags(file string, overridden []string) (flags []string, database string, err error) {
	file, err = filepath.Abs(file)
	for folder := file; err == nil && folder != filepath.Dir(folder); {
		folder = filepath.Dir(folder)
		for _, database := range databasesIn(folder) {
			args, from, err := commandFor(file, database)
			if err != nil {
				return nil, "", fmt.Errorf("cannot read %s: %w; make it again, or remove it", database, err)
			}
			if args != nil {
				return keep(args, from, overridden), database, nil
			}
		}
	}
	return nil, "", err
}

func databasesIn(folder string) []string {
	const name = "compile_commands.json"
	paths := []string{filepath.Join(folder, name)}
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if strings.Contains(entry.Name(), "build") {
			paths = append(paths, filepath.Join(folder, entry.Name(), name))
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !isRegular(path) })
}

func resolvedFrom(folder, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}

// commandFor returns nil if the database lacks the file. folder is where the command runs.
func commandFor(file, database string) (args []string, folder string, err error) {
	var commands []struct {
		Directory, File, Command string
		Arguments                []string
	}
	text, err := os.ReadFile(database)
	if err == nil {
		err = json.Unmarshal(text, &commands)
	}
	wanted, _ := os.Stat(file)
	for _, c := range commands {
		folder = resolvedFrom(filepath.Dir(database), c.Directory)
		if info, _ := os.Stat(resolvedFrom(folder, c.File)); err != nil || !os.SameFile(info, wanted) {
			continue
		}
		args = c.Arguments
		if args == nil {
			args, err = shellquote.Split(c.Command)
		}
		if err == nil {
			args, err = withOptionFiles(args, folder)
		}
		return args, folder, err
	}
	return nil, "", err
}

// withOptionFiles puts each --options-file's words in its place. CMake keeps the include folders in one.
func withOptionFiles(args []string, folder string) (all []string, err error) {
	for i := 0; i < len(args); i++ {
		name, path, joined := strings.Cut(args[i], "=")
		if name != "--options-file" && name != "-optf" || !joined && i+1 == len(args) {
			all = append(all, args[i])
			continue
		}
		if !joined {
			i++
			path = args[i]
		}
		text, err := os.ReadFile(resolvedFrom(folder, path))
		if err != nil {
			return nil, err
		}
		words, err := shellquote.Split(string(text))
		if err != nil {
			return nil, err
		}
		all = append(all, words...)
	}
	return all, nil
}

func keep(args []string, folder string, overridden []string) (kept []string) {
	for _, f := range parseFlags(args) {
		isOverridden := (f.name == "-D" || f.name == "--define-macro") &&
			slices.ContainsFunc(overridden, func(define string) bool { return macroName(define) == macroName(f.value) })
		if slices.Contains(keptFlags, f.name) && !isOverridden {
			kept = append(kept, f.words...)
		}
	}
	return MoveFlagPaths(kept, func(path string) string { return resolvedFrom(folder, path) })
}
