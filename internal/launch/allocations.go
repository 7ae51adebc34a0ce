package launch

import "sync"

// Allocations is a device that remembers what it has allocated, so that another process can be lent any of it.
// The zero value is ready once it has its Device.
type Allocations struct {
	Device
	mutex  sync.Mutex
	blocks map[Address]*block
}

type block struct {
	bytes      int64
	beforeFree []func()
}

// Alloc implements Device.
func (a *Allocations) Alloc(memory Memory, bytes int64) (Address, error) {
	address, err := a.Device.Alloc(memory, bytes)
	if err != nil || memory != DeviceMemory {
		return address, err
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.blocks == nil {
		a.blocks = map[Address]*block{}
	}
	a.blocks[address] = &block{bytes: bytes}
	return address, nil
}

// Free implements Device.
func (a *Allocations) Free(memory Memory, address Address) error {
	a.mutex.Lock()
	freed := a.blocks[address]
	delete(a.blocks, address)
	a.mutex.Unlock()
	for i := 0; freed != nil && i < len(freed.beforeFree); i++ {
		freed.beforeFree[i]()
	}
	return a.Device.Free(memory, address)
}

// Containing returns the start of the allocation of DeviceMemory that holds an address, or 0.
func (a *Allocations) Containing(address Address) Address {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for start, b := range a.blocks {
		if start <= address && address < start.Offset(b.bytes) {
			return start
		}
	}
	return 0
}

// BeforeFree has a function called just before an allocation is freed.
func (a *Allocations) BeforeFree(allocation Address, do func()) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.blocks[allocation].beforeFree = append(a.blocks[allocation].beforeFree, do)
}
