package explain_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"cudakit/internal/command/explain"
	"cudakit/internal/result/record"
	"cudakit/internal/testkit/devicetest"
	"cudakit/internal/toolkit/nvcc"
)

// Each trial has a gzipped txtar in testdata: its record, slow.cu, the machine code, and for result N
// what ncu printed. `go test -tags 'cuda gpu' -update` writes them.

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// keepOutputOfNCU has cudakit use a script that copies ncu's pages into a folder. It also has ncu
// print them in German, if that locale is installed.
func keepOutputOfNCU(t *testing.T, dir string) {
	t.Setenv("REAL_NCU", must(nvcc.FindTool("ncu")))
	t.Setenv("CUDAKIT_NCU", filepath.Join(dir, "ncu"))
	const script = `#!/bin/sh
[ "$1" = --import ] || exec "$REAL_NCU" "$@"
dir=$(dirname "$0")
n=$(ls "$dir" | grep -c 'launches.csv')
for page in launches traffic; do
  [ ! -e "$(dirname "$2")/$page" ] || cp "$(dirname "$2")/$page" "$dir/$n.$page.csv"
done
if [ -n "$SAVE_GERMAN" ]; then
  LC_ALL=de_DE.UTF-8 "$REAL_NCU" --import "$2" --page raw --csv --print-units base --print-kernel-base mangled > "$dir/$n.launches.de.csv"
  LC_ALL=de_DE.UTF-8 "$REAL_NCU" "$@" > "$dir/$n.instructions.de.csv"
fi
"$REAL_NCU" "$@" | tee "$dir/$n.instructions.csv"
`
	if err := os.WriteFile(filepath.Join(dir, "ncu"), []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	if strings.HasSuffix(t.Name(), "/"+germanTrial) {
		t.Setenv("SAVE_GERMAN", "1")
	}
}

const germanTrial = "bank-conflicts"

// savedCode is what a replay needs beside ncu's output.
type savedCode struct {
	Subject explain.Subject
	Listing nvcc.Listing
}

func save(t *testing.T, name, dir string, r *record.Record) {
	device := devicetest.Open(t).Properties()
	request := nvcc.Request{Path: slowKernels, Arch: device.Architecture()}
	for _, result := range r.Results {
		for _, k := range result.Explanation.Kernels {
			request.Kernels = append(request.Kernels, k.Name)
		}
	}
	module := must(must(nvcc.Find()).Compile(t.Context(), request))
	code := savedCode{explain.Subject{Device: device}, must(nvcc.Disassemble(t.Context(), module.CubinPath))}
	code.Subject.Code.Spills = map[string]int64{}
	for _, k := range module.Kernels {
		code.Subject.Code.Spills[k.Symbol] = k.SpillStoreBytes
	}
	maps.DeleteFunc(code.Listing, func(symbol string, _ []nvcc.Instruction) bool {
		_, used := code.Subject.Code.Spills[symbol]
		return !used
	})
	archive := &txtar.Archive{Files: []txtar.File{
		{Name: "slow.cu", Data: must(os.ReadFile(slowKernels))}, {Name: "code.json", Data: must(json.Marshal(code))},
		{Name: "results.json", Data: must(json.Marshal(r.Results))},
	}}
	for _, path := range must(filepath.Glob(filepath.Join(dir, "*.csv"))) {
		archive.Files = append(archive.Files, txtar.File{Name: filepath.Base(path), Data: must(os.ReadFile(path))})
	}
	// Nothing of this machine's folders is kept.
	text := strings.ReplaceAll(string(txtar.Format(archive)), must(filepath.Abs(slowKernels)), "slow.cu")
	text = regexp.MustCompile(`(?m)^(==PROF== .*?)/\S*/`).ReplaceAllString(text, "$1")
	var packed bytes.Buffer
	packer := must(gzip.NewWriterLevel(&packed, gzip.BestCompression))
	must(io.WriteString(packer, text))
	must(0, packer.Close())
	must(0, os.WriteFile(filepath.Join("testdata", name+".txtar.gz"), packed.Bytes(), 0o644))
}

// replay explains a trial's results afresh. page returns one of ncu's pages, given a way to read the files.
func replay(t *testing.T, name string, page func(name string, file func(string) string) string) (results []record.Result) {
	t.Helper()
	packed := must(os.ReadFile(filepath.Join("testdata", name+".txtar.gz")))
	files := map[string]string{}
	for _, f := range txtar.Parse(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(packed)))))).Files {
		files[f.Name] = string(f.Data)
	}
	source := filepath.Join(t.TempDir(), "slow.cu")
	must(0, os.WriteFile(source, []byte(files["slow.cu"]), 0o644))
	var code savedCode
	must(0, json.Unmarshal([]byte(strings.ReplaceAll(files["code.json"], `"slow.cu"`, `"`+source+`"`)), &code))
	must(0, json.Unmarshal([]byte(files["results.json"]), &results))
	t.Chdir(filepath.Dir(source))
	defer t.Chdir(testFolder)
	for i := range results {
		r := &results[i]
		r.Findings, r.Explanation, r.Bound, r.GFLOPPerS, r.PercentOfComputePeak, r.ComputeUnit = nil, nil, "", nil, nil, ""
		read := func(kind string) string {
			return page(fmt.Sprintf("%d.%s", i, kind), func(name string) string { return files[name] })
		}
		explain.FromSaved(r, code.Subject, read, code.Listing)
	}
	return results
}

var testFolder = must(os.Getwd())

func asSaved(name string, file func(string) string) string { return file(name + ".csv") }

func TestTrialsOnSavedOutput(t *testing.T) {
	for _, c := range trials() {
		t.Run(c.name, func(t *testing.T) { c.require(t, replay(t, c.name, asSaved)) })
	}
}

func TestGermanOutputGivesTheSameExplanation(t *testing.T) {
	german := replay(t, germanTrial, func(name string, file func(string) string) string {
		text := file(name + ".de.csv")
		if strings.HasSuffix(name, "launches") && !regexp.MustCompile(`"\d+\.\d{3},\d\d"`).MatchString(text) {
			t.Fatalf("%s is not in German; install de_DE.UTF-8 and save it again", name)
		}
		return text
	})
	if plain := replay(t, germanTrial, asSaved); !reflect.DeepEqual(german, plain) {
		t.Errorf("got %s\nwant %s", must(json.Marshal(german)), must(json.Marshal(plain)))
	}
}

// Each column in turn is lost, by a change of its name. That may take a finding away, but must be
// said, and must not make a slow kernel seem at its limit or a count seem 0.
func TestAMissingCounterIsUnknown(t *testing.T) {
	heading := regexp.MustCompile(`"(\w+__[\w.]+|Instructions Executed|Predicated-On[^"]*|Divergent Branches|L[12] [^"]*)"`)
	for _, name := range []string{"uncoalesced", "fp64", "shared-atomics"} {
		var headings []string
		replay(t, name, func(page string, file func(string) string) string {
			if page[0] == '0' {
				headings = append(headings, heading.FindAllString(asSaved(page, file), -1)...)
			}
			return asSaved(page, file)
		})
		noticed := 0
		for _, lost := range headings {
			r := replay(t, name, func(page string, file func(string) string) string {
				return strings.ReplaceAll(asSaved(page, file), lost, `"lost__counter"`)
			})[0]
			e := r.Explanation
			noticed += len(e.Unseen)
			text := string(must(json.Marshal(r)))
			if e.Kernels[0].AtLimit || e.Bytes != nil && *e.Bytes == 0 || e.Operations != nil && *e.Operations == 0 || strings.Contains(text, "NaN") {
				t.Errorf("%s without %s: %s", name, lost, text)
			}
			if strings.Contains(lost, "dram__bytes") && (e.Bytes != nil || !strings.Contains(text, "no value for "+strings.Trim(lost, `"`))) {
				t.Errorf("%s without %s: %s", name, lost, text)
			}
		}
		if noticed < 30 {
			t.Errorf("%s: the loss of only %d among %d counters was noticed", name, noticed, len(headings))
		}
	}
}
