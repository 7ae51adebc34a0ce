package suite

import (
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"cudakit/internal/frontend"
	"cudakit/internal/run/job"
)

func mustParse(t *testing.T, text string) *File {
	t.Helper()
	f, err := parse(FileName, []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestKeysBecomeFlags(t *testing.T) {
	f := mustParse(t, "\ufeff"+`
[defaults]
include = ["src"]
arg = { eps = 1e-5, rows = 2 }
dtype = "f16"

[[case]]
name = "a"
file = "k.cu"
call = "f"
kernel = ["k<1,2>"]
n = "rows*cols"
block = { k = [128, "16x16"] }
define = ["FAST", "TILE=8,16"]
rtol = 0.001
check-only = [{ rows = 1, TILE = 4 }, 7]
[case.arg]
rows = 0x10
cols = [1_024, 3]
p.scale = 0.5
`)
	want := frontend.Source{
		Build: frontend.Build{Files: []string{"k.cu"}, Kernels: []string{"k<1,2>"}, Calls: []string{"f"}, CallsFirst: true,
			Includes: []string{"src"}, Defines: []string{"FAST", "TILE=8,16"}},
		Sizes: []string{"rows*cols"}, Blocks: []string{"k=128", "k=16x16"}, RTol: "0.001",
		Args: []string{"eps=1e-5", "rows=16", "cols=1024", "cols=3", "p.scale=0.5"},
	}
	small, seven := want, want
	small.Args, small.Defines = []string{"eps=1e-5", "rows=1", "cols=1024", "cols=3", "p.scale=0.5"}, []string{"FAST=1", "TILE=4"}
	seven.Sizes = []string{"7"}
	for i, want := range []frontend.Source{want, small, seven} {
		if part := f.Cases[0].Parts[i]; !reflect.DeepEqual(*part.Job.Source, want) || part.CheckOnly != (i > 0) {
			t.Errorf("part %d: check-only %v\n got %+v\nwant %+v", i, part.CheckOnly, *part.Job.Source, want)
		}
	}
}

func TestMistakesHaveTheirLines(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("k.cu", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	const source, builtin = "[[case]]\nname = 'a'\nfile = 'k.cu'\n", "[[case]]\nname = 'a'\nkernel = 'add'\n"
	for text, want := range map[string]string{
		source + "refrence = 'f'":                      `:4: there is no key "refrence"; did you mean reference?`,
		source + "check_only = [1]":                    `:4: there is no key "check_only"; did you mean check-only?`,
		source + "rows = 1":                            `:4: there is no key "rows"; a key is a flag`,
		source + "device = 1":                          ":4: device is the same for the whole run",
		source + "equal-nan = 'yes'":                   ":4: equal-nan cannot be a string; give it true or false",
		source + "rtol = [1, 2]":                       ":4: rtol cannot be an array",
		source + "n = [\n1,\ntrue]":                    ":6: n cannot be true",
		source + "n = 1979-05-27":                      ":4: n cannot be a date",
		source + "n = 2^20":                            ":4: this is not valid TOML",
		source + "n = 1\nn = 2":                        ":5: this is not valid TOML",
		source + "include = { a = 1 }":                 ":4: include cannot be a table",
		source + "arg = 3":                             ":4: arg cannot be a number",
		source + "arg = { a = [] }":                    ":4: a is empty",
		source + "check-only = [[1]]":                  ":4: check-only cannot be an array",
		source + "max-slowdown = 'much'":               ":4: max-slowdown:",
		source + "\nrounds = 'many'":                   ":5: rounds:",
		source + "check-only = [\n{ n = '9..2' }]":     ":5: n:",
		source + "\ndefine = { A = '9..2' }":           ":5: -D A:",
		source + "\narg = { a = '9..2' }":              ":5: arg a:",
		builtin + "\nn = '9..2'":                       ":5: n:",
		"[[case]]\nname = 'a'\nfile = 'no.cu'":         ":3: cannot read no.cu",
		source + source:                                ":5: the case on line 1 is named",
		builtin + "reference = 'f'":                    `:4: there is no key "reference" for the built-in add`,
		builtin + "dtpye = 'f16'":                      "did you mean dtype?",
		builtin + "check-only = [{ colz = 1 }]":        "did you mean cols?",
		"[[case]]\nname = 'a'\nfiel = 'k.cu'":          ":3: there is no key \"fiel\"; did you mean file?",
		"[[case]]\nname = 'a'\nkernel = 'nope'":        `:3: there is no kernel "nope"`,
		"[[case]]\nname = 'a'":                         ":1: this case has nothing to run",
		"[[case]]\nkernel = 'add'":                     ":1: this case has no name",
		"[[case]]\nname = \"a\\nb\"\nkernel = 'add'":   ":2: \"a\\nb\" cannot name a case",
		"[case]\nname = 'a'":                           ":1: case cannot be a table; give it a table for each case, headed [[case]]",
		"\n[[cases]]":                                  ":2: there is no key \"cases\" at the top; did you mean case?",
		"n = 1":                                        "put it under [defaults] or [[case]]",
		"[defaults]\ninclde = 'a'":                     ":2: there is no key \"inclde\"; did you mean include?",
		"[defaults]\ninclude = 1\n" + builtin:          ":2: include cannot be a number",
		"[[defaults]]":                                 ":1: defaults cannot be an array",
		strings.Repeat("[[case]]\n", MaxCases+1) + "#": "past the limit of 1000",
	} {
		f, err := parse(FileName, []byte(text))
		for i := 0; err == nil && i < len(f.Cases[0].Parts); i++ {
			err = f.located(f.Cases[0].Parts[i].validate())
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200s\n got %v\nwant %s", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("[defaults]\narg.x = 1\n[[case]]\nname = 'a'\nfile = 'k.cu'\n[[case.check-only]]\nx = 2\n[case.check-only.define]\nA = [1]")
	f.Add("case = [{ name = 'a', kernel = 'add', check-only = [1, {}] }]")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parse(FileName, []byte(text)); err != nil && !strings.HasPrefix(err.Error(), FileName) {
			t.Errorf("the error names no file: %v", err)
		}
	})
}

func TestAddedJobIsReadBack(t *testing.T) {
	t.Chdir(t.TempDir())
	const before = "# mine\r\n"
	if err := os.WriteFile(FileName, []byte(before), 0o600); err != nil || os.Mkdir("sub", 0o700) != nil {
		t.Fatal(err)
	}
	t.Chdir("sub")
	from := func(folder string) job.Job {
		return job.Job{Options: job.Options{Verify: "sample", Cache: "hot", Rounds: "9"}, Source: &frontend.Source{
			Build: frontend.Build{
				Files: []string{folder + "a.cu", folder + "b.cu"}, Calls: []string{"f"}, Kernels: []string{folder + "a.cu=k<float, 2>"}, CallsFirst: true,
				Includes: []string{folder + "inc", "/opt/inc"}, Defines: []string{"FAST", `NAME="a\b"`}, NVCCFlags: []string{"-I" + folder + "more", "-O3"},
			},
			Args:      []string{"x=@" + folder + "in.npz:x", "p.rows=1", "p.rows=007", folder + "b.cu:a=0.50", "y=out:n"},
			Blocks:    []string{"128", folder + "b.cu=256"},
			Expect:    []string{"y=" + folder + "y.npy"},
			Reference: folder + "ref.cpp:ns::f", EqualNaN: true, RTol: "1e-3",
		}}
	}
	if _, err := Add(`a "name"`, Part{Job: from(""), Sanitize: true}); err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile("../" + FileName)
	got := mustParse(t, string(text)).Cases[0]
	if want := from("sub/"); !reflect.DeepEqual(got.Parts[0].Job, want) || !got.Parts[0].Sanitize || got.Name != `a "name"` {
		t.Errorf("%s\n got %+v\nwant %+v", text, got.Parts[0].Job.Source, want.Source)
	}
	if !strings.HasPrefix(string(text), before+"\r\n[[case]]\r\n") {
		t.Errorf("the file starts with %.30q", text)
	}
}

func TestSyntaxErrorsNameTheirCause(t *testing.T) {
	for text, want := range map[string]string{
		"n = 2^20":                       "2^20 is no number; put it in quotes",
		"max-slowdown = 1% # why":        "1% is no number; put it in quotes",
		"file = k.cu":                    "k.cu is no number; put it in quotes",
		"call = transpose":               "transpose is no number; put it in quotes",
		"block = [32, 16x16]":            "16x16 is no number; put it in quotes",
		"n = [\n2^20\n]":                 "2^20 is no number; put it in quotes",
		"n = [\n2^20,\n]":                "2^20 is no number; put it in quotes",
		"arg = { a = 'x=1', b = w * h }": "w * h is no number; put it in quotes",
		"arg = { x = random(1,2) }":      "random(1,2) is no number; put it in quotes",
		"equal-nan = True":               "write true",
		"n\u00a0= 1":                     "U+00A0 (no-break space) outside a string; type a plain space in its place",
		"n =\u00a01":                     "U+00A0 (no-break space) outside a string; type a plain space in its place",
		"n = 1\u00a0":                    "U+00A0 (no-break space) outside a string; type a plain space in its place",
		"\u00a0\u00a0n = 1":              "U+00A0 (no-break space) outside a string; type a plain space in its place",
		"n = \u200b1":                    "U+200B (zero width space) outside a string; delete it",
		"file = “k.cu”":                  "type a straight quote in its place",
		"# caf\xe9":                      "the byte 0xE9 is not UTF-8; save the file as UTF-8",
		"file = 'caf\xe9.cu'":            "the byte 0xE9 is not UTF-8; save the file as UTF-8",
		`file = "src\k.cu"`:              "put the text in 'single quotes'",
		// These need no quotes, and are not told to add any.
		"n = 1\nn = 2":          "",
		"```toml":               "",
		"[[case]":               "",
		"[my case]":             "",
		"n = [1, 2":             "",
		"n = [1 2]":             "",
		"arg = { a = 1 b = 2 }": "",
		"file = 'k.cu":          "",
		"n 1":                   "",
		"n =":                   "",
	} {
		_, err := parse(FileName, []byte(text))
		if err == nil || !strings.HasSuffix(err.Error(), want) || want == "" && strings.Contains(err.Error(), "quotes") {
			t.Errorf("%q\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestADefaultTypeIsForPythonToo(t *testing.T) {
	f := mustParse(t, "[defaults]\ndtype = 'f16'\n[[case]]\nname = 'a'\nfile = 'ops.py'\ncheck-only = [{ inputs = 3 }]")
	if s := f.Cases[0].Parts[1].Job.Source; !slices.Equal(s.DTypes, []string{"f16"}) || !slices.Equal(s.Args, []string{"inputs=3"}) {
		t.Errorf("got the types %q and the arguments %q", s.DTypes, s.Args)
	}
}
