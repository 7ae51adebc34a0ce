// Wheel packs a release's tree as a Python wheel, for pip and uv. It holds no Python code.
//
// Usage: wheel TREE VERSION LEAST_GLIBC LEAST_DRIVER FOLDER
package main

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/csv"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const metadata = `Metadata-Version: 2.1
Name: cudakit
Version: %s
Summary: Run, check and benchmark CUDA kernels
Requires-Python: >=3.10
Description-Content-Type: text/plain

To use a GPU, cudakit needs NVIDIA driver %s or later. Its manual, and the terms of the
third-party software in it, are installed in share/doc/cudakit.
`

func main() {
	if len(os.Args) != 6 {
		fmt.Fprintln(os.Stderr, "usage: wheel TREE VERSION LEAST_GLIBC LEAST_DRIVER FOLDER")
		os.Exit(2)
	}
	r := release{version: os.Args[2], glibc: os.Args[3], driver: os.Args[4]}
	if err := r.write(os.DirFS(os.Args[1]), os.Args[5]); err != nil {
		fmt.Fprintln(os.Stderr, "wheel:", err)
		os.Exit(1)
	}
}

type release struct{ version, glibc, driver string }

type file struct {
	name     string
	mode     fs.FileMode
	contents []byte
}

func (r release) write(tree fs.FS, folder string) error {
	name := "cudakit-" + r.version
	tag := "py3-none-manylinux_" + strings.ReplaceAll(r.glibc, ".", "_") + "_x86_64"
	files, err := installedFiles(tree, name+".data/")
	if err != nil {
		return err
	}
	info := name + ".dist-info/"
	files = append(files,
		file{info + "METADATA", 0o644, fmt.Appendf(nil, metadata, r.version, r.driver)},
		file{info + "WHEEL", 0o644, fmt.Appendf(nil, "Wheel-Version: 1.0\nGenerator: cudakit\nRoot-Is-Purelib: false\nTag: %s\n", tag)})
	archive, err := pack(append(files, recordOf(files, info+"RECORD")))
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, name+"-"+tag+".whl"), archive, 0o644)
}

// installedFiles puts bin/ among the environment's scripts, and the rest under its prefix.
func installedFiles(tree fs.FS, prefix string) (files []file, err error) {
	err = fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		f := file{name: prefix + "data/" + path, mode: 0o644}
		if program, found := strings.CutPrefix(path, "bin/"); found {
			f = file{name: prefix + "scripts/" + program, mode: 0o755}
		}
		f.contents, err = fs.ReadFile(tree, path)
		files = append(files, f)
		return err
	})
	return files, err
}

// recordOf lists each file with its digest, and itself without one.
func recordOf(files []file, name string) file {
	var rows [][]string
	for _, f := range files {
		digest := sha256.Sum256(f.contents)
		rows = append(rows, []string{f.name, "sha256=" + base64.RawURLEncoding.EncodeToString(digest[:]), strconv.Itoa(len(f.contents))})
	}
	var text bytes.Buffer
	_ = csv.NewWriter(&text).WriteAll(append(rows, []string{name, "", ""})) // a buffer cannot fail
	return file{name, 0o644, text.Bytes()}
}

func pack(files []file) ([]byte, error) {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, f := range files {
		header := &zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: time.Now()}
		header.SetMode(f.mode)
		entry, err := w.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := entry.Write(f.contents); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return archive.Bytes(), err
}
