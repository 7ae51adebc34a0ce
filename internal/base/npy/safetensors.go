package npy

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"cudakit/internal/base/dtype"
)

var safetensorsTypes = map[string]dtype.Type{
	"F32": dtype.F32, "F64": dtype.F64, "F16": dtype.F16, "BF16": dtype.BF16, "F8_E4M3": dtype.F8E4M3, "F8_E5M2": dtype.F8E5M2,
	"I8": dtype.I8, "I16": dtype.I16, "I32": dtype.I32, "I64": dtype.I64,
	"U8": dtype.U8, "U16": dtype.U16, "U32": dtype.U32, "U64": dtype.U64, "BOOL": dtype.Bool,
}

var errSafetensorsHeader = errors.New("its .safetensors header is malformed; save or copy the file again")

// isSafetensors goes by the extension, or by a short length and a brace, as the format has no magic bytes.
func isSafetensors(start, path string) bool {
	return extension(path) == ".safetensors" || len(start) > 8 && start[4:9] == "\x00\x00\x00\x00{"
}

// hasTensorList tells a .safetensors file from raw numbers that happen to start like one.
func hasTensorList(file io.ReaderAt, size int64) bool {
	names, _, err := listTensors(io.NewSectionReader(file, 8, min(size-8, maxIndex)))
	return err == nil && len(names) > 0
}

// findInSafetensors reads a file that has the length of a header, the header in JSON, and then the data.
func findInSafetensors(file io.ReaderAt, size int64, name string) (layout, error) {
	var prefix [9]byte
	if _, err := file.ReadAt(prefix[:], 0); errors.Is(err, io.EOF) {
		return layout{}, errCutHeader
	} else if err != nil {
		return layout{}, err
	}
	length := binary.LittleEndian.Uint64(prefix[:])
	switch {
	case prefix[8] != '{':
		return layout{}, errSafetensorsHeader
	case length > maxIndex:
		return layout{}, fmt.Errorf("the header claims %d bytes, past the limit of %d; save fewer arrays to a file", length, maxIndex)
	case int64(length) > size-8:
		return layout{}, errCutHeader
	}
	names, entries, err := listTensors(io.NewSectionReader(file, 8, int64(length)))
	if err != nil {
		return layout{}, err
	}
	i, err := choose(names, name)
	if err != nil {
		return layout{}, err
	}
	return tensorLayout(entries[i], 8+int64(length), size)
}

// listTensors keeps the header's order and any repeated name, which a map would lose.
func listTensors(header io.Reader) (names []string, entries []json.RawMessage, err error) {
	decoder := json.NewDecoder(header)
	_, _ = decoder.Token() // the brace, which the caller has seen
	for decoder.More() {
		key, err := decoder.Token()
		name, ok := key.(string)
		var entry json.RawMessage
		if err != nil || !ok || decoder.Decode(&entry) != nil || entry[0] != '{' && name != "__metadata__" {
			return nil, nil, errSafetensorsHeader
		}
		if name != "__metadata__" {
			names = append(names, name)
			entries = append(entries, entry)
		}
	}
	if end, _ := decoder.Token(); end != json.Delim('}') {
		return nil, nil, errSafetensorsHeader
	}
	return names, entries, nil
}

func tensorLayout(entry json.RawMessage, dataStart, fileSize int64) (layout, error) {
	var tensor struct {
		Type    string  `json:"dtype"`
		Shape   []int64 `json:"shape"`
		Offsets []int64 `json:"data_offsets"`
	}
	if json.Unmarshal(entry, &tensor) != nil || tensor.Shape == nil || len(tensor.Offsets) != 2 {
		return layout{}, errSafetensorsHeader
	}
	element, known := safetensorsTypes[tensor.Type]
	begin, end := tensor.Offsets[0], tensor.Offsets[1]
	switch {
	case !known:
		return layout{}, fmt.Errorf("it holds the unsupported type %.20q; convert it to float32 before saving", tensor.Type)
	case len(tensor.Shape) > maxDimensions:
		return layout{}, errDimensions
	case begin < 0 || end < begin:
		return layout{}, errSafetensorsHeader
	case end > fileSize-dataStart:
		return layout{}, errCutData
	}
	return layout{element: element, shape: tensor.Shape, offset: dataStart + begin, end: dataStart + end}, nil
}
