package record

import (
	"bytes"
	"encoding/json"
	"fmt"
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

func TestAReleasedRecordGetsItsFacts(t *testing.T) {
	r, err := loadText(t, `{"schema": 1, "backend": "cuda", "warnings": ["passed over as wrong: A=1"], "results": [
		{"kernel": "f", "variant": "Ref.PY", "status": "ok"},
		{"kernel": "k", "variant": "a=1/my k.v2.cu #2 A=1.5 B=x.h", "status": "failed", "mismatch": {"index": 3, "from_old": true},
		 "notes": ["guessed: block 256", "y is compared with f, exactly", "also compared on signed inputs", "x.npy holds f64"],
		 "warnings": ["y is not verified: the reference", "not verified: f", "possible race: y[1]"]},
		{"kernel": "add", "variant": "tuned", "status": "ok"},
		{"kernel": "f", "variant": "new.py", "role": "candidate", "file": "new.py", "status": "ok", "notes": ["guessed: by a script"]}]}`)
	must(t, err)
	for i, want := range []string{
		"reference Ref.PY [] []",
		"candidate a=1/my k.v2.cu [A=1.5 B=x.h] [{guessed block 256 } {compared-with y compared with f, exactly} " +
			"{also-compared-on signed inputs } {  } {not-verified  } {not-verified  } {possible-race  }]",
		"candidate  [] []",
		"candidate new.py [] [{  }]",
	} {
		one := r.Results[i]
		if got := fmt.Sprint(one.Role, " ", one.File, " ", one.Macros, " ", append(one.Notes.facts(), one.Warnings.facts()...)); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	if m := r.Results[1].Mismatch; m.From != RoleOld || m.Index != 3 || !r.Warnings.Has(CodePassedOver) {
		t.Errorf("got %+v and %+v", m, r.Warnings.facts())
	}
}
