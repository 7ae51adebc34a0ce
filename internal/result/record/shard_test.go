package record

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// suiteShards deals five cases out to three shards.
func suiteShards() (shards []*Record) {
	names := []string{"a", "b", "c", "d", "e"}
	for index := 1; index <= 3; index++ {
		shard := Shard{index, 3}
		r := &Record{
			Backend: BackendCUDA, Host: fmt.Sprint("node", index), Command: []string{"test", "--shard", shard.String(), "--strict"},
			Shard: &shard, Suite: &Suite{Cases: names}, Devices: []Device{{Name: "H100"}}, Comparison: &Comparison{Passed: index != 2},
		}
		for i, name := range names {
			if shard.Has(i) {
				r.Results = append(r.Results, Result{Case: name, Group: len(r.Results)})
			}
		}
		shards = append(shards, r)
	}
	return shards
}

func TestMergeShards(t *testing.T) {
	s := suiteShards()
	merged, err := MergeShards([]*Record{s[2], s[0], s[1]})
	if err != nil {
		t.Fatal(err)
	}
	var order string
	groups := map[int]bool{}
	for _, r := range merged.Results {
		order, groups[r.Group] = order+r.Case, true
	}
	if order != "abcde" || len(groups) != 5 || merged.Shard != nil || len(merged.Devices) != 1 || merged.Comparison.Passed ||
		merged.Host != "node1, node2, node3" || !slices.Equal(merged.Command, []string{"test", "--strict"}) {
		t.Errorf("got %+v", merged)
	}
}

func TestMergeShardsNamesWhatIsWrong(t *testing.T) {
	s := suiteShards()
	if merged, err := MergeShards([]*Record{s[0], s[2]}); err == nil || !strings.Contains(err.Error(), "shard 2/3 is missing") || len(merged.Results) != 3 {
		t.Errorf("got %v", err)
	}
	s[1].Unfinished = true
	if merged, err := MergeShards(s); err == nil || !strings.Contains(err.Error(), "shard 2/3 did not finish") || merged.Finished() {
		t.Errorf("got %v", err)
	}
	for want, spoil := range map[string]func(*Record){
		"given twice":      func(r *Record) { r.Shard.Index = 1 },
		"number of shards": func(r *Record) { r.Shard.Count = 4 },
		"some are whole":   func(r *Record) { r.Shard = nil },
		"cases":            func(r *Record) { r.Suite.Cases = []string{"a"} },
		"compared against": func(r *Record) { r.Suite.Commit = "1234" },
		"--max-slowdown":   func(r *Record) { r.Comparison.MaxSlowdown = 1 },
	} {
		s := suiteShards()
		spoil(s[1])
		if merged, err := MergeShards(s); merged != nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
