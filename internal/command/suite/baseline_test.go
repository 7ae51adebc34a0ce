package suite

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cudakit/internal/result/record"
)

// Comparing each case with the whole record would take time and memory by the square.
func TestACaseIsComparedOnlyWithItsOwnRecordedResults(t *testing.T) {
	result := func(name string, n, device int) record.Result {
		return record.Result{Case: name, Kernel: "add", Params: record.Params{"n": n}, Cache: "cold", Device: device, Status: record.Skipped, Verified: record.VerifiedNone}
	}
	for _, oldName := range []string{"", "before"} { // a record of `bench`, and one of a suite
		old := &record.Record{Schema: record.Schema, Backend: record.BackendCPU}
		for n := range 100 {
			old.Results = append(old.Results, result(oldName, n, 0), result(oldName, n, 1), result("other", n, 0))
		}
		var text strings.Builder
		path, b, c := filepath.Join(t.TempDir(), "old.json"), &baseline{}, &Case{Name: "now"}
		if err := record.Encode(&text, old); err != nil || os.WriteFile(path, []byte(text.String()), 0o600) != nil {
			t.Fatal("cannot save the record", err)
		}
		if _, err := b.loadRecord(path); err != nil {
			t.Fatal(err)
		}
		if oldName != "" {
			b.was = map[*Case]*Case{c: {Name: oldName}}
		}
		var got []string
		for _, r := range b.recorded(c, []record.Result{result("now", 7, 0), result("now", 7, 1), result("now", 100, 0)}) {
			got = append(got, fmt.Sprint(r.Label(), " on ", r.Device))
		}
		if want := "[now: add n=7 on 0 now: add n=7 on 1]"; fmt.Sprint(got) != want {
			t.Errorf("with the old name %q: got %v, want %s", oldName, got, want)
		}
	}
}
