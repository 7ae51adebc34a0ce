package verify

import (
	"context"
	"slices"

	"cudakit/internal/engine/workload"
	"cudakit/internal/result/record"
)

// screenMemory is what earlier settings of a search have shown, which later ones need not show again.
type screenMemory struct {
	// roles are those of the latest setting that was probed, by buffer.
	roles        map[string]probedRole
	fingerprints []record.Fingerprint
}

type probedRole struct {
	varied, read bool
	// changed counts the elements that the first launch changed, and written those that any did.
	count, changed, written int64
}

// Screen is a quick check, usually of one launch, for choosing among many settings of a kernel. It fails
// what is plainly wrong, but gives no verdict. Outputs that have no reference, or a constant one, get
// fingerprints, by which the settings can be compared with one another.
func (g *Group) Screen(ctx context.Context, c *workload.Case) (Outcome, error) {
	if c.User == nil {
		return g.Check(ctx, c) // which is one launch for a built-in
	}
	if g.screened == nil {
		g.screened = &screenMemory{}
	}
	k := newCandidate(g, c)
	defer k.self.release()
	k.forgetOtherFunctions() // the outputs for every setting's arguments might not fit
	err := k.inferRoles(ctx)
	if err == nil && g.Depth != Off {
		err = k.judge(ctx, given, k.first())
	}
	for _, b := range k.results() {
		if err == nil && g.Depth != Off && k.probed && (k.compared[b.Name] == nil || k.hasConstantRecording()) {
			var f record.Fingerprint
			f, err = k.fingerprintOf(ctx, b)
			k.found.Fingerprints = append(k.found.Fingerprints, f)
		}
	}
	if err == nil {
		g.screened.fingerprints = append(g.screened.fingerprints, k.found.Fingerprints...)
	}
	k.found.BytesAtMost = !c.User.BytesGiven
	return k.outcome(), err
}

// withHash finds an earlier output with the same bits. The memory may be nil.
func (m *screenMemory) withHash(f record.Fingerprint) (known record.Fingerprint, found bool) {
	if m == nil {
		return known, false
	}
	i := slices.IndexFunc(m.fingerprints, func(other record.Fingerprint) bool { return other.Buffer == f.Buffer && other.Hash == f.Hash })
	if i < 0 {
		return known, false
	}
	return m.fingerprints[i], true
}

// probeUnlessKnown takes an earlier setting's roles if the first launch changed as much as that one's did.
func (p *prober) probeUnlessKnown(ctx context.Context) (err error) {
	known, now := p.screened.roles, map[string]probedRole{}
	alike := len(known) == len(p.all)
	for _, b := range p.all {
		role, before := probedRole{count: b.Count()}, known[b.Name]
		if !b.Const {
			if role.changed, err = b.changed.count(); err != nil {
				return err
			}
		}
		// Scratch space may differ from one setting to the next.
		alike = alike && (b.Scratch || role.count == before.count && (role.changed == before.changed || role.changed == role.count && before.written == role.count))
		now[b.Name] = role
	}
	if alike {
		for _, b := range p.all {
			role := known[b.Name]
			b.varied, b.read = role.varied, role.read
			p.written[b.Name] = role.written
			if b.Scratch {
				p.written[b.Name] = now[b.Name].changed
			}
		}
		return nil
	}
	if err := p.probe(ctx); err != nil {
		return err
	}
	for _, b := range p.all {
		now[b.Name] = probedRole{b.varied, b.read, b.Count(), now[b.Name].changed, p.written[b.Name]}
	}
	p.screened.roles = now
	return nil
}
