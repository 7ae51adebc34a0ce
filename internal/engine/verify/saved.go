package verify

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"time"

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

// savedCall is a reference's saved outputs on one input set.
type savedCall struct {
	// Took is the time of a call, and Waited is how long this one held up the check.
	Took, Waited time.Duration
	Arrays       []savedArray
}

func (k *candidate) savedList(set inputSet) string {
	return fmt.Sprintf("%s-%x", k.SavedAs, sha256.Sum224(fmt.Append(nil, k.functionKey(), k.within, set.name, set.draw, set.delta, set.otherGuards)))
}

func (k *candidate) isSaved(set inputSet) bool {
	_, err := os.Stat(k.savedList(set))
	return k.SavedAs != "" && err == nil
}

// save keeps a slow function's outputs. It gives up at any error, as the function can always be called again. The list comes last, so
// that it names only whole files.
func (k *candidate) save(ctx context.Context, set inputSet, all arrays, waited time.Duration) {
	if k.SavedAs == "" || all == nil || !k.function.isSlow() {
		return
	}
	const notWorthTheDisk = 256 << 20
	if !set.is(given) && !set.is(signed) && all.bytes() > notWorthTheDisk {
		return
	}
	var list []savedArray
	for _, a := range all {
		saved := savedArray{fmt.Sprint(k.savedList(set), ".", len(list)), a.Name, a.Peer, a.Type, a.Shape}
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
	text, _ := json.Marshal(savedCall{k.function.took, waited, list})
	_ = renameio.WriteFile(k.savedList(set), text, 0o600)
}

// loadSaved returns nil if nothing was saved for the set.
func (k *candidate) loadSaved(ctx context.Context, set inputSet) (arrays, error) {
	if k.SavedAs == "" {
		return nil, nil
	}
	var call savedCall
	if text, _ := os.ReadFile(k.savedList(set)); json.Unmarshal(text, &call) != nil {
		return nil, nil //nolint:nilerr // the reference is then called again
	}
	all := arrays{}
	k.function.took = call.Took
	if set.look != precise {
		k.function.spent += call.Waited // by an earlier worker
	}
	for _, saved := range call.Arrays {
		file, err := npy.OpenRaw(saved.Path, saved.Type)
		if err != nil {
			all.release(k.Workspace)
			return nil, nil //nolint:nilerr // the function is called again
		}
		a := &array{Buffer: workload.Buffer{Name: saved.Name, Type: saved.Type, Shape: saved.Shape, Content: file}}
		a.Peer = saved.Peer
		all[saved.Peer] = a
		err = a.upload(ctx, k.Workspace)
		file.Close()
		if err != nil {
			all.release(k.Workspace)
			return nil, err
		}
	}
	return all, nil
}
