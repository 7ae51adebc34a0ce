package record

import (
	"bytes"
	"encoding/json"
	"flag"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"cudakit/internal/base/failure"
)

// The files in testdata stay for good: every later build must read them. The figures in these two
// are made up.
const (
	minimalFixture = "testdata/schema1-minimal.json"
	fullFixture    = "testdata/schema1-made-up.json"
)

func check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		must(t, seed.Set("1"))
	}
	rapid.Check(t, property)
}

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func encoded(t rapid.TB, r *Record) string {
	t.Helper()
	var out bytes.Buffer
	must(t, Encode(&out, r))
	return out.String()
}

func fixtureText(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func loadText(t *testing.T, text string) (*Record, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "saved.json")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return Load(path)
}

func TestFixturesLoad(t *testing.T) {
	minimal, err := Load(minimalFixture)
	must(t, err)
	if r := minimal.Results[0]; r.Label() != "scale tuned rows=4 cols=8 dtype=f32" || *r.TimeUS != 1.31 || *minimal.Devices[0].NVML.PowerW != 88 {
		t.Errorf("got %+v", minimal)
	}

	full, err := Load(fullFixture)
	must(t, err)
	if nvml := full.Devices[0].NVML; full.Results[1].Mismatch.Index != 17 || nvml.OtherProcesses != nil || nvml.ThrottleReasons == nil {
		t.Errorf("got %+v", full)
	}
}

func TestEncodingsReadTheSame(t *testing.T) {
	text := strings.Replace(fixtureText(t, fullFixture), "node-1", "nœud-😀", 1)
	want, err := loadText(t, text)
	must(t, err)
	windows := strings.ReplaceAll(text, "\n", "\r\n")
	files := []string{"\ufeff" + text, windows}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		file, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(windows)
		must(t, err)
		files = append(files, file)
	}
	for _, file := range files {
		if got, err := loadText(t, file); err != nil || encoded(t, got) != encoded(t, want) {
			t.Errorf("the file that starts %q read differently: %v", file[:6], err)
		}
	}
}

func TestBadFilesAreRefusedWithTheirCause(t *testing.T) {
	good := fixtureText(t, minimalFixture)
	edited := func(from, to string) string { return strings.Replace(good, from, to, 1) }
	for _, c := range []struct{ text, cause string }{
		{" \n", "empty"},
		{good[:len(good)/2], "cut short"},
		{"kernel,time\n", "not a cudakit record"},
		{`{"name": "package"}`, "not a cudakit record"},
		{`{"schema": 1, "backend": "cuda"}`, "not a cudakit record"},
		{"[" + good + "]", "a list"},
		{`{"results": "moved", "schema": 2}`, "schema 2, newer"},
		{good + good, "other text follows"},
		{edited("0.2", "NaN"), "line 11 is not valid JSON"},
		{edited("256", `"many"`), `"bytes" on line 9`},
		{edited(`"schema": 1`, `"schema": "1"`), `"schema" on line 2`},
		{edited("1.30", "-1.30"), "zero or negative"},
		{edited("1.30", "null"), "null"},
		{edited(`"time_us": 1.31`, `"time_us": 0`), "zero or negative"},
		{edited(`"ok"`, `"fine"`), `unknown status "fine"`},
		{edited(`"full"`, `"FAILED"`), "unknown verdict"},
		{edited(`"bytes"`, `"metrics": {"mean": "low"}, "bytes"`), "other than numbers"},
		{edited(`"cuda"`, `"metal"`), "backend"},
		{edited(`"results": [`, `"results": [null, `), "result 1 names no kernel"},
		{edited(`"results"`, `"checks": [{"status": "ok"}], "results"`), "check 1"},
	} {
		_, err := loadText(t, c.text)
		wantRefusal(t, err, "saved.json: ", c.cause)
	}
}

func wantRefusal(t *testing.T, err error, parts ...string) {
	t.Helper()
	if failure.KindOf(err) != failure.Input {
		t.Fatalf("want a refusal for %q, got %v", parts, err)
	}
	for _, part := range append(parts, "; ") {
		if !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "\n") {
			t.Errorf("want one line with %q, got %q", part, err)
		}
	}
}

func TestUnreadableFilesAreRefused(t *testing.T) {
	dir := t.TempDir()
	huge := filepath.Join(dir, "huge.json")
	must(t, os.WriteFile(huge, nil, 0o600))
	must(t, os.Truncate(huge, MaxFileBytes+1))
	for path, cause := range map[string]string{huge: "256 MiB", dir: "directory", filepath.Join(dir, "a\nb"): "no such file"} {
		_, err := Load(path)
		wantRefusal(t, err, dir, cause)
	}
}

func TestEveryCutIsRefused(t *testing.T) {
	text := strings.TrimSpace(fixtureText(t, minimalFixture))
	for end := 1; end < len(text); end++ {
		_, err := decode([]byte(text[:end]))
		wantRefusal(t, err, "cut short")
	}
}

func TestTheLimitHoldsTheLargestSweep(t *testing.T) {
	r, err := Load(fullFixture)
	must(t, err)
	r.Devices, r.Results = nil, r.Results[:1]
	r.Results[0].RoundsUS = nil
	for i := range 200 {
		r.Results[0].RoundsUS = append(r.Results[0].RoundsUS, 1234.5678901234567+float64(i)/7)
	}
	sums := r.Results[0].RoundsUS[:16]
	r.Results[0].Fingerprints = slices.Repeat([]Fingerprint{{Sums: sums, Slack: sums}}, 2)
	if asUTF16 := 2 * 10_000 * len(encoded(t, r)); asUTF16 > MaxFileBytes {
		t.Errorf("10,000 cases take %d bytes", asUTF16)
	}
	one, err := json.Marshal(r.Results[0])
	must(t, err)
	must(t, checkCounts([]byte(repeated(string(one), 10_000))))
}

func TestEncodeIsStrictAndKeepsUnknownApartFromEmpty(t *testing.T) {
	text := encoded(t, &Record{Schema: Schema, Backend: BackendCPU, Devices: []Device{{NVML: &NVML{}}}, Results: []Result{{
		Kernel: "add<float>", Role: RoleCandidate, Status: OK, Grid: [3]int64{2, 1, 1}, GBPerS: new(math.Inf(1)),
		Params:  Params{"alpha": math.NaN(), "seed": uint64(math.MaxUint64)},
		Metrics: map[string]float64{"variance": math.NaN()},
	}}})
	for _, want := range []string{
		`"add<float>"`, `"unknown": {}`, `"gb_per_s": null`, `"alpha": null`, `"variance": null`, `"seed": 18446744073709551615`,
		`"warnings": []`, `"rounds_us": []`, `"command": []`, `"architectures": []`, `"throttle_reasons": null`, `"other_processes": null`,
	} {
		if !strings.Contains(text, want) {
			t.Errorf("no %s in %s", want, text)
		}
	}
	loaded, err := decode([]byte(text))
	must(t, err)
	if again := encoded(t, loaded); again != text {
		t.Errorf("loading changed it to %s", again)
	}
}

func TestKeysSurviveSaving(t *testing.T) {
	bytesAsText := rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) })
	value := rapid.OneOf(rapid.Int64().AsAny(), rapid.Uint64().AsAny(), rapid.Float64().AsAny(), rapid.Float32().AsAny(),
		rapid.Bool().AsAny(), bytesAsText.AsAny(), rapid.Just[any](math.Inf(-1)))
	check(t, func(t *rapid.T) {
		made := Result{Kernel: "k", Status: OK, Variant: bytesAsText.Draw(t, "variant"), Params: rapid.MapOf(rapid.String(), value).Draw(t, "params")}
		loaded, err := decode([]byte(encoded(t, &Record{Schema: Schema, Backend: BackendCPU, Results: []Result{made}})))
		must(t, err)
		if got := loaded.Results[0].Key(); got != made.Key() {
			t.Fatalf("%s became %s", made.Key(), got)
		}
	})
}

func TestKeysTellCasesApart(t *testing.T) {
	seen := map[string]bool{}
	for _, r := range []Result{
		{}, {Experiment: "a"}, {Kernel: "a"}, {Variant: "a"}, {Cache: "a"}, {Device: 1},
		{Params: Params{"seed": json.Number("9007199254740992")}}, {Params: Params{"seed": json.Number("9007199254740993")}},
		{Params: Params{"a": "b", "c": "d"}}, {Params: Params{"a": `b" "c" "d`}},
	} {
		if seen[r.Key()] {
			t.Errorf("two cases have the key %s", r.Key())
		}
		seen[r.Key()] = true
	}
	if a, b := (Result{Params: Params{"n": json.Number("1.0e3")}}), (Result{Params: Params{"n": 1000}}); a.Key() != b.Key() {
		t.Errorf("one number has the keys %s and %s", a.Key(), b.Key())
	}
}
