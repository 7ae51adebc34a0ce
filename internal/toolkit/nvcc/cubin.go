package nvcc

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
)

// cubinEntry is what a cubin tells the driver about launching a kernel.
type cubinEntry struct {
	paramSizes []int64
	maxThreads int
}

const (
	elfVersionOffset = 20   // of e_version in the header
	symbolIsKernel   = 0x10 // in a symbol's st_other

	// A .nv.info section is a list of records: format, attribute, and 16 bits that in the sized
	// format count the bytes that follow. `cuobjdump -elf` prints them.
	sizedFormat         = 0x04
	attributeMaxThreads = 0x05
	attributeParam      = 0x17
	attributeLargeParam = 0x45 // used when the parameters pass 4 KiB
)

func openCubin(cubin []byte) (*elf.File, []elf.Symbol, error) {
	// CUDA 12 writes its own version in e_version, where debug/elf accepts only that of the ELF format.
	cubin = bytes.Clone(cubin)
	if len(cubin) >= elfVersionOffset+4 {
		binary.LittleEndian.PutUint32(cubin[elfVersionOffset:], uint32(elf.EV_CURRENT))
	}
	file, err := elf.NewFile(bytes.NewReader(cubin))
	if err != nil {
		return nil, nil, fmt.Errorf("no cubin: %w", err)
	}
	symbols, err := file.Symbols()
	if err != nil && !errors.Is(err, elf.ErrNoSymbols) {
		return nil, nil, err
	}
	return file, symbols, nil
}

// readCubin returns the kernels of a cubin by symbol.
func readCubin(cubin []byte) (map[string]cubinEntry, error) {
	file, symbols, err := openCubin(cubin)
	if err != nil {
		return nil, err
	}
	entries := map[string]cubinEntry{}
	for _, symbol := range symbols {
		section := file.Section(".nv.info." + symbol.Name)
		if section == nil || elf.ST_TYPE(symbol.Info) != elf.STT_FUNC || symbol.Other&symbolIsKernel == 0 {
			continue
		}
		info, err := section.Data()
		if err != nil {
			return nil, err
		}
		if entries[symbol.Name], err = parseEntryInfo(info); err != nil {
			return nil, fmt.Errorf("%s: %w", section.Name, err)
		}
	}
	return entries, nil
}

func parseEntryInfo(info []byte) (cubinEntry, error) {
	var entry cubinEntry
	order := binary.LittleEndian
	for len(info) >= 4 {
		format, attribute, size := info[0], info[1], int(order.Uint16(info[2:]))
		info = info[4:]
		if format != sizedFormat {
			continue
		}
		if size > len(info) {
			return entry, errors.New("a record is cut short")
		}
		value := info[:size]
		info = info[size:]
		if size < 12 { // each attribute below has three 32-bit words
			continue
		}
		switch attribute {
		case attributeMaxThreads:
			entry.maxThreads = int(order.Uint32(value) * order.Uint32(value[4:]) * order.Uint32(value[8:]))
		case attributeParam, attributeLargeParam:
			ordinal, paramSize := int(order.Uint16(value[4:])), int64(order.Uint32(value[8:])>>18)
			if attribute == attributeLargeParam {
				paramSize = int64(order.Uint16(value[8:]))
			}
			for len(entry.paramSizes) <= ordinal {
				entry.paramSizes = append(entry.paramSizes, 0)
			}
			entry.paramSizes[ordinal] = paramSize
		}
	}
	return entry, nil
}
