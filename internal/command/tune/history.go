package tune

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"cudakit/internal/result/record"
)

// allSizes, in place of a size's index, asks about all sizes together.
const allSizes = -1

// history is the settings that have been tried, with their results.
type history struct {
	record  *record.Record
	tuning  *record.Tuning
	entries []*entry
	votes   []vote // by size
	// extremes are by size, and must be cleared when an entry moves or its time changes.
	extremes map[int]extremes
	// firstErr is that of the first setting to fail in this process.
	firstErr error
}

// entry is one setting.
type entry struct {
	point []int // an index into each parameter's values
	order int
	// results are by size. A setting that has failed may lack some.
	results []*record.Result
}

// historyOf takes a record that has a Tuning.
func historyOf(r *record.Record) *history {
	h := &history{record: r, tuning: r.Tuning, extremes: map[int]extremes{}}
	h.load(r.Results)
	return h
}

func (h *history) load(results []record.Result) {
	byPoint := map[string]*entry{}
	for _, r := range results {
		var point []int
		for _, p := range h.tuning.Parameters {
			point = append(point, slices.Index(p.Values, r.Trial.Setting[p.Name]))
		}
		if byPoint[keyOf(point)] == nil {
			byPoint[keyOf(point)] = h.newEntry(point, r.Trial.Order)
			h.entries = append(h.entries, byPoint[keyOf(point)])
		}
		byPoint[keyOf(point)].results[r.Trial.Size] = &r
	}
	h.recount()
}

func keyOf(point []int) string { return fmt.Sprint(point) }

func (h *history) newEntry(point []int, order int) *entry {
	return &entry{point, order, make([]*record.Result, len(h.tuning.Sizes))}
}

func (h *history) add(e *entry) {
	h.entries = append(h.entries, e)
	h.addVotes(e)
}

func (h *history) valuesAt(point []int) (values []string) {
	for i, p := range h.tuning.Parameters {
		values = append(values, p.Values[point[i]])
	}
	return values
}

func (h *history) settingOf(point []int) map[string]string {
	setting := map[string]string{}
	for i, value := range h.valuesAt(point) {
		setting[h.tuning.Parameters[i].Name] = value
	}
	return setting
}

func (h *history) label(e *entry) string {
	words := h.valuesAt(e.point)
	for i, p := range h.tuning.Parameters {
		words[i] = p.Name + "=" + words[i]
	}
	return strings.Join(words, " ")
}

// failure returns the setting's first result that is not ok, or nil.
func (e *entry) failure() *record.Result {
	var first *record.Result
	for _, r := range e.results {
		if r != nil && isWrongCause(r.Trial.Cause) {
			return r
		} else if r != nil && r.Status != record.OK {
			first = cmp.Or(first, r)
		}
	}
	return first
}

func isWrongCause(c record.Cause) bool {
	return c == record.CauseWrong || c == record.CauseOutvoted || c == record.CauseFault
}

// isWrong is true of a setting that went wrong at any size. It then wins at none.
func (e *entry) isWrong() bool { return e.failure() != nil && isWrongCause(e.failure().Trial.Cause) }

// timeAt is NaN where there is no time. Over allSizes it is the geometric mean.
func (e *entry) timeAt(size int) float64 {
	return e.meanAt(size, func(r *record.Result) float64 { return *r.TimeUS })
}

func (e *entry) meanAt(size int, figure func(*record.Result) float64) float64 {
	results, product := e.results, 1.0
	if size != allSizes {
		results = results[size : size+1]
	}
	for _, r := range results {
		if r == nil || r.Status != record.OK || r.TimeUS == nil {
			return math.NaN()
		}
		product *= math.Pow(figure(r), 1/float64(len(results)))
	}
	return product
}

// isFinal reports whether the setting was among the leaders that were last timed.
func (e *entry) isFinal() bool {
	return slices.ContainsFunc(e.results, func(r *record.Result) bool { return r != nil && r.Trial.Final })
}

// ranked returns the chosen settings that have a time, fastest first.
func (h *history) ranked(size int, chosen func(*entry) bool) []*entry {
	times := map[*entry]float64{}
	ranked := slices.DeleteFunc(slices.Clone(h.entries), func(e *entry) bool {
		times[e] = e.timeAt(size)
		return math.IsNaN(times[e]) || !chosen(e)
	})
	slices.SortFunc(ranked, func(x, y *entry) int { return cmp.Or(cmp.Compare(times[x], times[y]), x.order-y.order) })
	return ranked
}
