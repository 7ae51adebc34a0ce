package explain

import (
	"fmt"
	"math"

	"cudakit/internal/base/quantity"
	"cudakit/internal/toolkit/ncu"
)

// These rules need only the launch and some share of a peak, so they serve without counters too.

// smallGrid finds a grid that does not fill the GPU, or whose last wave does not.
func (k *kernel) smallGrid() finding {
	waves, fit := k.waves(), k.blocksPerSM*k.sms()
	f := finding{kind: SmallGrid, place: k.definition()}
	switch {
	case k.blocks < k.sms():
		f.cost = 1 - k.blocks/k.sms()
		f.detail = fmt.Sprintf("The grid has %s for %s, so %s of them stay idle.", counted(k.blocks, "block"), counted(k.sms(), "SM"), number(k.sms()-k.blocks))
		f.remedy = fmt.Sprintf("Split the work among more blocks; %s fit on this GPU at once.", number(fit))
	case waves*k.occupancy <= lowOccupancy && waves <= 0.75 && k.nearest() < boundShare:
		f.cost = 1 - waves
		f.detail = fmt.Sprintf("The grid's %s fill %s of the room for %s, which leaves too few warps to hide latency.",
			counted(k.blocks, "block"), percent(waves), number(fit))
		f.remedy = "Split the work among more blocks."
	case waves > 1:
		// Blocks that run alone run faster, so the counters' idle time is the truer figure.
		f.cost = 1 - waves/math.Ceil(waves)
		if idle := 1 - k.Counter(ncu.Active)/k.Counter(ncu.ActiveLongest); known(idle) {
			f.cost = min(f.cost, idle)
		}
		f.detail = fmt.Sprintf("The grid's %s run %s at a time, so the last of %s has only %s.",
			counted(k.blocks, "block"), number(fit), counted(math.Ceil(waves), "wave"), number(math.Mod(k.blocks, fit)))
		f.remedy = fmt.Sprintf("Make the grid a multiple of %s blocks, or split the work among many more.", number(fit))
	}
	f.cost = min(f.cost, room(k.nearest()))
	return f
}

// lowOccupancy is the share of an SM's warps at or under which latency may show.
const lowOccupancy = 0.5

func (k *kernel) occupancyFinding() finding {
	if !known(k.occupancy, k.waves(), k.nearest()) || k.occupancy > lowOccupancy || k.waves() < 1 || k.nearest() >= boundShare {
		return finding{}
	}
	cause, remedy := "each block has only "+counted(k.threads, "thread"), "Use blocks of 128 to 256 threads."
	switch k.limitedBy {
	case "registers":
		cause = "each thread takes " + counted(k.registers, "register")
		remedy = "Keep fewer values alive, or cap the registers with __launch_bounds__."
	case "shared memory":
		cause = "each block takes " + quantity.FormatBytes(int64(k.sharedBytes)) + " of shared memory"
		remedy = "Use less shared memory, or let more threads share it."
	}
	cost := min(1-k.occupancy, room(k.nearest()))
	// More warps hide a wait for a result, but only lengthen the queue for a busy pipe.
	if latency := k.stalled("long_sb", "short_sb", "wait", "barrier", "branch_resolving", "imc", "drain", "no_inst"); known(latency) {
		cost *= latency
	}
	return finding{
		kind: Occupancy, place: k.definition(), cost: cost, remedy: remedy,
		detail: fmt.Sprintf("An SM holds only %s of its warps (%s), as %s. That is too few to hide latency.",
			percent(k.occupancy), counted(k.blocksPerSM, "block"), cause),
	}
}
