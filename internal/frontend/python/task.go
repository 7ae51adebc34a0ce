package python

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"go.yaml.in/yaml/v3"
)

// addTaskSizes runs a GPU MODE problem at the sizes of its task.yml: the tests for `check`, and else the benchmarks.
func (p *planner) addTaskSizes() error {
	path := filepath.Join(filepath.Dir(p.supplier.ID.File), "task.yml")
	text, err := os.ReadFile(path)
	if !p.supplier.layout().Whole || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var task struct{ Tests, Benchmarks []map[string]string }
	if err == nil {
		err = yaml.Unmarshal(text, &task)
	}
	if err != nil {
		return fmt.Errorf("cannot read %s: %w; mend it, or move it away and give the sizes with --arg", path, err)
	}
	if p.host.Read != nil {
		p.host.Read(path)
	}
	points := task.Benchmarks
	if p.ForCheck && len(task.Tests) > 0 || len(points) == 0 {
		points = task.Tests
	}
	if len(points) == 0 {
		return nil
	}
	return p.sweep.Over(points)
}
