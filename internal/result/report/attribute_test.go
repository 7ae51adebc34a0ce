package report

import (
	"fmt"
	"strings"
	"testing"

	"cudakit/internal/result/record"
)

func TestAFileIsNamedOnceUnlessItTellsRowsApart(t *testing.T) {
	for want, rows := range map[string][][2]string{
		"[kernel] my kernels/k.cu":        {{"k", "my kernels/k.cu"}},
		"[kernel] ref.py, k.cu":           {{"ref", "ref.py"}, {"k", "k.cu"}},
		"[variant] a=1/k.cu, k":           {{"k", "a=1/k.cu A=1 B=2"}, {"k", "a=1/k.cu A=2 B=2"}},
		"[variant] k":                     {{"k", "old.cu"}, {"k", "new.cu"}},
		"[kernel] k.cu, A=1":              {{"j", "k.cu A=1"}, {"k", "k.cu A=1"}},
		"[kernel variant] one.cu, two.cu": {{"j", "one.cu A=1"}, {"k", "two.cu A=2"}},
	} {
		table, caption := caseTable(mapped(rows, func(row [2]string) record.Result {
			macros := filtered(strings.Fields(row[1]), func(word string) bool { return len(word) == len("A=1") && word[1] == '=' })
			return record.Result{Kernel: row[0], Variant: row[1], Macros: append(macros, "FIXED"), Source: &record.Source{}}
		}))
		if got := fmt.Sprint(mapped(table.columns, func(c column) string { return c.header }), " ", caption); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFootnoteMarksFormRuns(t *testing.T) {
	if got := inRuns([]int{9, 1, 2, 4, 5, 6}); got != "1,2,4-6,9" {
		t.Error(got)
	}
}
