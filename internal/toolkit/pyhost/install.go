package pyhost

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

//go:embed main.py cudakit_host/*.py cudakit_host/c
var sources embed.FS

// install puts our Python files in a folder of the cache that is named by their contents.
func install(cache string) (folder string, err error) {
	hash := sha256.New()
	_ = fs.WalkDir(sources, ".", func(path string, _ fs.DirEntry, _ error) error {
		text, _ := sources.ReadFile(path) // nothing for a folder
		fmt.Fprintf(hash, "%q %q", path, text)
		return nil
	})
	folder = filepath.Join(cache, fmt.Sprintf("python-%x", hash.Sum(nil)[:8]))
	if _, err := os.Stat(folder); err == nil {
		return folder, nil
	}
	temporary, err := os.MkdirTemp(cache, ".python-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(temporary)
	if err := os.CopyFS(temporary, sources); err != nil {
		return "", err
	}
	_ = os.Rename(temporary, folder) // fails if another process was quicker
	_, err = os.Stat(folder)
	return folder, err
}
