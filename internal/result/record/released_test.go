package record

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"
)

// This record came from a real GPU, and stays for good: whatever a release saved must open whole.
func TestSchema1FromAnH200LosesNothing(t *testing.T) {
	const path = "testdata/schema1-h200-add.json"
	saved, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	r, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	var again bytes.Buffer
	if err := Encode(&again, r); err != nil {
		t.Fatal(err)
	}
	var before, after any
	if json.Unmarshal(saved, &before) != nil || json.Unmarshal(again.Bytes(), &after) != nil || len(r.Results) != 13 {
		t.Fatalf("%d results, or not JSON", len(r.Results))
	}
	requireKept(t, "record", before, after)
}

// requireKept lets a later release add keys, but not drop or change any.
func requireKept(t *testing.T, path string, before, after any) {
	switch old := before.(type) {
	case map[string]any:
		now, _ := after.(map[string]any)
		for key, value := range old {
			if _, kept := now[key]; !kept {
				t.Errorf("%s.%s was dropped", path, key)
			}
			requireKept(t, path+"."+key, value, now[key])
		}
	case []any:
		now, _ := after.([]any)
		if len(now) != len(old) {
			t.Fatalf("%s has %d items, and had %d", path, len(now), len(old))
		}
		for i := range old {
			requireKept(t, path, old[i], now[i])
		}
	default:
		if before != after {
			t.Errorf("%s is %v, and was %v", path, after, before)
		}
	}
}
