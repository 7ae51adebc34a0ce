package nvcc

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"cudakit/internal/base/failure"
)

const (
	cacheVariable = "CUDAKIT_CACHE_DIR"
	// cacheFolder must change whenever the manifest or the meaning of its contents does.
	cacheFolder = "modules-v9"
	cacheLimit  = 256 << 20
	// evictionGrace spares files that another process has been handed but may not have loaded yet.
	evictionGrace = time.Hour
)

// cache is a folder of manifests, named by their job's key, and of cubins, PTX and libraries, named
// by the hash of their contents. Files appear by rename and those never change, so readers take no lock.
type cache string

// manifest is stored as gob, which unlike JSON keeps paths that are not UTF-8, after its own hash.
type manifest struct {
	Result              *result
	Cubin, PTX, Library string // hashes
}

func openCache() (cache, error) {
	root := os.Getenv(cacheVariable)
	if user, err := os.UserCacheDir(); root == "" && err == nil {
		root = filepath.Join(user, "cudakit")
	}
	if dir, err := filepath.Abs(filepath.Join(root, cacheFolder)); root != "" && err == nil && makeWritable(dir) {
		return cache(dir), nil
	}
	// The cache holds code that will run, so a folder that someone else prepared will not do.
	private := filepath.Join(os.TempDir(), fmt.Sprintf("cudakit-cache-%d", os.Getuid()))
	if dir := filepath.Join(private, cacheFolder); makeWritable(private) && isPrivate(private) && makeWritable(dir) {
		return cache(dir), nil
	}
	return "", failure.Machine.Errorf("there is nowhere to keep compiled kernels; set %s to a writable folder", cacheVariable)
}

// CacheFolder returns the writable folder that holds the compile cache, for what should be kept beside it.
func CacheFolder() (string, error) {
	store, err := openCache()
	return filepath.Dir(string(store)), err
}

func makeWritable(dir string) bool {
	return os.MkdirAll(dir, 0o700) == nil && unix.Access(dir, unix.R_OK|unix.W_OK|unix.X_OK) == nil
}

func isPrivate(dir string) bool {
	var stat unix.Stat_t
	return unix.Lstat(dir, &stat) == nil && int(stat.Uid) == os.Getuid() &&
		stat.Mode&unix.S_IFMT == unix.S_IFDIR && stat.Mode&0o077 == 0
}

func (c cache) path(name, extension string) string { return filepath.Join(string(c), name+extension) }

// lock keeps processes from building the same thing at once. Keys share 4,096 lock files, since a
// lock file cannot safely be deleted. With fewer, a search's compiles would often wait for each other.
func (c cache) lock(ctx context.Context, key string) (unlock func(), err error) {
	file := flock.New(c.path(key[:3], ".lock"))
	// A file system without locks costs only repeated work, so that error is not one.
	_, _ = file.TryLockContext(ctx, 20*time.Millisecond)
	unlock = func() { _ = file.Close() }
	if ctx.Err() != nil {
		unlock()
		return nil, fmt.Errorf("the compile was stopped: %w", ctx.Err())
	}
	return unlock, nil
}

// load returns nil if the entry is absent or damaged, or if one of its inputs has been edited.
func (c cache) load(key string) *result {
	sum, encoded, _ := bytes.Cut(c.use(key, ".manifest"), []byte("\n"))
	var m manifest
	if string(sum) != hash(encoded) || gob.NewDecoder(bytes.NewReader(encoded)).Decode(&m) != nil || m.Result == nil {
		return nil
	}
	cubin, ptx, library := c.use(m.Cubin, ".cubin"), c.use(m.PTX, ".ptx"), c.use(m.Library, ".so")
	if hash(cubin) != m.Cubin || hash(ptx) != m.PTX || hash(library) != m.Library || !m.Result.Inputs.unchanged() {
		return nil
	}
	m.Result.ptx = string(ptx)
	c.setPaths(m)
	return m.Result
}

func (c cache) setPaths(m manifest) {
	if m.Cubin != hash(nil) { // plain C++ has none
		m.Result.cubinPath = c.path(m.Cubin, ".cubin")
	}
	m.Result.libraryPath = c.path(m.Library, ".so")
}

// confirmedIn reports whether an entry was built or confirmed in a session, and in no other since.
func (c cache) confirmedIn(session, key string) bool {
	return session != "" && string(c.use(key, ".session")) == session
}

func (c cache) markConfirmed(session, key string) {
	_ = c.write(c.path(key, ".session"), []byte(session)) // without it, the entry is only confirmed again
}

// use reads a file, if it can, and marks it as recently used.
func (c cache) use(name, extension string) []byte {
	now := time.Now()
	_ = os.Chtimes(c.path(name, extension), now, now)
	data, _ := os.ReadFile(c.path(name, extension))
	return data
}

// save stores a result and sets its paths.
func (c cache) save(key string, built *result) error {
	m := manifest{Result: built, Cubin: hash(built.cubin), PTX: hash([]byte(built.ptx)), Library: hash(built.library)}
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(m); err != nil {
		return fmt.Errorf("encoding a cache entry: %w", err)
	}
	c.setPaths(m)
	for _, file := range []struct {
		path string
		data []byte
	}{
		{c.path(m.Cubin, ".cubin"), built.cubin},
		{built.libraryPath, built.library},
		{c.path(m.PTX, ".ptx"), []byte(built.ptx)},
		{c.path(key, ".manifest"), slices.Concat([]byte(hash(encoded.Bytes())+"\n"), encoded.Bytes())},
	} {
		if len(file.data) == 0 {
			continue
		}
		if err := c.write(file.path, file.data); err != nil {
			return failure.Machine.Errorf("cannot keep the compiled kernel: %w; free some space, or set %s", err, cacheVariable)
		}
	}
	c.evict(cacheLimit)
	return nil
}

// write does not wait for the disk, since load finds what a crash has damaged.
func (c cache) write(path string, data []byte) error {
	file, err := os.CreateTemp(string(c), "partial-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// evict deletes the files used longest ago until the rest fit in limit bytes. An entry that loses
// one of its files counts as damaged, and is rebuilt.
func (c cache) evict(limit int64) {
	entries, _ := os.ReadDir(string(c))
	var files []os.FileInfo
	var total int64
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".lock" {
			continue
		}
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
			total += info.Size()
		}
	}
	slices.SortFunc(files, func(a, b os.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, file := range files {
		if total <= limit || time.Since(file.ModTime()) < evictionGrace {
			return
		}
		if os.Remove(c.path(file.Name(), "")) == nil {
			total -= file.Size()
		}
	}
}
