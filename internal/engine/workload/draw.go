package workload

import "cudakit/internal/launch"

// Purpose is what a draw of random values is for. All purposes are listed here, and a draw's values
// depend on its purpose, so no two parts of cudakit can get the same values by choosing the same number.
type Purpose uint8

// The purposes. The zero Purpose is that of a case's own inputs.
const (
	ForRoles       Purpose = 1 + iota // to see whether a buffer is read
	ForInPlace                        // to see which elements an in-place kernel can change
	ForInputSet                       // to compare on other inputs
	ForSensitivity                    // to perturb the inputs
	ForRecheck                        // to compare again after timing
	ForTiming                         // to time a kernel on inputs that it has not seen
)

// Draw selects one of the many arrays that a seed and a stream can give. The zero Draw is the case's own.
type Draw struct {
	Purpose Purpose
	// Number counts the draws of one purpose, and Set the sets of buffers that each of them fills.
	Number, Set uint64
}

// mix hashes the draw into a stream's key.
func (d Draw) mix(key uint64) uint64 {
	if d == (Draw{}) {
		return key
	}
	for _, part := range []uint64{uint64(d.Purpose), d.Number, d.Set} {
		key = splitMix(splitMix(key+goldenGamma) + part)
	}
	return key
}

// Redrawn returns other values from the same range.
func (r Random) Redrawn(d Draw) Random {
	r.Draw = d
	return r
}

// Redrawn returns other contents for a random buffer that may have them, and else the buffer's own.
func (b Buffer) Redrawn(d Draw) Content {
	if r, isRandom := b.Content.(Random); isRandom && !b.Fixed {
		return r.Redrawn(d)
	}
	if made, isMade := b.Content.(Reseeder); isMade && d.Purpose == ForRecheck {
		return made.Reseeded()
	}
	return b.Content
}

// Reseeder is a Content that the user's own generator made.
type Reseeder interface {
	// Reseeded returns what that makes of another seed, or the same Content if nothing else fits the case.
	Reseeded() Content
}

// Perturbed returns a copy of a user's case in which each float parameter is perturbed as Perturb would.
func (c *Case) Perturbed(number uint64, delta float64) *Case {
	key := Random{Draw: Draw{Purpose: ForSensitivity, Number: number, Set: 1}}.key()
	perturbed := *c
	perturbed.Steps = func(at Addresses) []launch.Step {
		steps := c.Steps(at)
		for i, arg := range c.User.FloatArgs {
			raw := steps[0].Args[arg.Param][arg.Offset:][:arg.Type.Size()]
			factor := 1 + delta*(2*randomUnit(key, int64(i))-1)
			copy(raw, arg.Type.Bytes(arg.Type.Value(raw)*factor))
		}
		return steps
	}
	return &perturbed
}

// Perturb multiplies each element of a float buffer by 1 + delta*r, for a random r between -1 and 1.
// The stream keeps one buffer's factors apart from another's.
func (w *Workspace) Perturb(b Buffer, stream, number uint64, delta float64) error {
	factors := Random{Stream: stream, Draw: Draw{Purpose: ForSensitivity, Number: number}}
	return w.RunSupport("perturb", b.Count(), AnyArrayAt(w.Address(b), b.Type), b.Count(), factors.key(), delta)
}
