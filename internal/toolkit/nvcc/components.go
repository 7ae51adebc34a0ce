package nvcc

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
)

// component is a part of NVIDIA's software that is installed by itself.
type component struct {
	headers, symbols string // patterns for the start of their names
	library          string // as for -l
	conda, apt       string // packages; in apt's, MAJOR and MINOR stand for the toolkit's version
}

// components is in the order in which to try the patterns.
var components = []component{
	{`cublasLt\.h`, `cublasLt`, "cublasLt", "libcublas-dev", "libcublas-dev-MAJOR-MINOR"},
	{`cublas(_v2|_api|Xt)?\.h`, `cublas`, "cublas", "libcublas-dev", "libcublas-dev-MAJOR-MINOR"},
	{`cufft(Xt|w)?\.h`, `cufft`, "cufft", "libcufft-dev", "libcufft-dev-MAJOR-MINOR"},
	{`curand(_kernel|_mtgp32\w*)?\.h`, `curand`, "curand", "libcurand-dev", "libcurand-dev-MAJOR-MINOR"},
	{`cusparse(_v2)?\.h`, `cusparse`, "cusparse", "libcusparse-dev", "libcusparse-dev-MAJOR-MINOR"},
	{`cusolver(Dn|Sp|Rf|Mg|_common)\.h`, `cusolver`, "cusolver", "libcusolver-dev", "libcusolver-dev-MAJOR-MINOR"},
	{`cudnn(_(ops|cnn|adv|graph|backend))?\.h`, `cudnn`, "cudnn", "libcudnn-dev", "libcudnn9-dev-cuda-MAJOR"},
	{`nccl\.h`, `nccl`, "nccl", "nccl", "libnccl-dev"},
	{`nvrtc\.h`, `nvrtc`, "nvrtc", "cuda-nvrtc-dev", "cuda-nvrtc-dev-MAJOR-MINOR"},
	{`nvjpeg\.h`, `nvjpeg`, "nvjpeg", "libnvjpeg-dev", "libnvjpeg-dev-MAJOR-MINOR"},
	{`nvml\.h`, `nvml`, "nvidia-ml", "cuda-nvml-dev", "cuda-nvml-dev-MAJOR-MINOR"},
	{`cupti\w*\.h`, `cupti`, "cupti", "cuda-cupti-dev", "cuda-cupti-dev-MAJOR-MINOR"},
	{``, `cu[A-Z]`, "cuda", "cuda-driver-dev", "cuda-driver-dev-MAJOR-MINOR"},
	{`npp([is]\w*)?\.h`, ``, "", "libnpp-dev", "libnpp-dev-MAJOR-MINOR"},
	{`cuda_profiler_api\.h|cudaProfiler\.h`, ``, "", "cuda-profiler-api", "cuda-profiler-api-MAJOR-MINOR"},
	{`nvtx3/`, ``, "", "cuda-nvtx-dev", "cuda-nvtx-MAJOR-MINOR"},
}

// findComponent returns the first component whose pattern, as field chooses it, starts name.
func findComponent(name string, field func(component) string) (component, bool) {
	for _, c := range components {
		if pattern := field(c); pattern != "" && regexp.MustCompile(`^(?:`+pattern+`)`).MatchString(name) {
			return c, true
		}
	}
	return component{}, false
}

// installCommand is how to add a component to the toolkit that nvcc belongs to.
func (b *builder) installCommand(ctx context.Context, c component) string {
	version, _ := b.version(ctx) // without one, the command is merely less exact
	major, rest, _ := strings.Cut(version, ".")
	minor, _, _ := strings.Cut(rest, ".")
	root := toolkitRoot(b.nvcc)
	if _, err := os.Stat(filepath.Join(root, "conda-meta")); err != nil {
		return "`sudo apt install " + strings.NewReplacer("MAJOR", major, "MINOR", minor).Replace(c.apt) + "`"
	}
	packages := fmt.Sprintf("cuda-version=%s.%s %s", major, minor, c.conda)
	if c.library == "cupti" && major+"."+minor == "13.0" {
		packages = cuptiFor13
	}
	return fmt.Sprintf("`micromamba install -p %s -c conda-forge %s` (or the same with conda)", shellquote.Join(root), packages)
}

func toolkitRoot(nvcc string) string { return filepath.Dir(filepath.Dir(nvcc)) }

// toolkitFolders lists the toolkit's folders with one of the given names, such as "include".
func toolkitFolders(nvcc string, names ...string) []string {
	root := toolkitRoot(nvcc)
	if root == "/usr" { // a distribution's toolkit is where the compiler and the loader look anyway
		return nil
	}
	var parents, folders []string
	targets, _ := os.ReadDir(filepath.Join(root, "targets"))
	for _, target := range targets {
		parents = append(parents, filepath.Join(root, "targets", target.Name()))
	}
	for _, parent := range append(parents, root, filepath.Join(root, "extras", "CUPTI")) {
		for _, name := range names {
			if folder, err := filepath.EvalSymlinks(filepath.Join(parent, name)); err == nil && !slices.Contains(folders, folder) {
				folders = append(folders, folder)
			}
		}
	}
	return folders
}

// folderWith returns the first of folders that holds a file, or "".
func folderWith(folders []string, file string) string {
	for _, folder := range folders {
		if _, err := os.Stat(filepath.Join(folder, file)); err == nil {
			return folder
		}
	}
	return ""
}
