package nvcc

import (
	"cmp"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"cudakit/internal/base/failure"
)

const compilerVariable = "CUDAKIT_NVCC"

// Compiler is an installed nvcc. It is safe for concurrent use.
type Compiler struct {
	Path string // absolute, with links resolved
	// Signatures, if not nil, is shared by many builds of one file.
	Signatures *Signatures
	// Session names one command of the user's. A cached build is confirmed once in a session, or each
	// time if this is "".
	Session string
}

// Session is that of the compilers that FindFor returns. A worker takes over its parent's before it
// compiles, so that it trusts what the parent or an earlier worker has confirmed.
var Session = rand.Text()

// Find locates an nvcc for code that no GPU has to run.
func Find() (*Compiler, error) { return FindFor(GPU{}) }

// FindFor locates an nvcc whose code the GPU can run, without running any. CUDAKIT_NVCC is obeyed.
// Otherwise it is the first that suits among usualPlaces, and one older than 12.8 is the last resort.
func FindFor(gpu GPU) (*Compiler, error) {
	if chosen := os.Getenv(compilerVariable); chosen != "" {
		path, ok := firstProgram([]string{chosen})
		if !ok {
			return nil, failure.Machine.Errorf(
				"%s is %q, which is not a program; point it at nvcc, or unset it", compilerVariable, chosen)
		}
		if why := gpu.whyUnsuited(path); why != "" {
			return nil, failure.Machine.Errorf("%s; unset %s, or point it at an nvcc of CUDA %s", why, compilerVariable, gpu.pinnedVersion())
		}
		return &Compiler{Path: path, Session: Session}, nil
	}
	var old, refused string
	for _, place := range usualPlaces("nvcc", gpu) {
		path, ok := firstProgram([]string{place})
		if !ok {
			continue
		}
		if why := gpu.whyUnsuited(path); why != "" {
			refused = cmp.Or(refused, why)
		} else if version := toolkitVersion(path); version != 0 && version < leastToolkit {
			old = cmp.Or(old, path)
		} else {
			return &Compiler{Path: path, Session: Session}, nil
		}
	}
	if old != "" {
		return &Compiler{Path: old, Session: Session}, nil
	}
	return nil, failure.Machine.Errorf("%s; set %s to an nvcc of CUDA %s, or install one where cudakit finds it with `%s`",
		cmp.Or(refused, "nvcc, the CUDA compiler, was not found"), compilerVariable, gpu.pinnedVersion(), toolchainCommand(gpu.pinnedVersion()))
}

// FindTool locates a program of the toolkit that needs no GPU, such as cuobjdump.
func FindTool(name string) (string, error) { return FindToolFor(name, GPU{}) }

// FindToolFor locates another program of the toolkit, such as compute-sanitizer. The one beside nvcc
// comes first, since an older one cannot read a newer compiler's output.
func FindToolFor(name string, gpu GPU) (string, error) {
	places := usualPlaces(name, gpu)
	if compiler, err := FindFor(gpu); err == nil {
		bin := filepath.Dir(compiler.Path) // compute-sanitizer has a folder of its own
		places = slices.Insert(places, 0, filepath.Join(bin, name), filepath.Join(bin, "..", name, name))
	}
	path, ok := firstProgram(places)
	if !ok {
		packages := map[string]string{"compute-sanitizer": "cuda-sanitizer-api", "ncu": "nsight-compute"}
		return "", failure.Machine.Errorf("%s was not found; install it with the CUDA toolkit, or with "+
			"`conda install -c conda-forge %s`, and put it on PATH", name, cmp.Or(packages[name], "cuda-"+name))
	}
	return path, nil
}

// systemFolder holds the toolkits that NVIDIA's installers make. Tests change it.
var systemFolder = "/usr/local"

// usualPlaces lists where a program may be, best first. A bare name stands for PATH.
func usualPlaces(name string, gpu GPU) []string {
	roots := []string{os.Getenv("CUDA_HOME"), os.Getenv("CUDA_PATH"), filepath.Join(systemFolder, "cuda")}
	if executable, err := os.Executable(); err == nil {
		prefix := filepath.Dir(filepath.Dir(executable)) // of a clone, or of `make install`
		roots = slices.Concat(roots, toolkitsIn(filepath.Join(prefix, ".toolchain"), gpu), toolkitsIn(filepath.Join(prefix, "share", "cudakit"), gpu))
	}
	places := []string{name}
	for _, root := range slices.Concat(roots, toolkitsIn(dataFolder(), gpu), toolkitsIn(systemFolder, gpu)) {
		if root != "" {
			places = append(places, filepath.Join(root, "bin", name))
		}
	}
	return places
}

// toolkitsIn lists a folder's cuda-MAJOR.MINOR, newest first. Those newer than the driver come last.
func toolkitsIn(folder string, gpu GPU) []string {
	entries, _ := os.ReadDir(folder) // usually there is none
	var roots []string
	rank := map[string]int{}
	for _, entry := range entries {
		name, isCUDA := strings.CutPrefix(entry.Name(), "cuda-")
		if version := ParseVersion(name); isCUDA && version != 0 {
			root := filepath.Join(folder, entry.Name())
			roots = append(roots, root)
			rank[root] = -version
			if gpu.Driver != 0 && version > gpu.Driver {
				rank[root] = version
			}
		}
	}
	slices.SortFunc(roots, func(a, b string) int { return cmp.Compare(rank[a], rank[b]) })
	return roots
}

func firstProgram(places []string) (string, bool) {
	for _, place := range places {
		path, err := exec.LookPath(place)
		if err != nil {
			continue
		}
		// nvcc looks for its headers from the path it was called by, so it fails through a link. A link
		// to another name is a launcher such as ccache, which needs that path.
		if target, err := filepath.EvalSymlinks(path); err == nil && filepath.Base(target) == filepath.Base(path) {
			path = target
		}
		if full, err := filepath.Abs(path); err == nil {
			return full, true
		}
	}
	return "", false
}
