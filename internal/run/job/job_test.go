package job

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"cudakit/internal/frontend"
)

func TestEveryFieldIsAnOption(t *testing.T) {
	j := Job{Source: &frontend.Source{Build: frontend.Build{Files: []string{"k.cu"}, CallsFirst: true}}}
	for _, o := range j.List() {
		if o.Texts() != nil || o.Help == "" || o.Group == "" || o.Commands == nil || o.IsSwitch() != (o.Kind == "") {
			t.Errorf("--%s shares a field, or its declaration lacks something: %+v", o.Name, o)
		}
		o.Set("true")
	}
	for _, fields := range []reflect.Value{reflect.ValueOf(j.Options), reflect.ValueOf(*j.Source), reflect.ValueOf(j.Source.Build)} {
		for field, value := range fields.Fields() {
			if value.IsZero() {
				t.Errorf("no option sets %s", field.Name)
			}
		}
	}
}

func TestCommandLine(t *testing.T) {
	const file = `{"source": {"files": ["-k.cu"], "define": ["A=1", "B=A*2", "A=2"], "arg": ["x=@in.npy"], "equal_nan": true}, "verify": "sample", "rounds": "6"}`
	for _, c := range []struct{ job, command, flag, value, want string }{
		{file, "bench", "-D A", "7", "bench ./-k.cu --arg x=@in.npy -D A=7 -D B=A*2 --equal-nan --rounds 6"},
		{file, "check", "--arg n", "7", "check ./-k.cu --arg x=@in.npy --arg n=7 -D A=1 -D B=A*2 -D A=2 --equal-nan"},
		{`{"source": {"files": ["k.cu"], "kernel": ["k"], "call": ["f"]}}`, "run", "--n", "7", "run k.cu --kernel k --call f --n 7"},
		{`{"source": {"files": ["k.cu"], "kernel": ["k"], "call": ["f"], "calls_first": true}}`, "run", "--n", "7", "run k.cu --call f --kernel k --n 7"},
		{`{"builtin": "add", "params": {"n": "8", "in-place": "true"}, "verify": "full"}`, "bench", "--device", "1", "bench add --in-place=true --n=8 --device 1 --verify full"},
	} {
		j, err := Decode(json.RawMessage(c.job))
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(j.With(c.flag, c.value).CommandLine(c.command), " "); got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
		if again, _ := Decode(json.RawMessage(c.job)); !reflect.DeepEqual(j, again) {
			t.Errorf("With changed the job that it copied: %+v", j.Source)
		}
	}
}
