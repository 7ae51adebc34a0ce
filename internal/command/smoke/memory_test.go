package smoke

import (
	"encoding/binary"
	"math"
	"testing"

	"cudakit/internal/engine/measure"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
	"cudakit/internal/testkit/devicetest"
)

// A device may have less to give than it says is free.
func TestClaimTakesWhatThereIs(t *testing.T) {
	device := devicetest.OpenFirst(t, devicetest.Faulty(devicetest.Backend(t), devicetest.Faults{FreeBytes: 13 << 20}))
	w := workload.NewWorkspace(device, 0, nil)
	defer w.Close()
	if chunks, words, err := claim(w, 32<<20/wordBytes); err != nil || len(chunks) != 2 || words*wordBytes != 12<<20 {
		t.Errorf("got %d words in %v, %v; want 8 and 4 MiB", words, chunks, err)
	}
	if _, _, err := claim(w, 32<<20/wordBytes); err == nil {
		t.Error("a full device gave no error")
	}
}

func TestPatternsTellAddressesApartAndCoverEveryBit(t *testing.T) {
	device := devicetest.Open(t)
	s := &session{properties: device.Properties(), target: &measure.Target{Device: device}}
	w := workload.NewWorkspace(device, 0, nil)
	defer w.Close()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	const words = 1001
	tally, err := w.Alloc(launch.DeviceMemory, 2*wordBytes)
	must(err)
	chunks, _, err := claim(w, words)
	must(err)
	wordAt := func(address launch.Address) uint64 {
		var raw [wordBytes]byte
		must(device.Download(raw[:], address))
		return binary.LittleEndian.Uint64(raw[:])
	}
	first, last := chunks[0].address, chunks[0].address.Offset((words-1)*wordBytes)

	must(s.overChunks("write-pattern", chunks, uint64(math.MaxUint64)))
	inverse := wordAt(last)
	must(s.overChunks("write-pattern", chunks, uint64(0)))
	if got := wordAt(last); got != ^inverse {
		t.Errorf("%#x is not the inverse of %#x", got, inverse)
	}

	// As if the first and the last word shared a cell.
	must(device.Run(launch.Copy(last, first, wordBytes), launch.Fill(tally, 0, 2*wordBytes)))
	must(s.overChunks("check-pattern", chunks, uint64(0), tally))
	if right, wrong := wordAt(tally), wordAt(tally.Offset(wordBytes)); right != words-1 || wrong != uint64(last) {
		t.Errorf("%d right and %#x wrong, want %d and %#x", right, wrong, words-1, last)
	}
}
