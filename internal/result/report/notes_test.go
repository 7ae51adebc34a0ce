package report

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"cudakit/internal/result/record"
)

// notedRecord has its notes as a release saved them, so that loading it gives them their facts.
func notedRecord(t *testing.T, command string, notes ...[]string) *record.Record {
	r := exampleRecord(command)
	for i, own := range notes {
		r.Results = append(r.Results, timed("k", "k.cu", record.Params{"n": i}, 8, 5))
		r.Results[i].Notes = plainNotes(own...)
	}
	path := filepath.Join(t.TempDir(), "saved.json")
	if err := os.WriteFile(path, []byte(render(t, JSON, r)), 0o600); err != nil {
		t.Fatal(err)
	}
	r, err := record.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestNotesOfOneKindShareALine(t *testing.T) {
	notes := []string{
		"guessed: block 256", "x.npy holds f64", "guessed: grid covers n",
		"out is compared with ref, within --rtol 0.1", "mean is compared with ref, within --rtol 0.1", "index is compared with ref, exactly",
		"also compared on signed inputs", "also compared on negative inputs",
	}
	for _, command := range []string{"run", "bench", "check"} {
		r := notedRecord(t, command, notes, notes)
		wantText(t, renderWith(t, Options{Verbose: true}, r), "guessed: block 256; grid covers n note: x.npy holds f64 "+
			"note: out, mean are compared with ref, within --rtol 0.1 note: index is compared with ref, exactly "+
			"note: also compared on signed inputs; on negative inputs", "!note: guessed")
		wantText(t, render(t, Table, r), "guessed: block 256; grid covers n note: x.npy holds f64", "!compared")
		wantText(t, render(t, HTML, r), "also compared on")
		wantText(t, render(t, JSON, r), `"guessed: block 256",`, `"also compared on signed inputs",`)
	}
}

func TestAGuessOfSomeRowsIsNotSaidOfAll(t *testing.T) {
	shared := []string{"guessed: grid covers n", "guessed: n elements in x"}
	r := notedRecord(t, "bench", slices.Concat(shared, []string{"guessed: block 256"}), slices.Concat(shared, []string{"guessed: block 64"}))
	wantText(t, render(t, Table, r), "guessed: grid covers n; n elements in x (1) guessed: block 256 (2) guessed: block 64")
}

func TestATimedReferenceSharesTheGuesses(t *testing.T) {
	r := notedRecord(t, "bench", nil, []string{"guessed: block 256"})
	wantText(t, render(t, Table, r), "(1) guessed")
	r.Results[0].Role, r.Results[0].Group = record.RoleReference, r.Results[1].Group
	wantText(t, render(t, Table, r), "guessed: block 256", "!(1)")
}
