package nvcc

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"cudakit/internal/base/failure"
)

// spied returns a compiler that runs script after each release compile, and a count of those.
func spied(t *testing.T, script string) (*Compiler, func() int) {
	t.Helper()
	dir := t.TempDir()
	path := write(t, filepath.Join(dir, "nvcc"), fmt.Sprintf(
		"#!/bin/sh\n'%s' \"$@\" || exit\ncase \"$*\" in *--dryrun*) ;; *-cubin*) echo >>'%s/calls'; %s;; esac\n",
		realCompiler(t).Path, dir, script))
	return &Compiler{Path: path}, func() int {
		calls, _ := os.ReadFile(filepath.Join(dir, "calls"))
		return len(calls)
	}
}

func TestConcurrentCompilesBuildOnce(t *testing.T) {
	compiler, builds := spied(t, "true")
	t.Chdir(t.TempDir())
	path := write(t, "k.cu", "__global__ void k() { int unused; }\n")
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			module, err := compiler.Compile(t.Context(), Request{Path: path, Arch: testArch()})
			if err != nil {
				t.Error(err)
			} else if !module.Cached {
				contains(t, strings.Join(module.Warnings, "\n"), `k.cu(1): warning #177-D: variable "unused"`, "^")
			}
		})
	}
	group.Wait()

	must(t, os.Mkdir("below", 0o755))
	t.Chdir("below")
	full, err := filepath.Abs("../k.cu")
	must(t, err)
	module := compile(t, compiler, Request{Path: full})
	equal(t, []any{builds(), module.Cached, len(module.Warnings)}, []any{1, true, 0})
}

func TestHeaderSavedDuringTheCompile(t *testing.T) {
	compiler, builds := spied(t, "grep -q double t.h || echo 'using T = double;' >t.h")
	t.Chdir(t.TempDir())
	write(t, "t.h", "using T = float;\n")
	request := Request{Path: write(t, "k.cu", "#include \"t.h\"\n__global__ void k(T x) {}\n")}
	equal(t, layouts(compile(t, compiler, request).Kernels[0].Params), "f64")
	equal(t, layouts(compile(t, compiler, request).Kernels[0].Params), "f64")
	equal(t, builds(), 2)
}

func TestDifferentRequestsHaveTheirOwnEntries(t *testing.T) {
	t.Chdir(t.TempDir())
	compiler := &Compiler{Path: write(t, "bin/nvcc", "#!/bin/sh\n")}
	request := Request{Path: write(t, "k.cu", emptyKernel), Arch: "sm_90"}
	seen := map[string]bool{}
	for i, change := range []func(){
		func() {},
		func() { write(t, "k.cu", emptyKernel+"\n") },
		func() { request.Path = write(t, "other/k.cu", emptyKernel+"\n") },
		func() { request.Arch = "sm_80" },
		func() { request.Defines = []string{"A=1"} },
		func() { request.Includes = []string{"other"} },
		func() { request.Flags = []string{"-O1"} },
		func() { request.Std = "20" },
		func() { request.Flags = []string{"-O1", "-rdc=true"} },
		func() { request.Kernels = []string{"k<1>"} },
		func() { request.Env = []string{"CPATH=other"} },
		func() { compiler.Path = "other/nvcc" },
	} {
		change()
		j, err := compiler.fileJob(request, productCubin)
		must(t, err)
		if seen[j.key()] {
			t.Errorf("change %d kept the key", i)
		}
		seen[j.key()] = true
	}
}

func TestInputsNoticeAnEditThatKeepsSizeAndTime(t *testing.T) {
	for _, size := range []int{3, 2 << 20} {
		stamp := time.Unix(1e9, 0)
		path := write(t, t.TempDir()+"/a.h", strings.Repeat("a", size))
		must(t, os.Chtimes(path, stamp, stamp))
		var in inputs
		in.add(path)
		equal(t, in.unchanged(), true)
		for before := changeTime(path); changeTime(path).Equal(before); { // until the file system's clock ticks
			must(t, os.Chtimes(write(t, path, strings.Repeat("b", size)), stamp, stamp))
		}
		equal(t, in.unchanged(), false)
	}
}

func TestDamagedEntriesAreMisses(t *testing.T) {
	for _, extension := range []string{".manifest", ".cubin", ".ptx", ".so"} {
		store := cache(t.TempDir())
		built := &result{cubin: []byte("cubin"), ptx: "ptx", library: []byte("library"), Warnings: []string{"careful"}}
		must(t, store.save("key", built))
		paths, err := filepath.Glob(store.path("*", extension))
		must(t, err)
		data, err := os.ReadFile(paths[0])
		must(t, err)
		data[len(data)-3] ^= 1
		write(t, paths[0], string(data))
		equal(t, store.load("key"), nil)
		must(t, store.save("key", built))
		equal(t, store.load("key").Warnings, built.Warnings)
	}
}

func TestEvictionTakesTheOldestAndSparesTheRecent(t *testing.T) {
	store := cache(t.TempDir())
	for name, hours := range map[string]time.Duration{"00.lock": 9, "oldest": 3, "old": 2, "recent": 0} {
		when := time.Now().Add(-hours * time.Hour)
		must(t, os.Chtimes(write(t, store.path(name, ""), "0123456789"), when, when))
	}
	left := func(limit int64) string {
		store.evict(limit)
		paths, _ := filepath.Glob(store.path("*", ""))
		return strings.ReplaceAll(strings.Join(paths, " "), string(store)+"/", "")
	}
	equal(t, left(20), "00.lock old recent")
	equal(t, left(0), "00.lock recent")
}

func TestUnusableCacheFallsBackToAPrivateFolder(t *testing.T) {
	dir := t.TempDir()
	t.Setenv(cacheVariable, write(t, dir+"/file", ""))
	t.Setenv("TMPDIR", dir)
	store, err := openCache()
	must(t, err)
	contains(t, string(store), dir+"/cudakit-cache-")
	must(t, os.Chmod(filepath.Dir(string(store)), 0o777))
	_, err = openCache()
	fails(t, err, failure.Machine, cacheVariable)
}

func TestCancellingKillsEveryPhase(t *testing.T) {
	dir, temporary := t.TempDir(), t.TempDir()
	t.Setenv(cacheVariable, dir)
	t.Setenv("TMPDIR", temporary)
	compiler := &Compiler{Path: write(t, dir+"/nvcc",
		"#!/bin/sh\ntouch \"$TMPDIR/scratch\"\nsleep 60 &\necho $! >>'"+dir+"/phases'\nwait\n")}
	phases := func() []string {
		text, _ := os.ReadFile(dir + "/phases")
		return strings.Fields(string(text))
	}
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		for ctx.Err() == nil && len(phases()) < 2 {
			time.Sleep(5 * time.Millisecond)
		}
		cancel()
	}()
	_, err := compiler.Compile(ctx, Request{Path: write(t, dir+"/k.cu", emptyKernel), Arch: "sm_90"})
	fails(t, err, failure.Interrupted)
	for _, pid := range phases() {
		command, _ := os.ReadFile("/proc/" + pid + "/cmdline") // empty for a process that is dead
		equal(t, string(command), "")
	}
	left, err := os.ReadDir(temporary)
	must(t, err)
	equal(t, len(left), 0)
}
