package capture

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cudakit/internal/base/capturefile"
	"cudakit/internal/base/failure"
	"cudakit/internal/result/record"
	"cudakit/internal/run/runner"
)

// launchThatWrites saves a launch that turns zeros into the output.
func launchThatWrites(t *testing.T, output any) prover {
	after, err := binary.Append(nil, binary.LittleEndian, output)
	must(t, err)
	p := prover{saved: &saved{}, path: filepath.Join(t.TempDir(), "a.capture")}
	p.Manifest = capturefile.Manifest{
		Symbol: "k", Grid: [3]int64{1, 1, 1}, Block: [3]int64{1, 1, 1},
		Regions: []capturefile.Region{{Address: 0x1000, Size: int64(len(after))}},
	}
	file, err := os.Create(p.path)
	must(t, err)
	w := capturefile.NewWriter(file)
	must(t, w.Write(capturefile.Before, 0x1000, make([]byte, len(after))))
	must(t, w.Write(capturefile.After, 0x1000, after))
	must(t, w.Finish(&p.Manifest, nil))
	must(t, file.Close())
	return p
}

func TestProof(t *testing.T) {
	right := record.Result{Status: record.OK, Verified: record.VerifiedFull}
	unverified := record.Result{Status: record.OK, Verified: record.VerifiedNone}
	wrong := record.Result{Status: record.Failed, Verified: record.VerifiedFailed, Reason: "x[3] differs"}
	near := right
	near.Error = &record.WorstError{Absolute: 1e-7}
	varies := wrong
	varies.Warnings.Add(record.CodeVaries.Notef("it varies"))
	floats := []float32{1.5, -2}

	type byType = map[string]record.Result
	for name, c := range map[string]struct {
		output        any
		host, texture bool
		replays       byType
		proof         Proof
		refusal       string
	}{
		"right":                   {output: floats, replays: byType{"": right}, proof: Exact},
		"an unused host pointer":  {output: floats, host: true, texture: true, replays: byType{"": right}, proof: Exact},
		"floats by their symbol":  {output: floats, replays: byType{"": near}, proof: WithinRounding},
		"wrong":                   {output: floats, replays: byType{"": wrong, "f32": right}, refusal: "x[3] differs"},
		"an overrun":              {output: floats, replays: byType{"": wrong, "0": right}, proof: Unguarded},
		"host memory":             {output: floats, host: true, replays: byType{"": wrong}, refusal: "it can reach host memory"},
		"a texture":               {output: floats, texture: true, replays: byType{"": wrong}, refusal: "it takes a texture"},
		"no change":               {output: []float32{0, 0}, replays: byType{"": unverified}, proof: NothingChanged},
		"a sum of floats":         {output: floats, replays: byType{"": varies, "f32": right}, proof: WithinRounding},
		"a sum of doubles":        {output: []float64{0.1}, replays: byType{"": varies, "f32": varies, "f64": right}, proof: WithinRounding},
		"floats that differ more": {output: floats, replays: byType{"": varies, "f32": varies, "f64": varies}, proof: Varies},
		"a queue of integers":     {output: []int32{5, 3}, replays: byType{"": varies, "f32": right, "f64": right}, proof: Varies},
	} {
		t.Run(name, func(t *testing.T) {
			p := launchThatWrites(t, c.output)
			p.reachesHost, p.hasTexture = c.host, c.texture
			p.run = func(request runner.Request) (*record.Record, error) {
				return &record.Record{Results: []record.Result{c.replays[strings.Join(request.Job.Source.DTypes, "")+request.Job.Guard]}}, nil
			}
			replayed, err := p.prove()
			equal(t, replayed.Proof, c.proof)
			if c.refusal != "" && (failure.KindOf(err) != failure.Wrong || !strings.Contains(err.Error(), c.refusal)) {
				t.Errorf("got %v, want %q", err, c.refusal)
			}
		})
	}
}
