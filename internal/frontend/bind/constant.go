package bind

// #include <stdlib.h>
import "C"

import "sync"

var constants sync.Map

// hostConstant returns the address of a copy of some bytes, which a function may read until the process ends.
// Equal bytes share one copy, so a sweep does not grow.
func hostConstant(raw []byte) uint64 {
	address, known := constants.Load(string(raw))
	if !known {
		address, _ = constants.LoadOrStore(string(raw), uint64(uintptr(C.CBytes(raw))))
	}
	return address.(uint64)
}
