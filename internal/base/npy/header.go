package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"cudakit/internal/base/dtype"
)

const (
	magic = "\x93NUMPY"
	// maxPreamble counts the magic, the version and the header's length.
	maxPreamble = int64(len(magic)) + 2 + 4
	// maxHeader is all that version 1 can hold. Only structured arrays need more.
	maxHeader = 1<<16 - 1
	// maxDimensions is NumPy's own limit.
	maxDimensions = 64
)

var (
	errCutHeader  = errors.New("the header is cut short; save or copy the file again")
	errNoMagic    = errors.New("it is not a .npy, .npz or .safetensors file; save it with numpy.save, or name raw data .bin")
	errDimensions = errors.New("the shape is past the limit of 64 dimensions; reshape the array")
)

// readHeader reads the magic, the version, the header's length and then the header.
func readHeader(file io.ReaderAt) (layout, error) {
	var preamble [maxPreamble]byte
	n, err := file.ReadAt(preamble[:], 0)
	switch start := string(preamble[:min(n, len(magic))]); {
	case err != nil && !errors.Is(err, io.EOF):
		return layout{}, err
	case !strings.HasPrefix(magic, start):
		return layout{}, otherFormatError(start)
	case n < len(preamble):
		return layout{}, errCutHeader
	}
	var offset, length int64
	switch major, minor := preamble[6], preamble[7]; {
	case major == 1 && minor == 0:
		offset, length = 10, int64(binary.LittleEndian.Uint16(preamble[8:]))
	case (major == 2 || major == 3) && minor == 0:
		offset, length = 12, int64(binary.LittleEndian.Uint32(preamble[8:]))
	default:
		return layout{}, fmt.Errorf("it has .npy version %d.%d, and only 1.0 to 3.0 are known; save it again with numpy.save", major, minor)
	}
	if length > maxHeader {
		return layout{}, fmt.Errorf("the header claims %d bytes, past the limit of %d; save a plain array of numbers with numpy.save", length, maxHeader)
	}
	text := make([]byte, length)
	if _, err := file.ReadAt(text, offset); errors.Is(err, io.EOF) {
		return layout{}, errCutHeader
	} else if err != nil {
		return layout{}, err
	}
	l, err := parseDictionary(string(text))
	l.offset = offset + length
	return l, err
}

// otherFormatError says what a file without the magic seems to be.
func otherFormatError(start string) error {
	if strings.HasPrefix(start, "\x1f\x8b") {
		return errors.New("it is compressed with gzip; unpack it first")
	}
	return errNoMagic
}

// typeCodes are NumPy's names for the types, less the byte order. NumPy has no bfloat16, and
// ml_dtypes saves its own as two opaque bytes.
var typeCodes = map[dtype.Type]string{
	dtype.F32: "f4", dtype.F64: "f8", dtype.F16: "f2", dtype.BF16: "V2",
	dtype.I8: "i1", dtype.I16: "i2", dtype.I32: "i4", dtype.I64: "i8",
	dtype.U8: "u1", dtype.U16: "u2", dtype.U32: "u4", dtype.U64: "u8", dtype.Bool: "b1",
}

// parseDescr reads a type such as "<f4".
func parseDescr(descr string) (t dtype.Type, bigEndian bool, err error) {
	code := descr
	if strings.IndexAny(code, "<>|=") == 0 {
		code = code[1:]
	}
	for t, known := range typeCodes {
		if code == known {
			return t, descr[0] == '>', nil
		}
	}
	what, remedy := "an unsupported type", "convert it with astype('float32') before saving"
	switch code[:min(1, len(code))] {
	case "U", "S", "a":
		what = "strings"
	case "O":
		what = "Python objects"
	case "M", "m":
		what = "dates or times"
	case "V":
		what, remedy = "bytes of no stated type", "save fp8 as .safetensors, or convert it with astype('float32')"
	case "c":
		what, remedy = "complex numbers", "save its .real and .imag as arrays of their own"
	}
	return 0, false, fmt.Errorf("it holds %s (%.20q), not floats, integers or bools; %s", what, descr, remedy)
}

// formatHeader returns all that precedes the data in a version 1 file, in C order.
func formatHeader(t dtype.Type, shape []int64) []byte {
	order := "<"
	if t.Size() == 1 {
		order = "|"
	}
	text := fmt.Sprintf("{'descr': '%s%s', 'fortran_order': False, 'shape': %s, }", order, typeCodes[t], tuple(shape))
	const preamble, alignment = len(magic) + 2 + 2, 64
	text += strings.Repeat(" ", alignment-1-(preamble+len(text))%alignment) + "\n"
	header := binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(text)))
	return append(header, text...)
}

// tuple writes a shape as Python does.
func tuple(shape []int64) string {
	items := make([]string, len(shape))
	for i, n := range shape {
		items[i] = strconv.FormatInt(n, 10)
	}
	if len(items) == 1 {
		return "(" + items[0] + ",)"
	}
	return "(" + strings.Join(items, ", ") + ")"
}
