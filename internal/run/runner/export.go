package runner

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"cudakit/internal/base/atomicfile"
	"cudakit/internal/base/npy"
	"cudakit/internal/base/quantity"
	"cudakit/internal/engine/workload"
	"cudakit/internal/run/worker"
)

func checkExports(exports []Export, c *workload.Case, isLoaded bool) error {
	var names []string
	for _, b := range c.Buffers {
		names = append(names, b.Name)
	}
	for _, e := range exports {
		switch {
		case e.Buffer == "" || slices.Contains(names, e.Buffer):
		case !isLoaded && c.User != nil && c.User.Compiles: // it may return one of that name
		case len(names) == 0:
			return fmt.Errorf("--out: %s has no buffer %s, nor any other; leave out --out", c.Kernel, e.Buffer)
		default:
			return fmt.Errorf("--out: %s has no buffer %s; choose %s, or write ./%[2]s=%[4]s for a file of that name",
				c.Kernel, e.Buffer, quantity.Alternatives(names), e.Path)
		}
	}
	return nil
}

// export implements measure.Export. The parent lets the files out only if all goes well.
func (s *server) export(ctx context.Context, w *workload.Workspace, c *workload.Case) error {
	if len(s.Request.Exports) == 0 && !s.Request.Preview {
		return nil
	}
	if err := checkExports(s.Request.Exports, c, true); err != nil {
		return err
	}
	for i, e := range s.Request.Exports {
		b, err := chosenBuffer(w, c, e.Buffer)
		if err != nil {
			return err
		}
		writer, err := npy.NewWriter(explainedFile{worker.File(i, e.Path)}, e.Path, b.Type, b.Shape)
		if err != nil {
			return err
		}
		if err := cmp.Or(workload.WriteTo(ctx, b, writer, w.Watcher), writer.Close()); err != nil {
			return err
		}
	}
	var preview strings.Builder
	if s.Request.Preview {
		b, err := chosenBuffer(w, c, "")
		if err == nil {
			err = npy.Preview(&preview, b.Content, b.Type, b.Shape)
		}
		if err != nil {
			return err
		}
	}
	s.parent.Send(message{Exported: true, Preview: preview.String()})
	return nil
}

// chosenBuffer returns the buffer of that name, or else the case's output, with what it holds now.
func chosenBuffer(w *workload.Workspace, c *workload.Case, name string) (workload.Buffer, error) {
	b, found := c.Buffer(name)
	if !found {
		b, found = c.Result()
		if !found {
			return b, fmt.Errorf("%s wrote no buffer, so it has no output; name a buffer, as in --out NAME=FILE", c.Kernel)
		}
	}
	b.Content = w.Current(b)
	return b, nil
}

// explainedFile gives its errors a remedy.
type explainedFile struct{ file *os.File }

func (f explainedFile) Write(data []byte) (int, error) {
	n, err := f.file.Write(data)
	if err != nil {
		err = atomicfile.Explain(f.file.Name(), err)
	}
	return n, err
}
