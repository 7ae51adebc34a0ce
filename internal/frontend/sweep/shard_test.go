package sweep

import (
	"strings"
	"testing"

	"cudakit/internal/result/record"
)

func TestParseShard(t *testing.T) {
	if got, err := ParseShard("2/8"); err != nil || got != (record.Shard{Index: 2, Count: 8}) {
		t.Errorf("got %v, %v", got, err)
	}
	for text, want := range map[string]string{
		"": "not a shard", "2": "not a shard", "2/8/1": "not a shard", "a/b": "not a shard",
		"0/8": "count from 1", "9/8": "1/8 to 8/8", "-1/8": "count from 1", "1/0": "give 1 to", "1/99999": "give 1 to",
	} {
		if _, err := ParseShard(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
