package npy

import (
	"bufio"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"cudakit/internal/base/dtype"
	"cudakit/internal/base/failure"
)

var (
	rawExtensions     = []string{".bin", ".raw"}
	writtenExtensions = append([]string{".npy", ".csv"}, rawExtensions...)
	pyTorchExtensions = []string{".pt", ".pth", ".ckpt"}
	arrayExtensions   = slices.Concat(writtenExtensions, pyTorchExtensions, []string{".npz", ".safetensors"})
)

// NamesArray reports whether FILE or FILE:NAME has the extension of an array format.
func NamesArray(spec string) bool {
	path, _ := SplitName(spec)
	return slices.Contains(arrayExtensions, extension(path))
}

// NamesRaw reports whether it is a file of elements with no header, and so with no named arrays.
func NamesRaw(spec string) bool {
	_, name := SplitName(spec)
	return name == "" && slices.Contains(rawExtensions, extension(spec))
}

// CheckOutputPath reports whether a Writer knows the format that path's extension names.
func CheckOutputPath(path string) error {
	if slices.Contains(writtenExtensions, extension(path)) {
		return nil
	}
	return failure.Input.Errorf("%q does not name an array format to write; end it in .npy, .bin or .csv", path)
}

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

// Writer turns an array's raw little-endian elements, in row-major order, into a file's contents.
//
//   - .npy is version 1 in C order. NumPy has no bf16 or fp8, so those are widened to f32, which loses nothing.
//   - .bin and .raw are the elements as they are.
//   - .csv has a line for each row of the last dimension, or for each value of a 1-D array.
type Writer struct {
	out            *bufio.Writer
	path           string
	element        dtype.Type
	count, written int64
	// encode appends the element that has this index. It is nil where elements go out unchanged.
	encode func(out, element []byte, index int64) []byte
}

// NewWriter starts an array on w, in the format that path's extension names.
func NewWriter(w io.Writer, path string, t dtype.Type, shape []int64) (*Writer, error) {
	if err := CheckOutputPath(path); err != nil {
		return nil, err
	}
	count, err := countOf(shape, t)
	if len(shape) > maxDimensions {
		err = errDimensions
	}
	if err != nil {
		return nil, inputError(path, err)
	}
	writer := &Writer{out: bufio.NewWriterSize(w, 256<<10), path: path, element: t, count: count}
	switch extension(path) {
	case ".npy":
		switch t {
		case dtype.BF16:
			t, writer.encode = dtype.F32, widenBF16
		case dtype.F8E4M3, dtype.F8E5M2:
			t, writer.encode = dtype.F32, fp8Widener(t)
		}
		_, _ = writer.out.Write(formatHeader(t, shape)) // it fits the buffer
	case ".csv":
		writer.encode = csvEncoder(t, shape)
	}
	return writer, nil
}

// widenBF16 relies on a bf16 being the upper half of an f32.
func widenBF16(out, element []byte, _ int64) []byte { return append(out, 0, 0, element[0], element[1]) }

func fp8Widener(t dtype.Type) func(out, element []byte, _ int64) []byte {
	var wide [256][]byte
	for bits := range wide {
		wide[bits] = dtype.F32.Bytes(t.Value([]byte{byte(bits)}))
	}
	return func(out, element []byte, _ int64) []byte { return append(out, wide[element[0]]...) }
}

func csvEncoder(t dtype.Type, shape []int64) func(out, element []byte, index int64) []byte {
	columns := int64(1)
	if len(shape) > 1 {
		columns = shape[len(shape)-1]
	}
	return func(out, element []byte, index int64) []byte {
		separator := byte(',')
		if (index+1)%columns == 0 {
			separator = '\n'
		}
		return append(t.AppendText(out, element), separator)
	}
}

// Write takes the next elements, which must be whole.
func (w *Writer) Write(raw []byte) (int, error) {
	size := w.element.Size()
	if len(raw)%size != 0 || int64(len(raw)/size) > w.count-w.written {
		return 0, fmt.Errorf("%s: %d bytes are not whole %s elements among the %d still to be written",
			w.path, len(raw), w.element, w.count-w.written)
	}
	write := w.out.Write
	if w.encode != nil {
		write = w.writeEncoded
	}
	n, err := write(raw)
	w.written += int64(n / size)
	return n, err
}

func (w *Writer) writeEncoded(raw []byte) (int, error) {
	const longestElement = 32 // "-2.2250738585072014e-308," has 25 bytes
	size, index := w.element.Size(), w.written
	for done := 0; done < len(raw); {
		if w.out.Available() < longestElement {
			if err := w.out.Flush(); err != nil {
				return done, err
			}
		}
		out := w.out.AvailableBuffer()
		for ; done < len(raw) && cap(out)-len(out) >= longestElement; done += size {
			out = w.encode(out, raw[done:], index)
			index++
		}
		if _, err := w.out.Write(out); err != nil {
			return done, err
		}
	}
	return len(raw), nil
}

// Close flushes, and fails if elements are missing. It does not close the underlying writer.
func (w *Writer) Close() error {
	if err := w.out.Flush(); err != nil {
		return err
	}
	if w.written < w.count {
		return fmt.Errorf("%s: only %d of %d elements were written", w.path, w.written, w.count)
	}
	return nil
}
