package launch

/*
#include "cudakit.h"
*/
import "C"

import (
	"unsafe"

	"cudakit/internal/base/quantity"
)

type nativeDevice struct {
	backend    *nativeBackend
	executor   *C.ck_executor
	index      C.int
	properties Properties
}

func (d *nativeDevice) Properties() Properties { return d.properties }
func (d *nativeDevice) Table() Table           { return d.backend.Table() }

func (d *nativeDevice) check(status C.ck_status, doing string) error {
	return d.backend.check(status, d.properties, doing)
}

func (d *nativeDevice) FreeBytes() (int64, error) {
	if !d.properties.GPU {
		return HostFreeBytes(), nil
	}
	var bytes C.int64_t
	err := d.check(C.ck_free_bytes(d.executor, d.index, &bytes), "asking for the free memory")
	return int64(bytes), err
}

func (d *nativeDevice) HeapBytes() (free, size int64, err error) {
	var available, whole C.int64_t
	err = d.check(C.ck_heap_bytes(d.executor, d.index, &available, &whole), "measuring the device heap")
	return int64(available), int64(whole), err
}

func (d *nativeDevice) L2SetAside() int64 { return int64(C.ck_l2_set_aside(d.executor, d.index)) }

func (d *nativeDevice) SetL2SetAside(bytes int64) error {
	return d.check(C.ck_set_l2_set_aside(d.executor, d.index, C.int64_t(bytes)), "setting part of L2 aside")
}

func (d *nativeDevice) EnablePeer(peer Properties) (bool, error) {
	var direct C.int
	err := d.check(C.ck_enable_peer(d.executor, d.index, C.int(peer.Index), &direct), "opening a path to another GPU")
	return direct != 0, err
}

func (d *nativeDevice) Alloc(memory Memory, bytes int64) (Address, error) {
	var address C.ck_address
	status := C.ck_alloc(d.executor, d.index, C.ck_memory(memory), C.size_t(bytes), &address)
	return Address(address), d.check(status, "allocating "+quantity.FormatBytes(bytes))
}

func (d *nativeDevice) Free(memory Memory, address Address) error {
	return d.check(C.ck_free(d.executor, d.index, C.ck_memory(memory), C.ck_address(address)), "freeing memory")
}

func (d *nativeDevice) Share(allocation Address) ([]byte, error) {
	handle := make([]byte, C.CK_IPC_HANDLE_BYTES)
	data := firstByte(handle)
	return handle, d.check(C.ck_share(d.executor, d.index, C.ck_address(allocation), data), "sharing memory with another process")
}

func firstByte(data []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(data)) }

func (d *nativeDevice) Upload(dst Address, src []byte) error {
	data := firstByte(src)
	return d.check(C.ck_upload(d.executor, d.index, C.ck_address(dst), data, C.size_t(len(src))), "copying to the device")
}

func (d *nativeDevice) Download(dst []byte, src Address) error {
	data := firstByte(dst)
	return d.check(C.ck_download(d.executor, d.index, data, C.ck_address(src), C.size_t(len(dst))), "copying from the device")
}

func (d *nativeDevice) Resources(kernel *Kernel, geometry Geometry) (Resources, error) {
	const warp = 32
	var r C.ck_resources
	threads := geometry.Block.Count()
	status := C.ck_get_resources(d.executor, d.index, C.ck_address(kernel.Handle), C.int(threads), C.size_t(geometry.SharedBytes), &r)
	if err := d.check(status, "describing "+kernel.Instantiation); err != nil {
		return Resources{}, err
	}
	return Resources{
		Registers: int(r.registers), StaticSharedBytes: int64(r.static_shared_bytes), LocalBytes: int64(r.local_bytes),
		MaxThreads: int64(r.max_threads), BlocksPerSM: int64(r.blocks_per_sm),
		Occupancy: float64(int64(r.blocks_per_sm)*CeilDiv(threads, warp)*warp) / float64(d.properties.MaxThreadsPerSM),
		LimitedBy: [...]string{"threads", "blocks", "registers", "shared memory", "unknown"}[r.limited_by],
	}, nil
}
