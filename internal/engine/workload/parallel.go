package workload

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

const (
	// copyElements go in one copy: enough to hide the copy's fixed cost.
	copyElements = 1 << 18
	// chunkElements are worked on at a time: few enough to stay in a core's cache.
	chunkElements = 1 << 11
	// maxWorkers bounds host memory, as each worker holds two copies at most.
	maxWorkers = 32

	sampleWindows        = 128
	sampleWindowElements = 1 << 11
)

// span is a range of elements.
type span struct{ first, count int64 }

func wholeArray(count int64) []span {
	var spans []span
	for first := int64(0); first < count; first += copyElements {
		spans = append(spans, span{first, min(copyElements, count-first)})
	}
	return spans
}

// sampleOf returns both ends of an array, where tails go wrong, and a window from each stretch
// between. A small array is returned whole.
func sampleOf(count int64) []span {
	if count <= 2*sampleWindows*sampleWindowElements {
		return wholeArray(count)
	}
	stretch := count / sampleWindows
	spans := []span{{0, sampleWindowElements}}
	for i := int64(1); i < sampleWindows-1; i++ {
		jitter := int64(splitMix(uint64(i)) % uint64(stretch-sampleWindowElements))
		spans = append(spans, span{i*stretch + jitter, sampleWindowElements})
	}
	return append(spans, span{count - sampleWindowElements, sampleWindowElements})
}

func elementsIn(spans []span) (total int64) {
	for _, part := range spans {
		total += part.count
	}
	return total
}

// inParallel calls work for each span, on all cores. Spans start in order and every started one
// finishes, so the error returned is always that of the first span to have one.
func (w *Workspace) inParallel(ctx context.Context, label string, spans []span, work func(*Chunk, int, span) error) error {
	var next, done atomic.Int64
	var failed atomic.Bool
	var workers sync.WaitGroup
	errs, total := make([]error, len(spans)), elementsIn(spans)
	for range min(runtime.GOMAXPROCS(0), maxWorkers, len(spans)) {
		workers.Go(func() {
			var chunk Chunk
			for !failed.Load() && ctx.Err() == nil {
				i := int(next.Add(1) - 1)
				if i >= len(spans) {
					return
				}
				errs[i] = work(&chunk, i, spans[i])
				if errs[i] != nil {
					failed.Store(true)
				}
				w.Watcher.Progress(label, done.Add(spans[i].count), total)
			}
		})
	}
	workers.Wait()
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return errs[i]
	}
	return ctx.Err()
}
