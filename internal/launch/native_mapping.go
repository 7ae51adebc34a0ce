package launch

/*
#include "cudakit.h"
*/
import "C"

import (
	"fmt"
	"sync"

	"cudakit/internal/base/quantity"
)

// MapGranule is what Map rounds a range to. The driver seldom grants a finer one the address that it asks for.
const MapGranule = 32 << 20

// InGranules returns all that Map allocates for a range.
func (r Range) InGranules() Range {
	start := r.Address / MapGranule * MapGranule
	return Range{start, CeilDiv(int64(r.Address-start)+r.Bytes, MapGranule) * MapGranule}
}

// mappings counts the users of each mapped range. Addresses belong to the process, and not to one device.
var mappings = struct {
	sync.Mutex
	users map[mapping]int
}{users: map[mapping]int{}}

type mapping struct {
	executor *C.ck_executor
	device   C.int
	Range
}

func (d *nativeDevice) Map(r Range) (unmap func() error, err error) {
	m := mapping{d.executor, d.index, r.InGranules()}
	mappings.Lock()
	defer mappings.Unlock()
	if mappings.users[m] == 0 {
		status := C.ck_map(d.executor, d.index, C.ck_address(m.Address), C.size_t(m.Bytes))
		if err := d.check(status, fmt.Sprintf("allocating %s at %#x", quantity.FormatBytes(m.Bytes), m.Address)); err != nil {
			return nil, err
		}
	}
	mappings.users[m]++
	return func() error {
		mappings.Lock()
		defer mappings.Unlock()
		mappings.users[m]--
		if mappings.users[m] > 0 {
			return nil
		}
		return d.check(C.ck_unmap(d.executor, d.index, C.ck_address(m.Address), C.size_t(m.Bytes)), "freeing memory")
	}, nil
}
