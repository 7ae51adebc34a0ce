package report

import (
	"fmt"
	"strings"
	"testing"

	"cudakit/internal/result/record"
)

// changesOf returns the table of changes among so many versions of a kernel.
func changesOf(t *testing.T, format Format, versions int) string {
	t.Helper()
	r := exampleRecord("explain")
	for i := range versions {
		name := fmt.Sprint("softmax_forward_v", i+1)
		result := timed(name, "k.cu", nil, 1<<27, 900/float64(i+1))
		result.Bound, result.Explanation = record.BoundMemory, &record.Explanation{
			Bytes: new(float64(1 << 27)), Operations: new(1.374e11),
			Kernels: []record.KernelProfile{{
				Name: name, Count: 1, Figures: record.Metrics{"instructions": 9e7 / float64(i/2+1)},
				Limits: []record.Limit{{Name: "L1 and shared memory", Percent: new(90 / float64(i+1))}},
			}},
		}
		if i == 0 {
			result.Findings = []record.Finding{{Kind: "uncoalesced", Detail: "-"}, {Kind: "bank-conflicts", Detail: "-"}}
		}
		r.Results = append(r.Results, result)
	}
	text := render(t, format, r)
	_, rest, _ := strings.Cut(text, "what changed")
	return "what changed" + rest
}

func TestChangesMatchGoldenFiles(t *testing.T) {
	matchGolden(t, "changes", Table, changesOf(t, Table, 2)+"\n"+changesOf(t, Table, 5)+"\n"+changesOf(t, Table, 8))
	wantText(t, changesOf(t, Markdown, 8), "| figure |", "v8 |", "!(1)")
}

func TestChangesAreOneTableForAnyNumberOfCases(t *testing.T) {
	for versions := 2; versions <= 16; versions++ {
		text := changesOf(t, Table, versions)
		if strings.Count(text, "\n---") != 1 {
			t.Errorf("want one table in\n%s", text)
		}
		wantText(t, text, fmt.Sprint("softmax_forward_v", versions), figure(900/float64(versions)), "uncoalesced, bank-conflicts")
	}
}
