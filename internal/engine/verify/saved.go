package verify

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/google/renameio/v2"

	"cudakit/internal/base/dtype"
	"cudakit/internal/base/npy"
	"cudakit/internal/engine/workload"
)

// savedArray is an entry in the list of a reference's saved outputs. The values are in a raw file.
type savedArray struct {
	Path, Name, Peer string
	Type             dtype.Type
	Shape            []int64
}

func (g *Group) savedList(set inputSet) string {
	return fmt.Sprintf("%s-%s-%d-%g", g.SavedAs, set.name, set.draw, set.delta)
}

// save gives up at any error, as the function can always be called again. The list comes last, so
// that it names only whole files.
func (g *Group) save(ctx context.Context, set inputSet, all arrays) {
	if g.SavedAs == "" {
		return
	}
	var list []savedArray
	for _, a := range all {
		saved := savedArray{fmt.Sprint(g.savedList(set), ".", len(list)), a.Name, a.Peer, a.Type, a.Shape}
		file, err := os.Create(saved.Path)
		if err != nil {
			return
		}
		err = workload.WriteTo(ctx, a.Buffer, file, nil)
		if file.Close() != nil || err != nil {
			os.Remove(saved.Path)
			return
		}
		list = append(list, saved)
	}
	text, _ := json.Marshal(list)
	_ = renameio.WriteFile(g.savedList(set), text, 0o600)
}

// loadSaved returns nil if nothing was saved for the set.
func (g *Group) loadSaved(ctx context.Context, set inputSet) (arrays, error) {
	if g.SavedAs == "" {
		return nil, nil
	}
	var list []savedArray
	if text, _ := os.ReadFile(g.savedList(set)); json.Unmarshal(text, &list) != nil {
		return nil, nil //nolint:nilerr // the reference is then called again
	}
	all := arrays{}
	for _, saved := range list {
		file, err := npy.OpenRaw(saved.Path, saved.Type)
		if err != nil {
			all.release(g.Workspace)
			return nil, nil //nolint:nilerr // the function is called again
		}
		a := &array{Buffer: workload.Buffer{Name: saved.Name, Type: saved.Type, Shape: saved.Shape, Content: file}}
		a.Peer = saved.Peer
		all[saved.Peer] = a
		err = a.upload(ctx, g.Workspace)
		file.Close()
		if err != nil {
			all.release(g.Workspace)
			return nil, err
		}
	}
	return all, nil
}
