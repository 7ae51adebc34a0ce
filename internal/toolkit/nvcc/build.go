package nvcc

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"cudakit/internal/base/abi"
	"cudakit/internal/base/failure"
	"cudakit/internal/base/tool"
	"cudakit/internal/toolkit/delay"
)

// result is all that a build learns. Its exported fields are the manifest in the cache.
type result struct {
	Kernels            []Kernel          // every one in the cubin, sorted by name
	LibraryKernels     []string          // symbols of the kernels that are not the user's own
	Instances          map[string]string // the symbol of each template that was asked for
	Variables          []abi.Variable
	Functions          []Function
	TensorFunctions    []TensorFunction
	Declarations       []declaration
	Arch               string
	NVCC, SourceSHA256 string
	Warnings           []string
	Files              []string // as in Module
	Inputs             inputs
	Recipe             recipe
	Sources            []delay.Source // for the delayed build
	Sealed             bool           // as in Library

	cubin, library         []byte
	ptx                    string
	cubinPath, libraryPath string
	started                time.Time
}

// builder runs the compiler for one job. It has its own copy of the job, to adjust when it retries.
type builder struct {
	job
	workspace
	nvcc      string
	wrapper   wrapper
	units     []*unit      // the source, and then those of Request.With
	torch     torchFolders // once the source has asked for PyTorch's headers
	libraries libraryList
	digests   digests
	// signatures is nil unless builds share them. The first build compiles with -G, and the rest reuse
	// its signatures.
	signatures   *Signatures
	isFirstBuild bool
}

// The workspace's files. nvcc names what it keeps after the wrapper.
const (
	wrapperStem   = "cudakit"
	releaseFolder = "release"
	debugFolder   = "debug"
	sourcesFolder = "sources"
	responseName  = "options"
)

// newBuilder makes a workspace with our own sources in it, which the caller must remove.
func (c *Compiler) newBuilder(j *job) (*builder, error) {
	space, err := newWorkspace()
	if err != nil {
		return nil, err
	}
	b := &builder{job: *j, workspace: space, nvcc: c.Path}
	b.wrapper = wrapper{source: b.Source, Instances: slices.Clone(b.Instances), Functions: slices.Clone(b.Functions), Bindings: b.Bindings}
	files := supportFiles()
	if b.embedded != nil {
		files = b.embedded
		b.wrapper.source = b.path(sourcesFolder, b.Source)
	}
	b.units = b.newUnits()
	if err := errors.Join(b.allowNewGlibc(), os.CopyFS(b.path(sourcesFolder), files), b.copySources()); err != nil {
		b.remove()
		return nil, workspaceError(err)
	}
	b.wrapper.source = b.units[0].included()
	return b, nil
}

// run starts a tool with the variables of Request.Env, and then those of env.
func (b *builder) run(ctx context.Context, program string, args []string, env ...string) (tool.Output, error) {
	return b.workspace.run(ctx, program, args, slices.Concat(b.Env, env)...)
}

// getenv returns a variable as a tool that was given env would see it.
func (j *job) getenv(name string, env ...string) string {
	for _, variable := range slices.Backward(slices.Concat(j.Env, env)) {
		if value, found := strings.CutPrefix(variable, name+"="); found {
			return value
		}
	}
	return os.Getenv(name)
}

func (c *Compiler) build(ctx context.Context, j *job) (*result, error) {
	b, err := c.newBuilder(j)
	if err != nil {
		return nil, err
	}
	defer b.remove()
	if j.Product == productCubin && j.embedded == nil && c.Signatures != nil {
		b.signatures = c.Signatures
		b.isFirstBuild = !b.signatures.started.Swap(true)
	}
	if b.isFirstBuild {
		defer close(b.signatures.firstDone)
	}
	started := changeTime(b.path(sourcesFolder)) // file times come from a coarser clock than time.Now

	var versionQuery errgroup.Group
	var version string
	versionQuery.Go(func() (err error) {
		version, err = b.version(ctx)
		return err
	})
	var built *result
	if j.Product == productTracer {
		built, err = b.buildTracer(ctx)
	} else {
		built, err = b.buildSource(ctx)
	}
	if err := cmp.Or(err, versionQuery.Wait()); err != nil {
		return nil, err
	}
	built.started = started
	built.NVCC = version
	built.Arch = b.Options.Arch
	built.Recipe = b.recipe()
	return built, nil
}

func (b *builder) buildSource(ctx context.Context) (*result, error) {
	if b.Product == productExtension {
		if err := b.useTorch(ctx, "PyTorch's headers"); err != nil {
			return nil, err
		}
	}
	output, err := b.compileWithRetries(ctx)
	if err != nil {
		return nil, err
	}
	if output.Failed {
		return nil, b.compileError(ctx, output.Log())
	}
	built, err := b.describe(ctx, output.Log())
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, b.unreadable(err)
	}
	if b.isForLaunches() {
		built.Sources = b.deviceSources()
	}
	switch {
	case b.Product == productLibrary:
		err = b.finishLibrary(ctx, built)
	case b.Product == productExtension:
		err = b.finishExtension(ctx, built)
	case b.Product == productListing:
		built.Functions, err = b.listFunctions()
	case b.Options.Relocatable:
		built.cubin, err = b.linkCubin(ctx)
	}
	return built, err
}

// isForLaunches reports whether cudakit may launch the kernels itself, and so needs their parameters' names and
// a delayed build.
func (j *job) isForLaunches() bool {
	return j.embedded == nil && (j.Product == productCubin || j.Product == productLibrary)
}

func (b *builder) unreadable(err error) error {
	return failure.Machine.Errorf(
		"cannot read what %s made of %s: %w; use CUDA 12.8 or later, without flags that change its output", b.nvcc, b.shownAs, err)
}

func workspaceError(err error) error {
	return failure.Machine.Errorf("writing the compiler's files: %w; free some space, or set TMPDIR", err)
}

// version returns "13.0.88" for "Cuda compilation tools, release 13.0, V13.0.88".
func (b *builder) version(ctx context.Context) (string, error) {
	output, err := b.run(ctx, b.nvcc, []string{"--version"})
	_, rest, _ := strings.Cut(output.Stdout, ", V")
	version, _, _ := strings.Cut(rest, "\n")
	return version, err
}

// writePreprocessorArguments writes the folders and macros that every compile of the job is given.
func (b *builder) writePreprocessorArguments() error {
	includes := b.Options.Includes
	if b.embedded != nil {
		includes = slices.Concat([]string{b.path(sourcesFolder)}, includes)
	}
	ours := []string{b.path(glibcFolder)}
	if b.Product == productExtension {
		ours = append(ours, b.path(sourcesFolder, "unregistered"))
	}
	system := slices.Concat(ours, b.Options.SystemIncludes)
	return b.writeArguments(responseName, slices.Concat(prefixed("-I", includes), b.Options.Macros, systemIncludes(system)))
}

// compile runs all of a job's compiles at once, and returns their joined output, less that of the -G one.
func (b *builder) compile(ctx context.Context) (tool.Output, error) {
	if err := b.writePreprocessorArguments(); err != nil {
		return tool.Output{}, err
	}
	debugCtx, stopDebug := context.WithCancel(ctx)
	defer stopDebug()
	var debug, units errgroup.Group
	if b.isForLaunches() && b.units[0].language == languageCUDA && !b.reusesSignatures() {
		debug.Go(func() error { return b.compileDebug(debugCtx) })
	}
	outputs := make([]tool.Output, len(b.units)+1)
	units.SetLimit(parallelCompiles)
	for i, u := range b.units {
		units.Go(func() (err error) {
			outputs[i], err = b.compileUnit(ctx, u)
			return err
		})
	}
	if b.Product == productLibrary {
		units.Go(func() (err error) {
			outputs[len(b.units)], err = b.compileRuntime(ctx)
			return err
		})
	}
	err := units.Wait()
	var all tool.Output
	for _, output := range outputs {
		all.Stdout += output.Stdout
		all.Stderr += output.Stderr
		all.Failed = all.Failed || output.Failed
	}
	if err != nil || all.Failed {
		stopDebug()
	}
	// If only the debug compile fails, the parameters merely have no names.
	if debugErr := debug.Wait(); err == nil && !errors.Is(debugErr, context.Canceled) {
		err = debugErr
	}
	return all, cmp.Or(err, ctx.Err())
}

// compileDebug stops at PTX, which holds the debug information, so that unoptimised code cannot run out
// of registers or shared memory.
func (b *builder) compileDebug(ctx context.Context) error {
	flags := []string{"-ptx", "-G", "-w", "-arch=" + b.Options.virtualArch()}
	args, err := b.prepareCompile(debugFolder, languageCUDA, b.wrapper.debugText(), ".ptx", flags)
	if err == nil {
		_, err = b.run(ctx, b.nvcc, args)
	}
	return err
}

// prepareCompile writes text to a fresh folder of the workspace, and returns the arguments with which
// nvcc compiles it and keeps its intermediate files there.
func (b *builder) prepareCompile(folder string, in language, text, extension string, flags []string) ([]string, error) {
	stem := b.path(folder, wrapperStem)
	err := errors.Join(os.RemoveAll(b.path(folder)), os.Mkdir(b.path(folder), 0o700), os.WriteFile(stem+string(in), []byte(text), 0o600))
	if err != nil {
		return nil, workspaceError(err)
	}
	return slices.Concat(
		[]string{stem + string(in), "-o", stem + extension, "--keep", "--keep-dir", b.path(folder)},
		flags, b.Options.nvccFlags(in),
		[]string{"-Xcompiler", "@" + b.path(responseName)}, // nvcc too puts -I and -D after the user's -Xcompiler
	), nil
}

// kept returns the text of a file that nvcc's --keep left, or "" if nvcc did not get that far.
func (b *builder) kept(folder, extension string) string {
	text, _ := os.ReadFile(b.path(folder, wrapperStem+extension))
	return string(text)
}
