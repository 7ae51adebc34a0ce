package record

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// MaxShards is the most parts into which a run is split.
const MaxShards = 1000

// Shard is one part of a run that was split across machines. Index counts from 1.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// Has reports whether the item at a position, counted from 0, is this shard's. Items are dealt out in
// turn, since neighbours tend to cost alike. The zero Shard has them all.
func (s Shard) Has(position int) bool { return s.Count == 0 || position%s.Count == s.Index-1 }

// MergeShards makes one record of the shards of a run, of which there must be at least one. If some are
// missing, it returns both the record of the rest and an error that names them.
func MergeShards(shards []*Record) (*Record, error) {
	if slices.ContainsFunc(shards, func(r *Record) bool { return r.Shard == nil }) {
		return nil, errors.New("some of the records are shards and some are whole; give only the shards of one run")
	}
	shards = slices.SortedStableFunc(slices.Values(shards), func(a, b *Record) int { return a.Shard.Index - b.Shard.Index })
	first := shards[0]
	for i, r := range shards[1:] {
		if *r.Shard == *shards[i].Shard {
			return nil, fmt.Errorf("shard %v is given twice; give each shard of one run once", r.Shard)
		}
		if what := r.runDifference(first); what != "" {
			return nil, fmt.Errorf("shards %v and %v differ in %s; give only the shards of one run", first.Shard, r.Shard, what)
		}
	}
	merged := *first
	merged.Shard, merged.Devices, merged.Warnings = nil, nil, nil
	merged.Command = withoutFlags(first.Command, "--shard", "--save", "--junit")
	merged.Results = mergeResults(shards)
	merged.Comparison = mergeComparisons(shards)
	var hosts []string
	for _, r := range shards {
		hosts = AppendNew(hosts, r.Host)
		merged.Method = cmp.Or(merged.Method, r.Method)
		merged.Unfinished = merged.Unfinished || r.Unfinished
		merged.Warnings.Add(r.Warnings...)
		merged.addDevices(r)
	}
	merged.Host = strings.Join(hosts, ", ")
	for index := 1; index <= first.Shard.Count; index++ {
		if !slices.ContainsFunc(shards, func(r *Record) bool { return r.Shard.Index == index }) {
			merged.MissingShards = append(merged.MissingShards, Shard{index, first.Shard.Count})
		}
	}
	err := merged.MissingShardsErr()
	if err != nil {
		merged.Warnings.Add(CodeMissingShard.Notef("%v", err))
	}
	// A shard that was killed has saved some of its cases, and must not pass for one that is all there.
	if i := slices.IndexFunc(shards, func(r *Record) bool { return r.Unfinished && r.Tuning == nil }); i >= 0 && err == nil {
		err = fmt.Errorf("shard %v did not finish; run it again, and give that record", shards[i].Shard)
	}
	return &merged, err
}

// MissingShardsErr is nil unless the record was merged from too few shards.
func (r *Record) MissingShardsErr() error {
	var names []string
	for _, shard := range r.MissingShards {
		names = append(names, shard.String())
	}
	switch len(names) {
	case 0:
		return nil
	case 1:
		return fmt.Errorf("shard %s is missing; run it with --shard %[1]s, and give its record too", names[0])
	}
	return fmt.Errorf("shards %s are missing; run them with --shard, and give their records too", strings.Join(names, ", "))
}

// runDifference says why two shards cannot be of one run, or is empty.
func (r *Record) runDifference(other *Record) string {
	a, b := cmp.Or(r.Suite, &Suite{}), cmp.Or(other.Suite, &Suite{})
	switch {
	case r.Shard.Count != other.Shard.Count:
		return "the number of shards"
	case r.Backend != other.Backend:
		return "their backends"
	case r.Tuning != nil && !r.SameJob(other), (r.Tuning == nil) != (other.Tuning == nil):
		return "what they searched"
	case r.Tuning != nil && r.Tuning.FilesSHA256 != other.Tuning.FilesSHA256:
		return "their sources"
	case r.Tuning != nil && r.Tuning.differingInput(other.Tuning) != "":
		return "what " + fileName(r.Tuning.differingInput(other.Tuning)) + " holds"
	case !slices.Equal(a.Cases, b.Cases):
		return "the cases of their suites"
	case a.Commit != b.Commit, (r.Comparison == nil) != (other.Comparison == nil):
		return "what they were compared against"
	case r.Comparison != nil && (r.Comparison.MaxSlowdown != other.Comparison.MaxSlowdown || r.Comparison.Strict != other.Comparison.Strict):
		return "--max-slowdown or --strict"
	}
	return ""
}

// addDevices keeps one device for each ordinal, so that the merged record compares like that of one machine.
func (r *Record) addDevices(shard *Record) {
	for _, d := range shard.Devices {
		switch i := slices.IndexFunc(r.Devices, func(known Device) bool { return known.Index == d.Index }); {
		case i < 0:
			r.Devices = append(r.Devices, d)
		case r.Devices[i].Name != d.Name:
			r.Warnings.Add(CodeMixedDevices.Notef("shard %v ran on %s and an earlier one on %s; compare times only within a shard",
				shard.Shard, d.Name, r.Devices[i].Name))
		}
	}
}

// mergeResults keeps the shards' groups apart, and puts a suite's cases back in their order.
func mergeResults(shards []*Record) []Result {
	var lists [][]Result
	for _, r := range shards {
		lists = append(lists, r.Results)
	}
	results := ConcatGroups(lists)
	if suite := shards[0].Suite; suite != nil {
		positions := map[string]int{}
		for i, name := range suite.Cases {
			positions[name] = i
		}
		slices.SortStableFunc(results, func(a, b Result) int { return positions[a.Case] - positions[b.Case] })
	}
	return results
}

// ConcatGroups joins lists of results that were timed apart, and numbers each list's groups after those before.
func ConcatGroups(lists [][]Result) (results []Result) {
	next := 0
	for _, list := range lists {
		first := next
		for _, r := range list {
			r.Group += first
			results = append(results, r)
			next = max(next, r.Group+1)
		}
	}
	return results
}

func mergeComparisons(shards []*Record) *Comparison {
	if shards[0].Comparison == nil {
		return nil
	}
	merged := *shards[0].Comparison
	merged.Cases, merged.Notes, merged.Warnings = nil, nil, nil
	for _, r := range shards {
		c := r.Comparison
		merged.Cases = append(merged.Cases, c.Cases...)
		merged.Notes = AppendNew(merged.Notes, c.Notes...)
		merged.Warnings = AppendNew(merged.Warnings, c.Warnings...)
		merged.Judged = merged.Judged || c.Judged
		if merged.Passed && (c.Judged || !c.Passed) {
			merged.Passed, merged.Reason = c.Passed, c.Reason
		}
	}
	return &merged
}

// withoutFlags takes flags that have a value out of a record's command.
func withoutFlags(command []string, flags ...string) (rest []string) {
	for i := 0; i < len(command); i++ {
		if slices.Contains(flags, command[i]) {
			i++
		} else {
			rest = append(rest, command[i])
		}
	}
	return rest
}
