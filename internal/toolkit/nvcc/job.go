package nvcc

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cudakit/internal/base/failure"
)

// Request says what to compile. Relative paths start at the working directory.
type Request struct {
	Path string
	// Kernels are names as a user types them: "saxpy", "ns::add<half,2>", an unqualified name that is
	// unique, "fill(float*, int)" for one overload, or a symbol. None means all of the file's own.
	Kernels  []string
	Arch     string   // "sm_90"
	Std      string   // "c++20" or "20"; if empty, nvcc's default, or C++20 for a file that needs it
	Includes []string // folders, as for -I
	Defines  []string // "NAME" or "NAME=VALUE", as for -D; the value may be any one line of text
	// Constants are "NAME=VALUE", for a constexpr, a const or a #define in the sources themselves.
	Constants []string
	Flags     []string // further arguments for nvcc, one each
	Env       []string // "NAME=VALUE", for the compiler, on top of our environment

	// The rest are for CompileLibrary and CompileExtension, and Compile ignores them.
	Functions []string // host functions, named as kernels are
	With      []string // more sources
	Link      []string // libraries beyond NVIDIA's: names as for -l, or paths
}

// product is what a job builds.
type product string

const (
	productCubin     product = "cubin"
	productLibrary   product = "library"
	productExtension product = "extension" // of PyTorch
	productListing   product = "listing"   // of host functions
	productTracer    product = "tracer"
)

// job is a checked request. Its exported fields are the key under which the cache looks for a build.
type job struct {
	Product      product
	Source       string // absolute, or relative to the root of the embedded files
	Content      string // a hash of the source, or of all embedded files
	Options      options
	Instances    []typedName // templates to instantiate
	Functions    []typedName
	Bindings     []binding // in place of Functions, for an extension
	With         []string  // absolute
	Constants    []string
	NeedsKernels bool // so the source is CUDA, whatever its extension
	NVCC         string
	Env          []string

	shownAs  string // the source's name in messages
	embedded fs.FS  // nil for a user's file
	names    []typedName
}

func (c *Compiler) newJob(r Request, wanted product) (*job, error) {
	options, err := newOptions(r)
	if err != nil {
		return nil, err
	}
	j := &job{Product: wanted, Source: r.Path, Options: options, Constants: r.Constants, NVCC: c.Path, Env: r.Env, shownAs: r.Path}
	for _, typed := range r.Kernels {
		name, err := parseName(typed, "kernel")
		if err != nil {
			return nil, err
		}
		j.names = append(j.names, name)
		if name.Args != "" && !slices.Contains(j.Instances, name) {
			j.Instances = append(j.Instances, name)
		}
	}
	return j, nil
}

// fileJob prepares to compile a user's file.
func (c *Compiler) fileJob(r Request, wanted product) (*job, error) {
	j, err := c.newJob(r, wanted)
	if err != nil {
		return nil, err
	}
	j.Source, j.Content, err = checkSource(r.Path)
	if err != nil || wanted == productCubin {
		return j, err
	}
	j.NeedsKernels = len(r.Kernels) > 0 && languageOf(j.Source) != languageCUDA
	for _, typed := range r.Functions {
		name, err := parseName(typed, "function")
		if err != nil {
			return nil, err
		}
		if name.Base == "main" {
			return nil, failure.Input.Errorf("cudakit never runs main; give a function that it calls, which `cudakit inspect %s` lists", r.Path)
		}
		j.Functions = append(j.Functions, name)
	}
	for _, typed := range r.With {
		path, _, err := checkSource(typed)
		if err != nil {
			return nil, err
		}
		sameFile := func(other string) bool { return filepath.Clean(other) == filepath.Clean(path) }
		if !sameFile(j.Source) && !slices.ContainsFunc(j.With, sameFile) { // as `--with *.cu` would have it
			j.With = append(j.With, path)
		}
	}
	return j, nil
}

// checkSource returns the absolute path of a source file, and its hash.
func checkSource(typed string) (path, content string, err error) {
	text, err := readRegular(typed)
	if err != nil {
		return "", "", failure.Input.Errorf("cannot read %s: %w; give the path of a .cu file", typed, err)
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return "", "", failure.Input.Errorf("%s is binary or UTF-16; give CUDA source saved as UTF-8", typed)
	}
	if path, err = absolute(typed); err != nil {
		return "", "", err
	}
	if _, ok := includeDirective(path); !ok {
		return "", "", failure.Input.Errorf(`C++ cannot name the path %q, which has a line break, or both " and >; rename it`, path)
	}
	return path, hash(text), nil
}

// embeddedJob prepares to compile one of a set of files that are not on disk.
func (c *Compiler) embeddedJob(files fs.FS, r Request) (*job, error) {
	j, err := c.newJob(r, productCubin)
	if err != nil {
		return nil, err
	}
	j.embedded = files
	j.Content, err = hashFiles(files)
	return j, err
}

// hashFiles hashes the names and contents of embedded files.
func hashFiles(files fs.FS) (string, error) {
	var listing bytes.Buffer
	err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(files, path)
		fmt.Fprintf(&listing, "%q %s\n", path, hash(text))
		return err
	})
	if err != nil {
		return "", fmt.Errorf("reading the embedded sources: %w", err)
	}
	return hash(listing.Bytes()), nil
}

func (j *job) key() string {
	support, _ := hashFiles(supportFiles()) // they are in our binary
	// Once a retry has chosen an older g++, nvcc's commands no longer show this variable.
	hostCompiler := j.getenv("NVCC_CCBIN")
	return hashTexts(j.Product, j.Source, j.Content, j.Options, j.Instances, j.Functions, j.Bindings, j.With, j.Constants, j.NeedsKernels, j.NVCC, j.Env, support, hostCompiler)
}

// absolute is filepath.Abs without its cleaning, which would change what "link/.." means.
func absolute(path string) (string, error) {
	if filepath.IsAbs(path) {
		return path, nil
	}
	dir, err := os.Getwd()
	if err != nil {
		return "", fmt.Errorf("cannot resolve %s: %w; change to a folder that exists", path, err)
	}
	return strings.TrimSuffix(dir, "/") + "/" + strings.TrimPrefix(path, "./"), nil
}

// readRegular refuses pipes and devices, which could block and cannot be read twice.
func readRegular(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	text, err := os.ReadFile(path)
	return text, errors.Unwrap(err)
}
