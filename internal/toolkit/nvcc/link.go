package nvcc

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cudakit/internal/base/failure"
)

// linkStep names the link among a build's digests.
const linkStep = "link"

// keepAllKernels stops nvlink from dropping the kernels that no host code launches.
var keepAllKernels = []string{"-Xnvlink", "--ignore-host-info"}

// linkCubin joins relocatable code to the device runtime, without which the driver cannot load it.
func (b *builder) linkCubin(ctx context.Context) ([]byte, error) {
	output, err := b.runStep(ctx, linkStep, b.cubinLinkArguments())
	if err == nil && output.Failed {
		err = b.compileError(ctx, output.Log())
	}
	return []byte(b.kept(releaseFolder, ".linked")), err
}

func (b *builder) cubinLinkArguments() []string {
	stem := b.path(releaseFolder, wrapperStem)
	return slices.Concat([]string{"-dlink", "-cubin", "-arch=" + b.Options.Arch, stem + ".cubin", "-o", stem + ".linked"}, keepAllKernels, b.Options.Flags)
}

// exports hides every other symbol. So libraries cannot clash, and the linker drops main and all else
// that the requested functions do not use, with whatever undefined symbols that has.
const exports = "{ global: cudakit_run; cudakit_held_thunk; cudakit_kernel; cudakit_variable; cudakit_instance_*; PyInit_cudakit_module; local: *; };\n"

const libraryName = "library.so"

// libraryList is the libraries of one link.
type libraryList struct {
	names   []string // as for -l
	folders []string // searched by the linker, and again when the library is loaded
}

var (
	undefinedSymbol = regexp.MustCompile("undefined reference to [`'](.*)'|undefined (?:hidden )?symbol: (.*)")
	missingLibrary  = regexp.MustCompile(`(?:cannot find|unable to find library) -l:?([^:\s]+)`)
	torchSymbol     = regexp.MustCompile(`\b(c10|at|torch|caffe2)::`)
	pythonSymbol    = regexp.MustCompile(`^_?Py`)
	openMPSymbol    = regexp.MustCompile(`^(omp|GOMP)_`)
)

// link links the objects, and again with more libraries while symbols are missing that known ones have.
// It adds the files that the linker opened to built.
func (b *builder) link(ctx context.Context, built *result) error {
	b.addRequestedLibraries()
	for {
		args, err := b.prepareLink()
		if err != nil {
			return err
		}
		output, err := b.runStep(ctx, linkStep, args)
		if err != nil {
			return err
		}
		undefined := b.undefinedIn(output.Stderr)
		if !output.Failed && len(undefined) == 0 {
			linked := b.linkedFiles(output.Stdout)
			built.Inputs.add(linked...)
			built.Files = append(built.Files, slices.DeleteFunc(linked, b.isInstalled)...)
			return nil
		}
		tried := slices.Clone(b.libraries.names)
		for _, symbol := range undefined {
			for _, name := range b.librariesFor(symbol, tried) {
				b.addLibrary(name)
			}
		}
		if len(b.libraries.names) == len(tried) {
			return b.linkError(ctx, output.Stderr, undefined)
		}
	}
}

// undefinedIn lists the symbols that the linker missed. Python itself has those of its interface.
func (b *builder) undefinedIn(log string) (undefined []string) {
	for _, match := range undefinedSymbol.FindAllStringSubmatch(log, -1) {
		symbol := match[1] + match[2]
		isPythons := b.Product == productExtension && pythonSymbol.MatchString(symbol)
		if !isPythons && !slices.Contains(undefined, symbol) {
			undefined = append(undefined, symbol)
		}
	}
	return undefined
}

func (b *builder) addRequestedLibraries() {
	if b.Product == productExtension {
		for _, name := range append(b.torchLibraries(), "torch_python") {
			b.addLibrary(name)
		}
	}
	for _, library := range b.Options.Link {
		if filepath.IsAbs(library) {
			b.libraries.folders = append(b.libraries.folders, filepath.Dir(library))
			library = ":" + filepath.Base(library)
		}
		b.addLibrary(library)
	}
	b.libraries.folders = append(b.libraries.folders, b.Options.LibraryFolders...)
}

func (b *builder) addLibrary(name string) {
	if slices.Contains(b.libraries.names, name) {
		return
	}
	b.libraries.names = append(b.libraries.names, name)
	folders := toolkitFolders(b.nvcc, "lib64", "lib")
	if b.torch.Package != "" {
		folders = append(folders, b.torch.Package+"/lib")
	}
	// Beside the real file are the libraries that it needs, which in conda's case include libstdc++.
	file := "lib" + name + ".so"
	if folder := folderWith(folders, file); folder != "" {
		if target, err := filepath.EvalSymlinks(filepath.Join(folder, file)); err == nil {
			b.libraries.folders = append(b.libraries.folders, folder, filepath.Dir(target))
		}
	}
}

// librariesFor returns the libraries that may have a symbol which those tried so far lack.
func (b *builder) librariesFor(symbol string, tried []string) []string {
	part, isNVIDIAs := findComponent(symbol, func(c component) string { return c.symbols })
	switch {
	case isNVIDIAs && isIdentifier(symbol):
		return []string{part.library}
	case openMPSymbol.MatchString(symbol):
		return []string{"gomp"}
	case b.torch.Package == "" || !torchSymbol.MatchString(symbol):
		return nil
	}
	if !slices.Contains(tried, "c10") {
		return []string{"c10"} // small, and all that TORCH_CHECK needs
	}
	return b.torchLibraries()
}

// prepareLink writes the linker's files, and returns nvcc's arguments.
func (b *builder) prepareLink() ([]string, error) {
	options := []string{"-Wl,--version-script=" + b.path("exports"), "-Wl,--gc-sections,--no-undefined,--trace,-Bsymbolic"}
	var objects []string
	if b.Product == productExtension {
		options = append(options, "-Wl,--warn-unresolved-symbols") // for undefinedIn to judge
	} else {
		objects = []string{b.path(runtimeObject)}
		options = append(options,
			"-Wl,--wrap=__cudaRegisterFunction,--wrap=__cudaRegisterVar,--wrap=__cudaRegisterManagedVar,--wrap=__cudaRegisterFatBinary",
			"-Wl,--wrap=cudaStreamCreateWithFlags,--wrap=cudaStreamCreateWithPriority,--wrap=cudaStreamDestroy,--wrap=cudaEventRecord")
	}
	if b.torch.Package != "" {
		options = append(options, "-Wl,--no-as-needed") // no symbol leads to torch_cuda, which registers itself when loaded
	}
	for _, folder := range slices.Compact(slices.Clone(b.libraries.folders)) {
		options = append(options, "-L"+folder, "-Xlinker", "-rpath", "-Xlinker", folder)
	}
	// Of the driver there is only a stub to link with, which must not be found at run time.
	for _, folder := range toolkitFolders(b.nvcc, "lib64/stubs", "lib/stubs") {
		options = append(options, "-L"+folder)
	}
	if err := os.WriteFile(b.path("exports"), []byte(exports), 0o600); err != nil {
		return nil, workspaceError(err)
	}
	if err := b.writeArguments("link.options", options); err != nil {
		return nil, err
	}
	args := []string{"-shared", "-o", b.path(libraryName), b.Options.gencode(), "-Xcompiler", "@" + b.path("link.options")}
	args = append(args, objects...)
	for _, u := range b.units {
		args = append(args, b.path(u.folder, wrapperStem+".o"))
	}
	for _, name := range b.libraries.names {
		args = append(args, "-l"+name)
	}
	if b.Options.Relocatable {
		args = append(args, keepAllKernels...)
	} else {
		args = append(args, "--no-device-link")
	}
	return append(args, b.Options.nvccFlags(languageCPP)...), nil
}

// linkedFiles returns the files that the linker's --trace lists, other than our own objects.
func (b *builder) linkedFiles(trace string) (paths []string) {
	for line := range strings.SplitSeq(trace, "\n") {
		// Some linkers write "libx.a(member.o)", "(libx.a)member.o" or "-lx (libx.so)".
		parts := strings.FieldsFunc(line, func(r rune) bool { return r == '(' || r == ')' })
		for _, path := range append(parts, line) {
			if isRegular(path) && !b.holds(path) && !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func (b *builder) linkError(ctx context.Context, log string, undefined []string) error {
	if missing := missingLibrary.FindStringSubmatch(log); missing != nil {
		if i := slices.IndexFunc(components, func(c component) bool { return c.library == missing[1] }); i >= 0 {
			return failure.Machine.Errorf("%s needs lib%s, which is not installed; run %s",
				b.shownAs, missing[1], b.installCommand(ctx, components[i]))
		}
		return failure.Input.Errorf("the library %s was not found; give --link the path of its .so or .a file", missing[1])
	}
	if len(undefined) == 0 {
		return b.compileError(ctx, log)
	}
	list := strings.Join(undefined[:min(3, len(undefined))], ", ")
	if len(undefined) > 3 {
		list += " and more"
	}
	return failure.Input.Errorf("%s uses %s, which it does not define; add the source with --with FILE, "+
		"or the library with --link LIB", b.shownAs, list)
}
