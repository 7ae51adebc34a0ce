package capture

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"cudakit/internal/base/capturefile"
	"cudakit/internal/toolkit/nvcc"
)

// The search must stay quick in a home folder.
const (
	mostEntries     = 20000
	mostSourceBytes = 4 << 20
	searchTime      = time.Second
)

// NameParams gives the parameters the names that they have in the kernel's source, as a cubin has none. It looks
// near the program, in files that are no newer than it, and does nothing unless the nearest definitions agree.
// It is for the time of the capture: later the source may have been edited.
func NameParams(m *capturefile.Manifest) {
	program, err := exec.LookPath(m.Program[0])
	if err != nil {
		return
	}
	built, err := os.Stat(program)
	if err != nil {
		return
	}
	folders := []string{m.Folder}
	if home, err := filepath.Abs(filepath.Dir(program)); err == nil {
		project, _, _ := strings.Cut(home, "/build") // the sources lie beside a build folder
		folders = append(folders, project)
	}

	var found [][]string
	deadline := time.Now().Add(searchTime)
	for entries := 0; len(folders) > 0 && len(found) == 0 && entries < mostEntries && time.Now().Before(deadline); {
		var sources []string
		sources, folders = list(folders, &entries)
		for _, path := range sources {
			info, err := os.Stat(path)
			if err != nil || info.Size() > mostSourceBytes || info.ModTime().After(built.ModTime()) || time.Now().After(deadline) {
				continue
			}
			text, _ := os.ReadFile(path) // one that cannot be read has no definitions
			found = append(found, nvcc.ParamNamesIn(string(text), m.Symbol)...)
		}
		found = slices.DeleteFunc(found, func(names []string) bool { return len(names) != len(m.Params) })
	}
	if len(slices.CompactFunc(found, slices.Equal)) != 1 {
		return
	}
	for i, name := range found[0] {
		m.Params[i].Name = name
	}
}

// list returns the sources in some folders, and the folders below them. It adds what it has seen to entries.
func list(folders []string, entries *int) (sources, below []string) {
	for _, folder := range folders {
		if *entries > mostEntries {
			break
		}
		all, _ := os.ReadDir(folder)
		*entries += len(all)
		for _, entry := range all {
			path := filepath.Join(folder, entry.Name())
			switch {
			case strings.HasPrefix(entry.Name(), "."):
			case entry.IsDir():
				below = append(below, path)
			case entry.Type().IsRegular() && slices.Contains([]string{".cu", ".cuh", ".h", ".hpp", ".cpp", ".cc", ".inl"}, filepath.Ext(path)):
				sources = append(sources, path)
			}
		}
	}
	return sources, below
}
