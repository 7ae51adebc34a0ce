package record

import (
	"bytes"
	"reflect"
	"testing"
)

func TestNotesKeepTheirFactsAndStaySentences(t *testing.T) {
	result := Result{Kernel: "k", Status: OK, Notes: Notes{CodeGuessed.Notef("guessed: block %d", 256).About("block 256")}}
	result.Warnings.Add(CodePossibleRace.Notef("racy"), CodePossibleRace.Notef("racy"))
	saved := &Record{Schema: Schema, Backend: BackendCPU, Results: []Result{result}, Warnings: Notes{CodeSharedGPU.Notef("busy")}}
	var text bytes.Buffer
	if err := Encode(&text, saved); err != nil {
		t.Fatal(err)
	}
	if packed := bytes.Join(bytes.Fields(text.Bytes()), nil); !bytes.Contains(packed, []byte(`"warnings":["racy"]`)) {
		t.Errorf("scripts expect a list of sentences in\n%s", &text)
	}
	loaded, err := decode(text.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	got := []Notes{loaded.Warnings, loaded.Results[0].Warnings, loaded.Results[0].Notes}
	if want := []Notes{saved.Warnings, result.Warnings, result.Notes}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func TestASharedDeviceIsWarnedOfOnce(t *testing.T) {
	var all Notes
	all.Add(CodeSharedGPU.Notef("pid 1").About("GPU-a"), CodeSharedGPU.Notef("pids 1, 2").About("GPU-a"), CodeSharedGPU.Notef("pid 3").About("GPU-b"))
	if len(all) != 2 || all[1].Text != "pid 3" {
		t.Errorf("got %q", all.Texts())
	}
}
