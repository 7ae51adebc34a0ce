package nvcc

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cudakit/internal/base/tool"
)

// parallelCompiles limits the memory that the sources of one library take.
const parallelCompiles = 8

//go:embed cxx
var cxx embed.FS

// supportFiles are our own C++ sources.
func supportFiles() fs.FS {
	files, _ := fs.Sub(cxx, "cxx") // the folder is embedded above
	return files
}

func supportText(name string) string {
	text, _ := fs.ReadFile(supportFiles(), name)
	return string(text)
}

// language is the extension by which nvcc knows how to compile a file.
type language string

const (
	languageCUDA language = ".cu"
	languageCPP  language = ".cpp"
	languageC    language = ".c"
)

// unit is one of the user's sources, which is compiled in a folder of its own.
type unit struct {
	source, folder string
	edited         string // a copy of the source with other constants, or ""
	language       language
	log            string // as of the latest compile
	preprocessed          // as of the latest compile
}

func (b *builder) newUnits() []*unit {
	first := &unit{source: b.wrapper.source, folder: releaseFolder, language: languageCUDA}
	if b.Product != productCubin && !b.NeedsKernels && languageOf(first.source) != languageCUDA {
		first.language = languageCPP // even for C, since the thunks are C++
	}
	units := []*unit{first}
	for i, source := range b.With {
		units = append(units, &unit{source: source, folder: fmt.Sprint("with", i), language: languageOf(source)})
	}
	return units
}

// languageOf spares plain C and C++ the CUDA compiler, which is slower and declares names of its own.
func languageOf(path string) language {
	switch filepath.Ext(path) {
	case ".c":
		return languageC
	case ".cc", ".cpp", ".cxx":
		return languageCPP
	}
	return languageCUDA
}

// IsCUDA reports whether a source is anything but plain C or C++, going by its name.
func IsCUDA(path string) bool { return languageOf(path) == languageCUDA }

func (b *builder) compileUnit(ctx context.Context, u *unit) (tool.Output, error) {
	args, err := b.prepareUnit(u)
	if err != nil {
		return tool.Output{}, err
	}
	output, err := b.runStep(ctx, u.folder, args)
	u.log = output.Log()
	texts := b.preprocessedTexts(u)
	b.recordPreprocessed(u, texts)
	u.preprocessed = preprocessed{}
	for _, text := range texts {
		u.add(readPreprocessed(text))
	}
	return output, err
}

// preprocessedTexts returns what the preprocessor has left in a unit's folder. CUDA is preprocessed for
// the host and for the device, which may read different headers.
func (b *builder) preprocessedTexts(u *unit) (texts []string) {
	for _, extension := range []string{".cpp4.ii", ".cpp1.ii", ".ii", ".i"} {
		text := b.kept(u.folder, extension)
		if u.edited != "" {
			text = strings.ReplaceAll(text, u.edited, escapeQuoted(u.source))
		}
		if text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// prepareUnit writes a unit's wrapper, and returns nvcc's arguments.
func (b *builder) prepareUnit(u *unit) ([]string, error) {
	text := b.wrapper.text(u.language)
	if u != b.units[0] {
		directive, _ := includeDirective(u.included()) // checked with the job
		text = "#define main cudakit_main_" + u.folder + "\n" + directive
	}
	extension, flags := ".cubin", []string{"-cubin", "-arch=" + b.Options.Arch}
	if b.Product != productCubin {
		extension, flags = ".o", []string{"-c", b.Options.gencode(), "-Xcompiler", strings.Join(b.hostFlags(u), ",")}
	}
	flags = append(flags, "-Xptxas", "-v")
	if b.embedded == nil && !b.Options.NoLineInfo && !slices.ContainsFunc(b.Options.Flags, isDebugFlag) {
		flags = append(flags, "-lineinfo") // for the delayed build; it leaves the machine code as it is
	}
	if u.language != languageCUDA {
		// readPreprocessed knows the toolkit's headers by the cuda_runtime.h that nvcc puts at the top of
		// CUDA code. C and C++ have none, so -isystem marks them instead.
		if err := b.writeArguments(u.folder+".options", systemIncludes(toolkitFolders(b.nvcc, "include"))); err != nil {
			return nil, err
		}
		flags = append(flags, "-Xcompiler", "-save-temps=obj,@"+b.path(u.folder+".options"))
	}
	return b.prepareCompile(u.folder, u.language, text, extension, flags)
}

// isDebugFlag recognises the flag that gives line information itself, and warns of -lineinfo beside it.
func isDebugFlag(flag string) bool { return flag == "-G" || flag == "--device-debug" }

// hostFlags are for the host compiler. The debug information describes the functions, and with a
// section for each, the linker can drop those that are not called. nvcc does not optimise host code by
// default, so much of it breaks the aliasing rules unnoticed.
func (b *builder) hostFlags(u *unit) []string {
	flags := []string{"-g", "-O2", "-fno-strict-aliasing", "-ffunction-sections", "-fdata-sections"}
	onlyGCC := []string{"-fno-ipa-icf", "-fno-var-tracking"} // a function is found by its address, which none may share
	switch b.Product {                                       //nolint:exhaustive // the flags above are for the rest
	case productExtension: // unoptimised, as PyTorch builds it, which takes far less time
		flags, onlyGCC = []string{"-ffunction-sections", "-fdata-sections", "-fvisibility=hidden"}, nil
	case productListing:
		flags, onlyGCC = []string{"-g"}, []string{"-fkeep-static-functions", "-fkeep-inline-functions"}
	}
	if u.language == languageC {
		flags = append(flags, "-fexceptions")
	} else if u.language == languageCPP && languageOf(u.source) == languageC {
		onlyGCC = append(onlyGCC, "-fpermissive") // C converts void* by itself
	}
	if strings.Contains(b.getenv("NVCC_CCBIN")+strings.Join(b.Options.Flags, " "), "clang") {
		return flags
	}
	return append(flags, onlyGCC...)
}

// runtimeObject is runtime.cpp, compiled.
const runtimeObject = "runtime.o"

func (b *builder) compileRuntime(ctx context.Context) (tool.Output, error) {
	return b.run(ctx, b.nvcc, slices.Concat([]string{
		"-c", b.path(sourcesFolder, "runtime.cpp"), "-o", b.path(runtimeObject), "-w", b.Options.gencode(),
		"-Xcompiler", "-ffunction-sections,-fdata-sections",
	}, b.Options.nvccFlags(languageCPP)))
}

// writeArguments writes a file that the host compiler reads when given "@" and its path.
func (b *builder) writeArguments(name string, args []string) error {
	if err := os.WriteFile(b.path(name), []byte(quoteArguments(args)), 0o600); err != nil {
		return workspaceError(err)
	}
	return nil
}

// allUnits is what the preprocessor read for all of the user's sources.
func (b *builder) allUnits() (all preprocessed) {
	for _, u := range b.units {
		all.add(u.preprocessed)
	}
	return all
}
