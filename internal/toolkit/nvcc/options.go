package nvcc

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cudakit/internal/base/failure"
)

// shellCharacters have a meaning to the shell through which nvcc starts each of its phases.
const shellCharacters = "$`\"'\\;&|<>()*?[]{}#~!\n\r\t"

// options are the checked settings of a compile. Folders and macros reach the preprocessor through
// a response file, past nvcc, which would split them at commas and let its shell expand them.
type options struct {
	Arch           string
	Std            string // "c++20", or empty for nvcc's default
	Relocatable    bool   // -rdc=true
	NoLineInfo     bool
	Includes       []string // absolute, as are all folders
	SystemIncludes []string
	Macros         []string // "-DNAME=VALUE" and "-UNAME", of which the last wins
	Flags          []string
	Link           []string // names as for -l, and absolute paths
	LibraryFolders []string
}

var standard = regexp.MustCompile(`^c\+\+\d\d$`)

func newOptions(r Request) (options, error) {
	o := options{Arch: r.Arch, Std: r.Std, Includes: slices.Clone(r.Includes), Macros: prefixed("-D", r.Defines), Link: slices.Clone(r.Link)}
	if err := o.addFlags(r.Flags); err != nil {
		return o, err
	}
	if typed := o.Std; typed != "" {
		o.Std = "c++" + strings.TrimPrefix(typed, "c++")
		if !standard.MatchString(o.Std) {
			return o, failure.Input.Errorf("%q is not a C++ standard; give --std one such as c++17 or c++20", typed)
		}
	}
	if !isArch(o.Arch) {
		return o, failure.Input.Errorf("%q is not a GPU architecture; give one such as sm_90", o.Arch)
	}
	for _, folders := range [][]string{o.Includes, o.LibraryFolders} {
		for i, dir := range folders {
			if dir == "" || strings.ContainsAny(dir, "\n\r\x00") {
				return o, failure.Input.Errorf("cannot search the folder %q; give -I or -L a path on one line", dir)
			}
			var err error
			if folders[i], err = absolute(dir); err != nil {
				return o, err
			}
		}
	}
	for i, library := range o.Link {
		var err error
		if o.Link[i], err = libraryArgument(library); err != nil {
			return o, err
		}
	}
	for _, macro := range slices.Concat(o.Macros, prefixed("-D", r.Constants)) {
		define := macro[len("-D"):]
		if !isIdentifier(macroName(define)) || strings.ContainsAny(define, "\n\r\x00") {
			return o, failure.Input.Errorf("cannot define %q; write NAME or NAME=VALUE, on one line", define)
		}
	}
	return o, nil
}

// libraryArgument turns "-lm" into "m", and makes the path of a library absolute.
func libraryArgument(typed string) (string, error) {
	name := strings.TrimPrefix(typed, "-l")
	if name == "" || strings.ContainsAny(filepath.Base(name), shellCharacters+" ,\x00") {
		return "", failure.Input.Errorf("cannot link %q; give --link a name such as cublas, or the path of a .so or .a file", typed)
	}
	if !strings.Contains(name, "/") && !strings.Contains(name, ".so") && filepath.Ext(name) != ".a" && filepath.Ext(name) != ".o" {
		return name, nil
	}
	if _, err := os.Stat(name); err != nil {
		return "", failure.Input.Errorf("cannot link %s: %w; give --link a name such as cublas, or a file's path", name, errors.Unwrap(err))
	}
	return absolute(name)
}

// nvccFlags are the settings that go on nvcc's own command line.
func (o options) nvccFlags(in language) []string {
	flags := append(slices.Clone(o.Flags), "-Xcompiler=-fPIC") // last, to win over a Makefile's -fPIE
	if o.Std != "" && in != languageC {
		flags = append(flags, "-std="+o.Std)
	}
	if o.Relocatable {
		flags = append(flags, "-rdc=true")
	}
	return flags
}

func (o options) virtualArch() string { return strings.Replace(o.Arch, "sm_", "compute_", 1) }

// gencode asks for machine code alone. -arch would add PTX, and for sm_90a would also compile for sm_90.
func (o options) gencode() string { return "-gencode=arch=" + o.virtualArch() + ",code=" + o.Arch }

func systemIncludes(folders []string) (args []string) {
	for _, folder := range folders {
		args = append(args, "-isystem", folder)
	}
	return args
}

func quoteArguments(args []string) string {
	var text strings.Builder
	for _, arg := range args {
		text.WriteString(`"` + escapeQuoted(arg) + "\"\n")
	}
	return text.String()
}

// isArch accepts "sm_90", and variants such as "sm_90a".
func isArch(arch string) bool {
	number, ok := strings.CutPrefix(strings.TrimRight(arch, "af"), "sm_")
	return ok && len(number) >= 2 && strings.Trim(number, "0123456789") == ""
}
