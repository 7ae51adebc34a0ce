package verify

import (
	"context"

	"cudakit/internal/result/record"
)

// A variation changes one thing about the launch that has agreed with the reference, and returns an error
// if the kernel then goes wrong.
type variation func(*candidate, context.Context) error

// variations are tried in order. To check one more thing, add an item.
var variations = []variation{
	onInputs(signed),
	onInputs(greatestLast),
	onInputs(leastLast),
}

func (k *candidate) tryVariations(ctx context.Context) error {
	for _, try := range variations {
		if err := try(k, ctx); err != nil {
			return err
		}
	}
	return nil
}

// onInputs compares the candidate with its references on a set of inputs, if they can follow.
func onInputs(set inputSet) variation {
	return func(k *candidate, ctx context.Context) error {
		if set.suits != nil && !set.suits(k) {
			return nil
		}
		usable, err := k.canCompareOn(ctx, set)
		if usable {
			k.noteInputs(set.text)
			return prefixed(set.describe(), k.judgeLaunch(ctx, set, nil))
		}
		for _, r := range k.references() {
			if why := r.dropped[set.name]; why != "" && set.is(signed) {
				k.note(record.CodeInputsDropped, "signed inputs were dropped from the check, as %s %s", r.label, why)
			}
		}
		return err
	}
}
