package workload_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func workspaceWith(t *testing.T, buffers ...workload.Buffer) *workload.Workspace {
	t.Helper()
	device, err := launch.CPU().Open(launch.Properties{})
	must(t, err)
	w := workload.NewWorkspace(device, 1024, nil)
	t.Cleanup(func() { must(t, w.Close()) })
	must(t, w.Add(buffers))
	must(t, w.Reset(t.Context(), buffers))
	return w
}

// view is some floats of an allocation of 64, each of which starts as its index in the allocation.
func view(name string, first, count int64, role workload.Role) workload.Buffer {
	return workload.Buffer{
		Name: name, Type: dtype.F32, Shape: []int64{count}, Role: role, Content: workload.Ramp{Start: float64(first), Step: 1},
		View: workload.View{Allocation: "pool", Bytes: 256, Offset: 4 * first},
	}
}

func valueAt(t *testing.T, w *workload.Workspace, address launch.Address) float64 {
	t.Helper()
	values, err := workload.ReadValues(workload.Snapshot{Device: w.Device, Address: address}, dtype.F32, 0, 1)
	must(t, err)
	return values[0]
}

func TestViewsShareTheirAllocationInEverySet(t *testing.T) {
	x, y := view("x", 1, 20, workload.Input), view("y", 11, 20, workload.InOut)
	both := []workload.Buffer{x, y}
	w := workspaceWith(t, both...)
	if !x.Overlaps(y) || x.Overlaps(view("z", 21, 4, workload.Input)) || workload.SetBytes(both) != 256 {
		t.Errorf("got the wrong overlaps, or %d bytes in a set", workload.SetBytes(both))
	}
	must(t, w.Rotate(both, 3))
	restore, err := w.RestoreSteps(t.Context(), both, 3)
	must(t, err)
	for set := range 3 {
		at := w.Addresses(both, set)
		if at["y"] != at["x"].Offset(40) || (set == 0) != (at["x"] == w.Address(x)) || valueAt(t, w, at["x"]) != 1 {
			t.Fatalf("set %d is at %v, and starts with %v", set, at, valueAt(t, w, at["x"]))
		}
		must(t, w.Refill(t.Context(), y, workload.Zeros, set))
		if last, before := valueAt(t, w, at["x"].Offset(40)), valueAt(t, w, at["x"].Offset(36)); last != 0 || before != 10 {
			t.Errorf("set %d: after clearing y, x has %v and %v, want 10 and 0", set, before, last)
		}
		must(t, w.Device.Run(restore...))
		if got := valueAt(t, w, at["x"].Offset(40)); got != 11 {
			t.Errorf("set %d: restored %v, want 11", set, got)
		}
	}
	must(t, w.CheckGuards(both))
}

func TestGuardsSurroundViewsAndSpareTheirNeighbours(t *testing.T) {
	views := []workload.Buffer{view("a", 1, 10, workload.InOut), view("b", 11, 10, workload.InOut), view("c", 30, 10, workload.InOut)}
	for element, want := range map[int64]string{
		0: "before the start of a: element -1", 10: "", 11: "", 21: "past the end of b: element 10", 30: "", 40: "past the end of c: element 10",
		70: "past the end of c: element 40",
	} {
		w := workspaceWith(t, views...)
		must(t, w.Device.Upload(w.Address(views[0]).Offset(4*(element-1)), dtype.F32.Bytes(-7)))
		if err := w.CheckGuards(views); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("a write to element %d gave %v, want %q", element, err, want)
		}
	}
}

func TestBorrowingLeavesTheOtherBuffers(t *testing.T) {
	kept := view("kept", 0, 10, workload.Input)
	w := workspaceWith(t, kept)
	giveBack, err := w.Borrow([]workload.Buffer{kept, view("next", 10, 10, workload.Input), {Name: "own", Type: dtype.F32, Shape: []int64{4}}})
	must(t, err)
	must(t, giveBack())
	must(t, w.Device.Upload(w.Address(kept).Offset(40), dtype.F32.Bytes(-7)))
	if w.CheckGuards([]workload.Buffer{kept}) == nil || valueAt(t, w, w.Address(kept).Offset(36)) != 9 {
		t.Error("the buffer lost its contents, or did not get its guard band back")
	}
	if _, err := w.Borrow([]workload.Buffer{view("outside", 60, 10, workload.Input)}); err == nil {
		t.Error("a view may pass the end of its allocation")
	}
}

func TestDrawsNeverCollide(t *testing.T) {
	seen := map[float64]workload.Random{}
	for purpose := range workload.ForTiming + 1 {
		for _, stream := range []uint64{0, 1, 2, 1 << 20, 1 << 32} {
			for number := range uint64(70) {
				for set := range uint64(4) {
					r := workload.Random{Seed: 1, Stream: stream, High: 1}.Redrawn(workload.Draw{Purpose: purpose, Number: number, Set: set})
					values, err := workload.ReadValues(r, dtype.F64, 0, 4)
					must(t, err)
					for _, v := range values {
						if other, taken := seen[v]; taken {
							t.Fatalf("%+v shares a value with %+v", r, other)
						}
						seen[v] = r
					}
				}
			}
		}
	}
}

func TestOnlyRandomBuffersThatAreNotFixedAreRedrawn(t *testing.T) {
	random := workload.Random{High: 1}
	var changed []bool
	for _, b := range []workload.Buffer{{Content: random}, {Content: random, Pointer: workload.Pointer{Fixed: true}}, {Content: workload.Zeros}} {
		changed = append(changed, b.Redrawn(workload.Draw{Purpose: workload.ForTiming}) != b.Content)
	}
	if !slices.Equal(changed, []bool{true, false, false}) {
		t.Errorf("got %v", changed)
	}
}

func TestAViewLiesAtItsAddress(t *testing.T) {
	const address = 0x5a0_0000_1200
	x := view("x", 2, 20, workload.Input)
	x.View.Address = address
	first, second := workspaceWith(t, x), workspaceWith(t, x)
	if first.Address(x) != address+8 || workload.CanRotate([]workload.Buffer{x}) {
		t.Fatalf("it lies at %#x, or may be moved", first.Address(x))
	}
	must(t, first.Close())
	if got := valueAt(t, second, address+8); got != 2 {
		t.Errorf("once another workspace has let go of it, it starts with %v", got)
	}

	other := view("y", 0, 1, workload.Input)
	other.View = workload.View{Allocation: "wider", Bytes: 2 * launch.MapGranule, Address: address}
	err := second.Add([]workload.Buffer{other})
	if refusal, is := errors.AsType[*launch.Error](err); !is || refusal.Code != launch.CodeAddressTaken {
		t.Errorf("an address that is in use gave %v", err)
	}
}

func TestAGuardBandTakesNoMoreAddressesThanItsView(t *testing.T) {
	const address = 0x5a1_0000_0000
	inGranule := func(name string, start launch.Address) workload.Buffer {
		b := view(name, 0, 64, workload.Input)
		b.View.Allocation, b.View.Address = name, start
		return b
	}
	last, first := inGranule("last", address-256), inGranule("first", address)
	w := workspaceWith(t, last, first)
	must(t, w.CheckGuards([]workload.Buffer{last, first}))
	must(t, w.Device.Upload(address+256, []byte{0, 0}))
	if w.CheckGuards([]workload.Buffer{first}) == nil {
		t.Error("a write past the end went unseen")
	}
}
