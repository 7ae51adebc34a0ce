package measure

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

const testL2 = 50 << 20

func TestLayouts(t *testing.T) {
	for name, c := range map[string]struct {
		layoutInput layoutInput
		want        layout
	}{
		"tiny buffers get a slice each and eviction": {layoutInput{microseconds: 4, touched: 12, sets: 256}, layout{launches: 256, sets: 256, evicts: true}},
		"mid-sized buffers cycle":                    {layoutInput{microseconds: 8, touched: 12 << 20, sets: 256}, layout{launches: 270, sets: 18}},
		"huge buffers flush L2 themselves":           {layoutInput{microseconds: 1000, touched: 3 << 30, sets: 1}, layout{launches: 2, sets: 1}},
		"a slow kernel does not visit every set":     {layoutInput{microseconds: 900, touched: 1 << 20, sets: 256}, layout{launches: 4, sets: 4, evicts: true}},
		"no room falls back":                         {layoutInput{microseconds: 8, touched: 12 << 20, sets: 3}, layout{launches: 3, sets: 3, evicts: true, short: true}},
		"hot reuses one set":                         {layoutInput{microseconds: 4, touched: 12, hot: true, sets: 1}, layout{launches: 256, sets: 1}},
		"drift shortens a hot round":                 {layoutInput{microseconds: 4, touched: 12, hot: true, sets: 1, maxUses: 8}, layout{launches: 8, sets: 1}},
	} {
		c.layoutInput.l2 = testL2
		if got := c.layoutInput.layout(); got != c.want {
			t.Errorf("%s: %+v, want %+v", name, got, c.want)
		}
	}
}

func TestABufferReadFasterThanMemoryAllowsIsReadOnlyInPart(t *testing.T) {
	const peak = 3000
	sparse, dense, cached := layoutInput{microseconds: 4, touched: 1 << 30}, layoutInput{microseconds: 400, touched: 1 << 30}, layoutInput{microseconds: 6, touched: 30 << 20}
	sparse.l2, dense.l2, cached.l2 = testL2, testL2, testL2
	if sparse.plausibleAt(peak) || !dense.plausibleAt(peak) || !cached.plausibleAt(peak) {
		t.Errorf("sparse %v, dense %v, cached %v", sparse.plausibleAt(peak), dense.plausibleAt(peak), cached.plausibleAt(peak))
	}
}

func TestAColdLaunchNeverFindsItsDataInL2(t *testing.T) {
	_ = flag.Set("rapid.seed", "1")
	rapid.Check(t, func(t *rapid.T) {
		d := layoutInput{
			microseconds: rapid.Float64Range(0.5, 1e5).Draw(t, "microseconds"), l2: testL2,
			touched: rapid.Int64Range(1, 1<<rapid.IntRange(1, 33).Draw(t, "bits")).Draw(t, "touched"),
			sets:    rapid.IntRange(1, maxLaunches).Draw(t, "sets"), maxUses: rapid.IntRange(0, 8).Draw(t, "maxUses"),
		}
		l := d.layout()
		between := int64(l.sets-1) * d.touched
		cycles := l.launches%l.sets == 0 && between >= coldL2Multiple*d.l2
		if cold := d.streams() || cycles || l.evicts && l.launches <= l.sets; !cold || l.launches < 1 || l.sets > d.sets {
			t.Fatalf("%+v gives %+v", d, l)
		}
		if d.maxUses != 0 && l.launches > d.maxUses*l.sets {
			t.Fatalf("%+v lets values drift: %+v", d, l)
		}
	})
}
