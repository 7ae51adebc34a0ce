package workload

import (
	"cmp"
	"context"
	"io"
	"sync"

	"cudakit/internal/result/record"
)

// Scan is what reading a buffer back found.
type Scan struct {
	Summary *record.Summary
	Whole   bool
	Metrics map[string]float64 // of a Distribution
}

// Scan reads a buffer back in chunks, all of it or a sample, summarises it and applies the check,
// which may be empty. A failed check is a *WrongResult that names the first bad element.
func (w *Workspace) Scan(ctx context.Context, b Buffer, check Check, whole bool) (Scan, error) {
	spans := sampleOf(b.Count())
	if whole {
		spans = wholeArray(b.Count())
	}
	s := scanner{buffer: b, check: check, current: w.Current(b), parts: make([]moments, len(spans))}
	if check.Distribution != nil {
		s.edges = check.Distribution.edges()
	}
	if err := w.inParallel(ctx, "checking "+b.Name, spans, s.scanSpan); err != nil {
		return Scan{}, err
	}
	// Merged in order, so that the statistics do not depend on which worker was faster.
	var total moments
	for _, part := range s.parts {
		total.merge(part)
	}
	scan := Scan{Summary: total.summary(b.Name), Whole: elementsIn(spans) == b.Count()}
	var err error
	if check.Distribution != nil {
		scan.Metrics, err = check.Distribution.judge(b.Name, b.Type, &s.histogram, total)
	}
	return scan, err
}

type scanner struct {
	buffer  Buffer
	check   Check
	current Content
	edges   []float64
	parts   []moments

	mutex     sync.Mutex
	histogram histogram
}

func (s *scanner) scanSpan(chunk *Chunk, index int, part span) error {
	t, check := s.buffer.Type, s.check
	size := int64(t.Size())
	actual := chunk.bytes(part.count * size)
	if err := s.current.ReadAs(t, part.first, actual); err != nil {
		return err
	}
	equal := actual
	if check.Equals != nil {
		equal = resize(&chunk.other, part.count*size)
		if err := check.Equals.ReadAs(t, part.first, equal); err != nil {
			return err
		}
	}
	var counts histogram
	for at := int64(0); at < part.count; at += chunkElements {
		end := min(at+chunkElements, part.count)
		chunk.begin(part.first+at, int(end-at))
		got := chunk.array(int(end - at))
		t.Decode(got, actual[at*size:])
		s.parts[index].merge(momentsOf(got))
		if check.Reference != nil || check.Equals != nil || check.Distribution != nil {
			if err := check.compare(s.buffer, chunk, actual[at*size:end*size], equal[at*size:end*size], got); err != nil {
				return err
			}
		}
		if s.edges != nil {
			counts.add(s.edges, got)
		}
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for bin, count := range counts {
		s.histogram[bin] += count
	}
	return nil
}

// WriteTo writes a buffer's Content to out as raw elements, in order, a stretch at a time. The watcher
// may be nil.
func WriteTo(ctx context.Context, b Buffer, out io.Writer, watcher Watcher) error {
	var chunk Chunk
	for _, part := range wholeArray(b.Count()) {
		raw := chunk.bytes(part.count * int64(b.Type.Size()))
		if err := cmp.Or(ctx.Err(), b.Content.ReadAs(b.Type, part.first, raw)); err != nil {
			return err
		}
		if _, err := out.Write(raw); err != nil {
			return err
		}
		if watcher != nil {
			watcher.Progress("saving "+b.Name, part.first+part.count, b.Count())
		}
	}
	return nil
}
