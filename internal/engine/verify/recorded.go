package verify

import (
	"context"
	"fmt"
	"hash/crc32"
	"slices"

	"cudakit/internal/engine/workload"
	"cudakit/internal/result/record"
)

// This file has the rules for a case whose inputs and expected outputs were recorded from a program. Its outputs
// start with whatever the program had left there, which may be the right answer already.

// startsRight reports whether a buffer would pass if the kernel left it alone, and nothing shows that it does not.
func (k *candidate) startsRight(b workload.Buffer) bool {
	if !k.c.User.Recorded || b.Expected == nil || b.Expected.Content != b.Content {
		return false
	}
	isCovered := k.written[b.Name] == b.Count() || k.c.User.MadeRecording || k.followsRecorder() // see skipsWrites
	return b.Role != workload.Written || !isCovered
}

func (k *candidate) followsRecorder() bool {
	return k.probed && k.firstKernel != nil && k.firstKernel.kernel.c.User.MadeRecording
}

// skipsWrites names the outputs of which the recorded kernel writes more than the candidate does.
func (k *candidate) skipsWrites() (names []string) {
	if !k.followsRecorder() {
		return nil
	}
	original := k.firstKernel.kernel
	for _, theirs := range original.results() {
		ours, _ := k.c.Buffer(theirs.Name)
		// Where it reads an output too, other contents do not show which elements it writes.
		if theirs.Role == workload.Written && ours.Role != workload.InOut && k.written[theirs.Name] < original.written[theirs.Name] {
			names = append(names, theirs.Name)
		}
	}
	return names
}

func (k *candidate) hasConstantRecording() bool {
	return k.c.User.Recorded && len(k.compared) > 0 && !k.varies
}

// unequal has random values in the recorded arrays of floats.
var unequal = inputSet{name: "unequal", kind: "random", text: "random floats", replace: func(b workload.Buffer) workload.Content {
	if b.Expected == nil || !b.Type.IsFloat() || b.Count() == 1 {
		return nil
	}
	return workload.Random{Stream: uint64(crc32.ChecksumIEEE([]byte(b.Peer))), Draw: workload.Draw{Purpose: workload.ForInputSet}, Low: 0.5, High: 1}
}}

// unequalFloats is for a program that fills its arrays with constants, as benchmarks do, where no wrong index
// could show. The first kernel is the reference: the recorded one, an old version or another setting.
func (k *candidate) unequalFloats(context.Context) ([]trial, error) {
	if !k.hasConstantRecording() || k.firstKernel == nil {
		return nil, nil
	}
	run := func(ctx context.Context, a workload.Activity) error {
		defer k.forget(unequal)
		// Only the recorded kernel can prove it right: another version or setting may have the same mistake.
		defer func() { k.varies = k.varies && k.followsRecorder() }()
		if outputs, err := k.firstKernel.outputsOn(ctx, unequal); outputs == nil {
			return err
		}
		err := k.judgeLaunch(ctx, unequal, a, nil)
		if err == nil {
			k.passedOn = appendNew(k.passedOn, unequal.kind)
		}
		return err
	}
	return []trial{{name: unequal.name, when: "on " + unequal.text + ", since the captured output is the same in every element", run: run}}, nil
}

// chooseRecordedVerdict takes the place of chooseVerdict's reasons for doubt, whose remedy is other inputs.
func (k *candidate) chooseRecordedVerdict() {
	isProof := func(b workload.Buffer) bool {
		return k.compared[b.Name] != nil && (k.c.User.MadeRecording || !k.tooSmall[b.Name])
	}
	if !slices.ContainsFunc(k.results(), isProof) {
		k.warn(record.CodeNotVerified, "not verified: the captured launch changed nothing, or less than the tolerance, so a kernel that did nothing would pass; "+
			"capture another --launch, or lower --rtol")
		return
	}
	k.found.Verdict = record.VerifiedFull
	if k.c.User.MadeRecording {
		return
	}
	if !k.varies {
		remedy := "`cudakit check` compares it with the captured code on random floats"
		if k.followsRecorder() {
			remedy = "check it without --replay too"
		}
		k.found.Verdict = record.VerifiedPartial
		k.warn(record.CodeRecordedInputs, "the captured output is the same in every element, so a wrong index may not show; %s", remedy)
	}
	if skipped := k.skipsWrites(); len(skipped) > 0 {
		k.found.Unchecked = skipped
		k.warn(record.CodeUnwritten, "it leaves elements of %s unwritten that the captured kernel writes, and that held the right values already; "+
			"check the grid and the kernel's bounds", join(skipped))
	}
	if small := k.smallUpdates(); len(small) > 0 {
		k.found.Unchecked = append(k.found.Unchecked, small...)
		k.warn(record.CodeNotVerified, "%s is not verified: the captured launch changes it by less than the tolerance; lower --rtol", join(small))
	}
	if len(k.found.Unchecked) > 0 {
		k.found.Verdict = record.VerifiedPartial
	}
}

// adviseOnRecorded returns nothing where the usual advice applies.
func (k *candidate) adviseOnRecorded(ctx context.Context, d disagreement) (string, error) {
	name, untyped := d.actual.Name, k.c.User.Recorded && d.actual.Fixed
	remedy := fmt.Sprintf("its type is unknown, so its bytes must be equal; for floats give --dtype %s=f32 or the like", name)
	if !k.c.User.MadeRecording {
		if untyped {
			return remedy, nil
		}
		return "", nil
	}
	anyChange := d.found
	anyChange.Absolute = 1e-300
	varies, err := k.variesBetweenLaunches(ctx, d.set, d.actual, anyChange)
	if !varies || err != nil {
		return "", err
	}
	k.warn(record.CodeVaries, "the captured kernel varies by itself: identical launches give different values in %s", name)
	if !untyped {
		remedy = fmt.Sprintf("give a wider --rtol, or --unordered %s or --ignore %[1]s", name)
	}
	return "it varies by itself, and " + remedy, nil
}
