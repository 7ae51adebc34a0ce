package runner

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"cudakit/internal/base/expr"
	"cudakit/internal/base/failure"
	"cudakit/internal/base/quantity"
	"cudakit/internal/engine/measure"
	"cudakit/internal/engine/verify"
	"cudakit/internal/run/job"
)

// The defaults of the options that depend on what is run, and where.
const (
	// SourceTimeout is for a user's kernel, which unlike ours may never end.
	SourceTimeout = time.Minute
	// compileTimeout is for a first call, in which a function may compile and autotune.
	compileTimeout = 3 * time.Minute
	// cpuMaxTime is the budget on the CPU executor, whose times are not worth waiting for.
	cpuMaxTime = 50 * time.Millisecond
)

// options are a request's, read and checked.
type options struct {
	measure.Options
	referenceTimeout, firstCallTimeout time.Duration
}

func readOptions(r Request, onGPU bool) (options, error) {
	given, o := r.Job.Options, options{measure.DefaultOptions(), job.ReferenceTimeout, compileTimeout}
	o.StretchForInterval = given.MaxTime == ""
	if !onGPU {
		o.MaxTime = cpuMaxTime
	}
	o.Energy = given.Energy
	o.CheckOnly = r.CheckOnly || given.Profile
	o.Verify.Once = given.Profile
	o.Verify.Strict = given.Strict
	if r.Batch != nil { // one of many, which follow each other closely, and of which only the time is compared
		o.Warm = true
		o.Verify.NoFingerprints, o.Verify.Bytes = true, verify.BytesAtMost
	}
	var cache string
	var rounds int64
	var sourceErr error
	if s := r.Job.Source; s != nil {
		tolerance := func(text string) (*float64, error) {
			value, err := quantity.Within(quantity.Float, 0, math.MaxFloat64, "0 or more")(text)
			return &value, err
		}
		o.Timeout, o.Verify.EqualNaN = SourceTimeout, s.EqualNaN
		sourceErr = cmp.Or(
			read("rtol", s.RTol, &o.Verify.RTol, tolerance),
			read("atol", s.ATol, &o.Verify.ATol, tolerance),
			read("reference-timeout", s.ReferenceTimeout, &o.referenceTimeout, quantity.Duration))
	}
	err := cmp.Or(sourceErr,
		read("verify", given.Verify, &o.Verify.Depth, quantity.OneOf(verify.Full, verify.Sample, verify.Off)),
		read("cache", given.Cache, &cache, quantity.OneOf("cold", "hot")),
		read("max-time", given.MaxTime, &o.MaxTime, quantity.Within(quantity.Duration, 1, 24*time.Hour, "more than 0, up to 24h")),
		read("precision", given.Precision, &o.Precision, quantity.Within(quantity.Fraction, math.SmallestNonzeroFloat64, 1, "more than 0%, up to 100%")),
		read("rounds", given.Rounds, &rounds, quantity.Within(expr.Count, 1, measure.MaxRounds, fmt.Sprint("1 to ", measure.MaxRounds))),
		read("timeout", given.Timeout, &o.Timeout, quantity.Duration),
		read("guard", given.Guard, &o.GuardBytes, quantity.Within(quantity.Bytes, 0, 64<<20, "0 to 64MiB")))
	if given.Timeout != "" {
		o.firstCallTimeout = o.Timeout
	}
	o.Hot, o.Rounds = cache == "hot", int(rounds)
	if err == nil && given.Profile && given.Energy {
		err = errors.New("--profile launches once and --energy needs a second of launches; give one of them")
	}
	return o, err
}

// read leaves the default in place if a flag was not given.
func read[T any](flag, text string, target *T, parse func(string) (T, error)) error {
	if text == "" {
		return nil
	}
	value, err := parse(text)
	if err != nil {
		return failure.InFlag("--"+flag, err)
	}
	*target = value
	return nil
}

// budgetWithin is the budget of a case whose group has that MaxTime. One that the user gave always stands.
func (o options) budgetWithin(groupMaxTime time.Duration) time.Duration {
	if groupMaxTime != 0 && o.StretchForInterval {
		return min(o.MaxTime, groupMaxTime)
	}
	return o.MaxTime
}
