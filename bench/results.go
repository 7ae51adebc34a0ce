package bench

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"cudakit/internal/result/compare"
	"cudakit/internal/result/record"
)

// results are an experiment's rows, with the queries that findings are made of.
type results []record.Result

func (rs results) where(keep func(record.Result) bool) results {
	return slices.DeleteFunc(slices.Clone(rs), func(r record.Result) bool { return !keep(r) })
}

func (rs results) withStatus(status record.Status) results {
	return rs.where(func(r record.Result) bool { return r.Status == status })
}

func (rs results) timed() results {
	return rs.where(func(r record.Result) bool { return r.TimeUS != nil })
}

func (rs results) ofKernel(name string) results {
	return rs.where(func(r record.Result) bool { return r.Kernel == name })
}

func (rs results) ofVariants(names ...string) results {
	return rs.where(func(r record.Result) bool { return slices.Contains(names, r.Variant) })
}

// with returns the rows in which a parameter has that value.
func (rs results) with(param string, value any) results {
	return rs.where(func(r record.Result) bool { return r.Params.Text(param) == fmt.Sprint(value) })
}

// largest returns the rows with the greatest n.
func (rs results) largest() results {
	const param = "n"
	most := math.Inf(-1)
	for _, r := range rs {
		if value := r.Params.Number(param); value != nil {
			most = max(most, *value)
		}
	}
	return rs.where(func(r record.Result) bool { return r.Params.Number(param) != nil && *r.Params.Number(param) == most })
}

// variant returns the first row of a variant, which must be there.
func (rs results) variant(name string) record.Result {
	return rs[slices.IndexFunc(rs, func(r record.Result) bool { return r.Variant == name })]
}

// fastest returns the timed row with the least time. There must be one.
func (rs results) fastest() record.Result { return slices.MinFunc(rs.timed(), byTime) }

// slowest is the opposite of fastest.
func (rs results) slowest() record.Result { return slices.MaxFunc(rs.timed(), byTime) }

func byTime(a, b record.Result) int { return cmp.Compare(*a.TimeUS, *b.TimeUS) }

// resourcesOf returns what a row's kernel takes of an SM, which a GPU reports for every launch.
func resourcesOf(r record.Result) record.Resources {
	return *cmp.Or(r.Resources, &record.Resources{LimitedBy: "unknown"})
}

// verdict is how one result's speed compares with another's. It prints as the words that stand between
// their names: "ties with", "is 4% faster than" or "is 3.1 times slower than".
type verdict struct {
	tie   bool
	alone string // for a sentence that has already named the other: "ties", "is 4% faster"
}

func (v verdict) String() string {
	if v.tie {
		return v.alone + " with"
	}
	return v.alone + " than"
}

func versus(a, b record.Result) verdict {
	speedup := record.RatioOf(b.RoundsUS, a.RoundsUS)
	factor, direction := speedup.Ratio, "faster"
	if factor < 1 {
		factor, direction = 1/factor, "slower"
	}
	switch {
	case compare.Tie(speedup):
		return verdict{tie: true, alone: "ties"}
	case factor < 1.5:
		return verdict{alone: fmt.Sprintf("is %.0f%% %s", 100*(factor-1), direction)}
	case factor < 10:
		return verdict{alone: fmt.Sprintf("is %.1f times %s", factor, direction)}
	}
	return verdict{alone: fmt.Sprintf("is %.0f times %s", factor, direction)}
}
