package suite

import (
	"fmt"
	"testing"

	"cudakit/internal/result/record"
)

func TestRecordedResultsTakeThePresentNames(t *testing.T) {
	result := func(name string, n int) record.Result {
		return record.Result{Case: name, Kernel: "add", Params: record.Params{"n": n}}
	}
	present := []record.Result{result("now", 7), result("twin", 7), result("now", 8)}
	for oldName, want := range map[string]string{
		"":       "[now: add n=7 twin: add n=7 add n=9 other: add n=7]", // a record of `bench`
		"before": "[now: add n=7 now: add n=9 other: add n=7]",
	} {
		b := &baseline{
			record: &record.Record{Results: []record.Result{result(oldName, 7), result(oldName, 9), result("other", 7)}},
			was:    map[*Case]*Case{{Name: "now"}: {Name: "before"}},
		}
		var got []string
		for _, r := range b.recorded(present) {
			got = append(got, r.Label())
		}
		if fmt.Sprint(got) != want {
			t.Errorf("with the old name %q: got %v, want %s", oldName, got, want)
		}
	}
}
