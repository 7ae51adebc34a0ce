package capture

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"

	"cudakit/internal/base/capturefile"
	"cudakit/internal/base/dtype"
	"cudakit/internal/base/failure"
	"cudakit/internal/frontend"
	"cudakit/internal/result/record"
	"cudakit/internal/run/job"
	"cudakit/internal/run/runner"
)

// Proof is what the replay of a saved capture showed.
type Proof string

// The proofs. A capture whose replay is simply wrong has none, and is not saved.
const (
	Exact          Proof = "exact"           // it gave the same bytes
	WithinRounding Proof = "within-rounding" // its floats agreed within their tolerance
	Varies         Proof = "varies"          // it varies by itself, and may or may not be right
	Unguarded      Proof = "unguarded"       // it reproduces only where nothing watches the ends of its arrays
	NothingChanged Proof = "nothing-changed" // the launch left nothing to compare
)

// Replay is how the replay of a saved capture went.
type Replay struct {
	Proof  Proof  `json:"proof"`
	DType  string `json:"dtype,omitempty"`  // the --dtype that the proof needed
	Reason string `json:"reason,omitempty"` // why it failed with guard bands
}

// Err is nil if the capture is proved.
func (r Replay) Err() error {
	switch r.Proof {
	case Unguarded:
		return failure.Wrong.Errorf("the launch reproduces only without guard bands, so the kernel leaves its arrays: %s", r.Reason)
	case Varies:
		return failure.Inconclusive.Errorf("the capture is not proved, because identical launches of the kernel give different bytes; " +
			"check it with --replay and the kernel's source, or with --dtype, --unordered or --ignore")
	case NothingChanged:
		return failure.Inconclusive.Errorf("the capture is not proved, because the launch changed no memory; choose another with --launch")
	}
	return nil
}

// prover replays a capture as `check --replay` does.
type prover struct {
	*saved
	// path is how other processes open the file, which has no name until it is proved.
	path string
	run  func(runner.Request) (*record.Record, error)
}

func newProver(ctx context.Context, o Options, s *saved) prover {
	path := fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), o.Out.OS().Fd())
	return prover{s, path, func(request runner.Request) (*record.Record, error) {
		var r record.Record
		_, err := runner.Run(ctx, o.Runner, request, &r)
		return &r, err
	}}
}

func (p prover) prove() (Replay, error) {
	result, err := p.replay(p.job())
	switch {
	case err != nil:
		return Replay{}, err
	case isVerified(result) && result.Error != nil && result.Error.Absolute > 0: // bytes get the leeway of quantised values
		return Replay{Proof: WithinRounding}, nil
	case isVerified(result):
		return Replay{Proof: Exact}, nil
	case p.reachesHost:
		return Replay{}, p.notReproduced("it can reach host memory, which a capture does not hold", "capture a kernel that works on device memory")
	case p.hasTexture && result.Status != record.OK:
		return Replay{}, p.notReproduced("it takes a texture or a surface, which a capture does not hold", "capture a kernel that takes plain pointers")
	case result.Status == record.OK && !p.changedMemory():
		return Replay{Proof: NothingChanged}, nil
	case result.Warnings.Has(record.CodeVaries):
		return p.proveAsFloats()
	}
	// A kernel that overruns an array is worth saving, since the capture is how to mend it.
	j := p.job()
	j.Guard = "0"
	if unguarded, err := p.replay(j); err == nil && result.Status == record.Failed && isVerified(unguarded) {
		return Replay{Proof: Unguarded, Reason: result.Reason}, nil
	}
	return Replay{}, p.notReproduced(fmt.Sprintf("the replay ended with %q", result.Reason),
		"see whether it races or leaves its arrays, or uses a texture, host memory, function pointers or the device's heap")
}

func isVerified(r record.Result) bool {
	return r.Status == record.OK && r.Verified == record.VerifiedFull
}

func (p prover) notReproduced(cause, remedy string) error {
	return failure.Wrong.Errorf("the launch did not reproduce, so nothing was saved: %s; %s", cause, remedy)
}

// proveAsFloats is for a kernel such as a sum by atomics, whose last bits depend on the order of its threads.
func (p prover) proveAsFloats() (Replay, error) {
	for _, t := range []dtype.Type{dtype.F32, dtype.F64} {
		plausible, err := changesLookLike(p.path, t)
		if err != nil {
			return Replay{}, err
		}
		if !plausible {
			continue
		}
		j := p.job()
		j.Source.DTypes = []string{t.String()}
		result, err := p.replay(j)
		if err != nil {
			return Replay{}, err
		}
		if isVerified(result) {
			return Replay{Proof: WithinRounding, DType: t.String()}, nil
		}
	}
	return Replay{Proof: Varies}, nil
}

func (p prover) job() job.Job {
	j := job.Job{Source: &frontend.Source{Replay: p.path}}
	j.Verify = job.DefaultVerify("check")
	j.Device = strconv.Itoa(p.ordinal)
	return j
}

// replay returns an error only if the kernel was not judged.
func (p prover) replay(j job.Job) (record.Result, error) {
	r, err := p.run(runner.Request{Job: j, CheckOnly: true})
	switch failure.KindOf(err) {
	case failure.None, failure.Wrong, failure.Inconclusive, failure.Timeout:
		if len(r.Results) > 0 {
			return r.Results[0], nil
		}
	}
	return record.Result{}, fmt.Errorf("the launch could not be replayed, so nothing was saved: %w", err)
}

// changesLookLike reports whether each value that the launch changed is zero or a normal float of that type.
// Integers read as floats are subnormal or NaN, and so close together that a tolerance would pass any of them.
func changesLookLike(path string, t dtype.Type) (bool, error) {
	file, err := capturefile.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	read := func(region int, moment capturefile.Moment, chunk int64) ([]byte, error) {
		data := make([]byte, capturefile.ChunkBytes)
		count, err := file.Contents(region, moment).ReadAt(data, chunk*capturefile.ChunkBytes)
		if errors.Is(err, io.EOF) { // the last chunk is short
			err = nil
		}
		return data[:count], err
	}
	for i, region := range file.Regions {
		for _, chunk := range region.Changed {
			before, beforeErr := read(i, capturefile.Before, chunk)
			after, afterErr := read(i, capturefile.After, chunk)
			if err := errors.Join(beforeErr, afterErr); err != nil {
				return false, err
			}
			for at, size := 0, t.Size(); at+size <= len(after); at += size {
				if value := after[at : at+size]; !bytes.Equal(value, before[at:at+size]) && !isOrdinaryFloat(value) {
					return false, nil
				}
			}
		}
	}
	return true, nil
}

func isOrdinaryFloat(value []byte) bool {
	if len(value) == 4 {
		number := math.Float32frombits(binary.LittleEndian.Uint32(value))
		return number == 0 || math.Abs(float64(number)) >= 0x1p-126
	}
	number := math.Float64frombits(binary.LittleEndian.Uint64(value))
	return number == 0 || math.Abs(number) >= 0x1p-1022
}
