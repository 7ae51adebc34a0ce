package nvcc

import (
	"slices"
	"strings"

	"cudakit/internal/base/failure"
)

// This file reads the flags that a user gives for nvcc, as nvcc itself would.

// notLibraries are nvcc's flags that start as -lNAME does.
var notLibraries = []string{"-lineinfo", "-lib", "-link", "-ldir", "-lto", "-ltoir"}

// flag is one of nvcc's options.
type flag struct {
	name, value string
	words       []string // as typed: one argument, or two
}

// separateValues are the flags whose value cudakit needs, and may be the next argument.
var separateValues = []string{
	"-I", "--include-path", "-D", "--define-macro", "-U", "--undefine-macro", "-l", "--library", "-L", "--library-path",
	"-arch", "--gpu-architecture", "-std", "--std", "-rdc", "--relocatable-device-code", "-x", "--x",
	"-isystem", "--system-include", "-include", "--pre-include",
}

// passesOn reports whether a flag's value is itself flags, for one of the programs that nvcc runs.
func passesOn(name string) bool {
	return strings.HasPrefix(name, "-X") || strings.HasPrefix(name, "--") && strings.HasSuffix(name, "-options")
}

// parseFlags keeps each flag with its value, so that the -DFOO of "-Xcompiler -DFOO" is not taken for nvcc's.
func parseFlags(args []string) (flags []flag) {
	for len(args) > 0 {
		f := flag{words: args[:1]}
		var joined bool
		f.name, f.value, joined = strings.Cut(args[0], "=")
		switch {
		case len(f.name) > 2 && slices.Contains([]string{"-I", "-D", "-U", "-L", "-l"}, f.name[:2]) && !slices.Contains(notLibraries, f.name):
			f.name, f.value = args[0][:2], args[0][2:]
		case !joined && len(args) > 1 && (passesOn(f.name) || slices.Contains(separateValues, f.name)):
			f.value, f.words = args[1], args[:2]
		}
		flags = append(flags, f)
		args = args[len(f.words):]
	}
	return flags
}

// list splits the value at commas. As in nvcc, one after a backslash or within double quotes is text.
// An empty value gives one empty item, for the caller to refuse.
func (f flag) list() (items []string) {
	var item []byte
	endItem := func() {
		if text := strings.TrimSpace(string(item)); text != "" {
			items = append(items, text)
		}
		item = nil
	}
	quoted := false
	for i := 0; i < len(f.value); i++ {
		switch c := f.value[i]; {
		case c == '\\' && i+1 < len(f.value):
			i++
			item = append(item, f.value[i])
		case c == ',' && !quoted:
			endItem()
		default:
			quoted = quoted != (c == '"')
			item = append(item, c)
		}
	}
	endItem()
	if len(items) == 0 {
		return []string{""}
	}
	return items
}

// macros is list for -D. A value that nvcc would split into nonsense, such as "T=pair<int,float>" or
// "SUM(a,b)=a+b", can only be meant as one macro.
func (f flag) macros() []string {
	items := f.list()
	if slices.ContainsFunc(items, func(item string) bool { return !isIdentifier(macroName(item)) }) {
		return []string{f.value}
	}
	return items
}

func macroName(definition string) string { return definition[:strings.IndexAny(definition+"=", "=(")] }

// addFlags moves -I, -D and the like into their fields, and checks that nvcc's shell will not change the rest.
func (o *options) addFlags(args []string) error {
	for _, f := range parseFlags(args) {
		switch f.name {
		case "-I", "--include-path":
			o.Includes = append(o.Includes, f.list()...)
		case "-D", "--define-macro":
			o.Macros = append(o.Macros, prefixed("-D", f.macros())...)
		case "-U", "--undefine-macro":
			o.Macros = append(o.Macros, prefixed("-U", f.list())...)
		case "-arch", "--gpu-architecture":
			o.Arch = f.value
		case "-std", "--std":
			o.Std = f.value
		case "-rdc", "--relocatable-device-code":
			o.Relocatable = f.value == "true"
		case "-l", "--library":
			o.Link = append(o.Link, f.list()...)
		case "-L", "--library-path":
			o.LibraryFolders = append(o.LibraryFolders, f.list()...)
		case "-x", "--x": // the source shows its language
		case "-o", "--output-file", "-c", "--compile", "-ptx", "--ptx", "-E", "--preprocess", "-fatbin", "--fatbin",
			"-gencode", "--generate-code", "-code", "--gpu-code", "-keep-dir", "--keep-dir", "-odir",
			"--output-directory", "-dryrun", "--dryrun", "-run", "--run", "-optf", "--options-file":
			return failure.Input.Errorf(
				"the nvcc flag %s would change what is built or where, which cudakit chooses; leave it out", f.name)
		default:
			if err := f.check(); err != nil {
				return err
			}
			o.Flags = append(o.Flags, f.words...)
		}
	}
	return nil
}

// check refuses a flag that would not reach nvcc's programs as it was typed.
func (f flag) check() error {
	for _, word := range f.words {
		if strings.ContainsAny(word, shellCharacters) {
			return failure.Input.Errorf("nvcc would let a shell interpret the flag %q; write it without "+
				"quotes and other special characters (the values of -I and -D may have any)", word)
		}
	}
	// It would take one of our own flags for its value.
	needsValue := passesOn(f.name) || slices.Contains(separateValues, f.name)
	if needsValue && len(f.words) == 1 && !strings.ContainsAny(f.words[0], "= ") {
		return failure.Input.Errorf("the nvcc flag %s has no value; write it as --nvcc-flag=%[1]s=VALUE", f.name)
	}
	return nil
}

func prefixed(prefix string, items []string) (all []string) {
	for _, item := range items {
		all = append(all, prefix+item)
	}
	return all
}

// MoveFlagPaths changes the headers, and the folders of headers and libraries, that nvcc's flags name.
func MoveFlagPaths(args []string, move func(string) string) (moved []string) {
	escape := strings.NewReplacer(`\`, `\\`, `,`, `\,`, `"`, `\"`)
	for _, f := range parseFlags(args) {
		items := f.list()
		switch f.name {
		case "-I", "--include-path", "-isystem", "--system-include", "-include", "--pre-include", "-L", "--library-path":
			for i, path := range items {
				items[i] = escape.Replace(move(path))
			}
		case "-Xcompiler", "--compiler-options":
			items = MoveFlagPaths(items, move) // the host compiler spells them as nvcc does
		}
		if f.value == "" || slices.Equal(items, f.list()) {
			moved = append(moved, f.words...)
			continue
		}
		last := len(f.words) - 1
		moved = append(moved, f.words[:last]...)
		moved = append(moved, strings.TrimSuffix(f.words[last], f.value)+strings.Join(items, ","))
	}
	return moved
}
