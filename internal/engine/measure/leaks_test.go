package measure

import (
	"math/rand/v2"
	"strings"
	"testing"

	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
)

const mib = 1 << 20

// countedMemory gives out memory in pages of 2 MiB, as the driver does.
type countedMemory struct {
	launch.Device
	used int64
}

func (m *countedMemory) FreeBytes() (int64, error) {
	return 1024*mib - launch.CeilDiv(m.used, 2*mib)*2*mib, nil
}

func meteredFunction(allocates func(call int) float64) (launch.Function, *leakMeter, *countedMemory) {
	memory, calls := &countedMemory{}, 0
	step := launch.Step{Kind: launch.CallFunction, Function: func([][]byte) (float64, error) {
		calls++
		memory.used += int64(allocates(calls))
		return 1, nil
	}}
	c, meter := meterLeaks(&workload.Case{Steps: func(workload.Addresses) []launch.Step { return []launch.Step{step} }}, memory)
	return c.Steps(nil)[0].Function, meter, memory
}

func TestALeakIsMemoryThatIsLostAgainAndAgain(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, test := range map[string]struct {
		allocates func(int) float64
		perCall   int64
	}{
		"in each call":          {at(4*mib, 0), 4 * mib},
		"less than a page":      {at(mib/2, 0), mib / 2},
		"once":                  {at(0, 100*mib, 1), 0},
		"a pool that fills":     {at(0, 8*mib, 1, 2, 3, 4, 5, 6), 0},
		"given back a bit late": {every(2, 8*mib, -8*mib), 0},
		"a busy program":        {func(int) float64 { return at(0, 2*mib, 0, 1)(random.IntN(10)) }, 0},
		"another program":       {func(call int) float64 { return at(0, float64(call*2*mib), 60, 70, 80, 90)(call) }, 0},
	} {
		call, meter, _ := meteredFunction(test.allocates)
		for range 101 {
			if _, err := call(nil); err != nil {
				t.Fatal(name, err)
			}
		}
		if got := meter.perCall(); got != test.perCall || meter.isLarge() != (name == "in each call") {
			t.Errorf("%s: %d bytes a call, of %d in all", name, got, meter.total())
		}
	}
}

func TestALeakEndsTheCallsBeforeMemoryRunsOut(t *testing.T) {
	call, _, memory := meteredFunction(at(250*mib, 0))
	var err error
	for i := 0; i < 20 && err == nil; i++ {
		_, err = call(nil)
	}
	if free, _ := memory.FreeBytes(); err == nil || !strings.Contains(err.Error(), "leaks 250") || free < 250*mib {
		t.Errorf("got %v, with %d bytes free", err, free)
	}
}

func TestACallWithinAHeldSampleIsCountedOnce(t *testing.T) {
	untimed, meter, memory := meteredFunction(at(4*mib, 0))
	for range 10 {
		err := meter.around(func() error {
			memory.used += 4 * mib
			_, err := untimed(nil)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if meter.perCall() != 4*mib || meter.total() != memory.used {
		t.Errorf("%d bytes a call, and %d of the %d in all", meter.perCall(), meter.total(), memory.used)
	}
}
