package verify

import (
	"context"
	"slices"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
)

// This file finds two reasons why agreeing with a reference proves nothing: the result depends on no
// input, or it depends on a table that holds only zeros.

// ignoredInputs names the inputs if the result depends on none of them, as when a function replays its
// first answer.
func (k *candidate) ignoredInputs(ctx context.Context) ([]string, error) {
	if k.seenToRead || !k.probed {
		return nil, nil
	}
	var unused, untried []workload.Buffer
	for _, b := range k.c.Buffers {
		switch {
		case b.Scratch, b.IsWritten() && b.Content == workload.Zeros:
		case b.Role == workload.Unused:
			unused = append(unused, b)
		case b.IsRead() && (b.Fixed || b.Content == workload.Zeros):
			return nil, nil // there is no telling
		case b.IsRead():
			untried = append(untried, b)
		}
	}
	if len(untried) == 0 {
		return namesOf(unused), nil
	}
	// These are the user's own integers, and so may be offsets. Zeros are the safest other values.
	changed, err := k.resultChangesWith(ctx, "zeros in its integers", func() error {
		for _, b := range untried {
			if err := k.w.Refill(ctx, b, workload.Zeros, 0); err != nil {
				return err
			}
		}
		return nil
	})
	if changed {
		return nil, err
	}
	return namesOf(append(unused, untried...)), err
}

// findUnsetVariables adds to Unset the variables that still hold zeros after a host function's calls, and
// whose contents change its result.
func (k *candidate) findUnsetVariables(ctx context.Context) error {
	const other = 0x3c // small in every float type
	if !k.probed || k.unstable {
		return nil
	}
	for _, v := range k.c.User.MaybeUnset {
		zeros, err := k.w.CountFilled(v.Address, dtype.U8, v.Bytes, workload.Zeros)
		if err != nil {
			return err
		}
		if zeros < v.Bytes {
			continue
		}
		changed, err := k.resultChangesWith(ctx, "values in "+v.Name, func() error { return k.w.Device.Run(launch.Fill(v.Address, other, v.Bytes)) })
		if err == nil {
			err = k.w.Device.Run(launch.Fill(v.Address, 0, v.Bytes))
		}
		if err != nil {
			return err
		}
		if changed && !slices.Contains(k.c.User.Unset, v.Name) {
			k.c.User.Unset = append(k.c.User.Unset, v.Name)
		}
	}
	return nil
}

// resultChangesWith launches the candidate on the given inputs as alter leaves them. A fault or a refusal
// is a change too.
func (k *candidate) resultChangesWith(ctx context.Context, name string, alter func() error) (bool, error) {
	if ran, err := k.try(ctx, name, alter); !ran {
		return true, err
	}
	return k.resultHasChanged(ctx)
}

// resultHasChanged reports whether any output is now plainly unlike that of the first launch.
func (k *candidate) resultHasChanged(ctx context.Context) (bool, error) {
	for _, b := range k.results() {
		if found, err := k.changeFromFirst(ctx, b, 0); err != nil || found.Wrong > 0 {
			return true, err
		}
	}
	return false, nil
}
