package bind

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"cudakit/internal/base/expr"
	"cudakit/internal/base/quantity"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// binding is one kernel or function with a value for each of its parameters.
type binding struct {
	*plan
	*candidate
	problem problem
	choice  launchChoice
	first   *binding // the group's first binding, whose guesses this one shares; nil in that one
	helper  bool     // it is the --setup or the --reference
	setup   *binding // nil if there is none
	err     error    // why its case cannot run
	// referenceSetup is the --setup call in the reference's own build, or nil.
	referenceSetup *binding

	// args has those of supplied too.
	args     []argument
	supplied Supplied
	vars     map[string]int64
	floats   map[string]float64 // its floating-point parameters
	size     int64              // n, or 0 if nothing gives it
	passed   int                // how many parameters get a value; a function's defaults serve for the rest

	values       [][]byte // of each parameter, with its pointers null
	arrays       []*array
	geometry     launch.Geometry
	bytes, flops int64
	params       record.Params
	notes        record.Notes
}

// bind leaves the params and the variables as complete as it can, even when it fails.
func (b *binding) bind() error {
	b.args, b.params, b.floats = argumentsOf(b.identity, b.problem.args), record.Params{"seed": b.problem.seed}, map[string]float64{}
	if len(b.renamed) > 0 {
		b.note(record.CodeMatchedByPosition, "matched by position with the first kernel's parameters: %s", strings.Join(b.renamed, ", "))
	}
	if err := b.supply(); err != nil {
		return err
	}
	b.countPassed()
	if err := inOrder(b.readArrays, b.findSize, b.bindNumbers); err != nil {
		return err
	}
	b.recordArguments() // before block and grid become variables, as an argument may have either name
	if err := cmp.Or(b.bindGeometry(), b.Err); err != nil {
		return err
	}
	if b.helper {
		return b.bindArrays()
	}
	return inOrder(b.bindArrays, b.bindVariables, b.bindWork)
}

// countPassed leaves out the last parameters of a function if they have defaults and no value is at hand.
func (b *binding) countPassed() {
	b.passed = b.Required
	size, hasSize := b.sizeSlot()
	for _, s := range b.slots {
		if _, given := s.find(b.args); given || hasSize && s.name == size.name && b.problem.size != "" {
			b.passed = max(b.passed, s.param+1)
		}
	}
}

func inOrder(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (b *binding) note(code record.Code, format string, args ...any) {
	b.notes.Add(code.Notef(format, args...))
}

func (b *binding) guess(format string, args ...any) {
	what := fmt.Sprintf(format, args...)
	b.notes.Add(record.CodeGuessed.Notef("guessed: %s", what).About(what))
}

// cannotGuess is the error for a value that the user must give with flags.
func (b *binding) cannotGuess(what, flags string) error {
	return fmt.Errorf("cannot guess %s of %s; add %s", what, b.Signature, flags)
}

func (b *binding) bindWork() (err error) {
	b.bytes, err = b.amount("bytes", b.sweep.Bytes)
	if err == nil {
		b.flops, err = b.amount("flops", b.sweep.Flops)
	}
	return err
}

// amount evaluates a flag that counts something, and is 0 if it was not given.
func (b *binding) amount(flag, text string) (int64, error) {
	if text == "" {
		return 0, nil
	}
	value, err := quantity.Bytes(text)
	if err != nil {
		value, err = expr.Eval(text, b.vars)
	}
	if err == nil && value < 0 {
		err = fmt.Errorf("%s is %d; give 0 or more", text, value)
	}
	if err != nil {
		return 0, fmt.Errorf("--%s: %w", flag, err)
	}
	return value, nil
}

// recordArguments identifies the case by what the user gave and never by a guess, which an edit of
// the file might change.
func (b *binding) recordArguments() {
	if b.problem.size != "" {
		b.params["n"] = b.size
	}
	for _, t := range b.problem.dtypes {
		b.params[strings.TrimSuffix("dtype."+t.name, ".")] = t.text
	}
	for _, arg := range argumentsOf(b.identity, b.problem.args) {
		key := arg.name
		if _, taken := b.params[key]; taken || slices.Contains([]string{"block", "grid", "shared"}, key) {
			key = "arg." + key
		}
		if value, isInteger := b.vars[arg.name]; isInteger {
			b.params[key] = value
		} else if value, err := quantity.Uint64(arg.text); err == nil && value > math.MaxInt64 {
			b.params[key] = value
		} else if value, err := quantity.Float(arg.text); err == nil {
			b.params[key] = value
		} else {
			b.params[key] = arg.text
		}
	}
}
