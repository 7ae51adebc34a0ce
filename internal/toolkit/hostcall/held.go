package hostcall

import (
	"encoding/binary"
	"slices"
	"time"
)

// Copy is a copy between two addresses on the device.
type Copy struct{ Dst, Src, Bytes uint64 }

// hold is declared in internal/toolkit/nvcc/cxx/held_streams.h too. Its copies follow it.
type hold struct{ Thunk, OwnStream, Microseconds, Count uint64 }

// HeldCall is Call with a stream that waits for no other. If own is set, that stream is held for the
// given time, and the copies are queued on it before the call. If not, every other stream that the
// library can know of is held, and the copies run as soon as the function's stream is done.
func (l *Library) HeldCall(symbol string, device int, args [][]byte, own bool, duration time.Duration, copies []Copy) error {
	thunk, err := l.lookUp(symbol)
	if err != nil {
		return err
	}
	h := hold{Thunk: uint64(uintptr(thunk)), Microseconds: uint64(duration.Microseconds()), Count: uint64(len(copies))}
	if own {
		h.OwnStream = 1
	}
	last, _ := binary.Append(nil, binary.NativeEndian, h) // both have a fixed size
	last, _ = binary.Append(last, binary.NativeEndian, copies)
	return l.Call("cudakit_held_thunk", device, append(slices.Clip(args), last))
}
