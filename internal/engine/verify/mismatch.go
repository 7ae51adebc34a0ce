package verify

import (
	"cmp"
	"fmt"

	"cudakit/internal/engine/workload"
	"cudakit/internal/result/record"
)

// mismatch describes a comparison that failed.
func (k *candidate) mismatch(actual *array, e *expected, found tally) (*workload.WrongResult, error) {
	is, err := elementText(actual, found.first())
	if err != nil {
		return nil, err
	}
	want, err := elementText(e.array, found.first())
	if err != nil {
		return nil, err
	}
	m := &record.Mismatch{Buffer: actual.Name, Index: found.first(), Expected: want, Actual: is, Count: found.Wrong, Where: where(actual.Buffer, found)}
	if e.from == nil || e.from.kernel == nil {
		m.From = record.RoleReference
	} else if e.from != k.self {
		m.From = cmp.Or(e.from.kernel.c.Role, record.RoleCandidate)
	}
	symptom := fmt.Sprintf("%s[%d] is %s, expected %s", m.Buffer, m.Index, is, want)
	if actual.Unordered {
		symptom = "once sorted, " + symptom
	}
	reason := fmt.Sprintf("wrong result: %s as in %s", symptom, e.label)
	if found.Wrong > 1 {
		reason += fmt.Sprintf("; %d of its %d elements are wrong, %s", found.Wrong, actual.Count(), m.Where)
	} else if actual.Count() > 1 {
		reason += fmt.Sprintf("; that is 1 of its %d elements", actual.Count())
	}
	return &workload.WrongResult{Reason: reason, Symptom: symptom, Mismatch: m, Unwritten: found.Unwritten, NonFinite: found.NonFinite}, nil
}

func elementText(a *array, index int64) (string, error) {
	raw := make([]byte, a.Type.Size())
	err := a.Content.ReadAs(a.Type, index, raw)
	return workload.ElementText(a.Type, raw), err
}

// where says how the wrong elements lie, which often names the bug.
func where(b workload.Buffer, found tally) string {
	first, last, count, cols := found.first(), found.Last, b.Count(), columnsOf(b)
	span, margin, isMatrix := last-first+1, count/20, cols < count && cols > 4
	dense := 2*found.Wrong >= span
	switch {
	case found.Wrong == 1:
		return fmt.Sprint("at index ", first)
	case isMatrix && first/cols == last/cols:
		return fmt.Sprint("all in row ", first/cols)
	case isMatrix && found.firstCol() == found.LastCol:
		return fmt.Sprint("all in column ", found.LastCol)
	case followsColumns(b, found):
		return fmt.Sprintf("all in columns %d to %d", found.firstCol(), found.LastCol)
	case isMatrix && 4*span <= count:
		return fmt.Sprintf("all in rows %d to %d", first/cols, last/cols)
	case dense && last >= count-1-span/20 && first > margin:
		return fmt.Sprint("in the tail, from index ", first)
	case dense && first <= span/20 && last < count-1-margin:
		return fmt.Sprint("at the start, up to index ", last)
	case !dense && found.Wrong > 3 && (last-first)%(found.Wrong-1) == 0:
		return fmt.Sprintf("one in every %d from index %d to %d", (last-first)/(found.Wrong-1), first, last)
	case first <= margin && last >= count-1-margin && found.Wrong > 3:
		return "everywhere"
	}
	return fmt.Sprintf("between index %d and %d", first, last)
}
