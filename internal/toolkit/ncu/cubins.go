package ncu

import (
	"bytes"
	"encoding/binary"
)

// cubinsIn returns the code that a report keeps of the kernels in it. The format is in Nsight Compute's
// Customization Guide: after a header come blocks, each a header and then its entries, with the code first.
// Headers and entries are protocol buffers. Of a report in another format it returns none.
func cubinsIn(report []byte) (cubins [][]byte) {
	const numSources, payloadSize = 1, 5 // fields of BlockHeader
	const binaryCode = 4                 // of SourceData
	rest := reader(bytes.TrimPrefix(report, []byte("NVR\x00")))
	rest.entry()
	for len(rest) > 0 {
		header := rest.entry().fields()
		payload := rest.take(header[payloadSize].number)
		for i := uint64(0); i < header[numSources].number && len(payload) > 0; i++ {
			if code := payload.entry().fields()[binaryCode].data; bytes.HasPrefix(code, []byte("\x7fELF")) {
				cubins = append(cubins, code)
			}
		}
	}
	return cubins
}

// reader is the bytes still to be read. It becomes empty if they are too few.
type reader []byte

func (r *reader) take(count uint64) reader {
	count = min(count, uint64(len(*r)))
	taken := (*r)[:count]
	*r = (*r)[count:]
	return taken
}

// entry reads a length of four bytes, and that many more.
func (r *reader) entry() reader {
	var length [4]byte
	copy(length[:], r.take(4))
	return r.take(uint64(binary.LittleEndian.Uint32(length[:])))
}

func (r *reader) varint() uint64 {
	value, size := binary.Uvarint(*r)
	if size <= 0 {
		size = len(*r)
	}
	*r = (*r)[size:]
	return value
}

type field struct {
	number uint64
	data   []byte
}

// fields reads a protocol buffer's numbers and byte strings, up to a field of any other type.
func (r reader) fields() map[uint64]field {
	const isNumber, isBytes = 0, 2
	all := map[uint64]field{}
	for len(r) > 0 {
		switch tag := r.varint(); tag & 7 {
		case isNumber:
			all[tag>>3] = field{number: r.varint()}
		case isBytes:
			all[tag>>3] = field{data: r.take(r.varint())}
		default:
			return all
		}
	}
	return all
}
