package npy

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"cudakit/internal/base/dtype"
)

// Elements gives any range of an array's elements. A *File is one.
type Elements interface {
	ReadAs(t dtype.Type, first int64, dst []byte) error
}

const elided = -1

// printedIndexes returns the indexes to print along an axis: all, or both ends with elided between.
func printedIndexes(extent, most, ends int64) (indexes []int64) {
	for i := int64(0); i < extent; i++ {
		if extent > most && i == ends {
			indexes = append(indexes, elided)
			i = extent - ends
		}
		indexes = append(indexes, i)
	}
	return indexes
}

// Preview writes an array for people to read, leaving out the middle of each long axis. It reads
// only the elements that it shows.
func Preview(w io.Writer, array Elements, t dtype.Type, shape []int64) error {
	padded := append([]int64{1, 1}, shape...)
	rows, cols, depth := padded[len(padded)-2], padded[len(padded)-1], int64(1)
	for _, extent := range padded[:len(padded)-2] {
		depth *= extent
	}
	// A nil row is a blank line, and a nil element an ellipsis.
	var lines [][][]byte
	for i, matrix := range printedIndexes(depth, 4, 1) {
		if i > 0 {
			lines = append(lines, nil)
		}
		for _, row := range printedIndexes(rows, 20, 4) {
			if matrix == elided {
				lines = append(lines, [][]byte{nil})
				break
			}
			line, err := readLine(array, t, (matrix*rows+row)*cols, printedIndexes(cols, 16, 4), row == elided)
			if err != nil {
				return err
			}
			lines = append(lines, line)
		}
	}
	_, err := io.WriteString(w, layOut(lines, t))
	return err
}

func readLine(array Elements, t dtype.Type, start int64, cols []int64, allElided bool) ([][]byte, error) {
	line := make([][]byte, len(cols))
	for i, col := range cols {
		if col != elided && !allElided {
			line[i] = make([]byte, t.Size())
			if err := array.ReadAs(t, start+col, line[i]); err != nil {
				return nil, err
			}
		}
	}
	return line, nil
}

func layOut(lines [][][]byte, t dtype.Type) string {
	format, width := formatter(lines, t), 0
	for _, line := range lines {
		for _, element := range line {
			width = max(width, len(format(element)))
		}
	}
	var text strings.Builder
	for _, line := range lines {
		for i, element := range line {
			fmt.Fprintf(&text, "%*s", width+min(i, 1), format(element))
		}
		text.WriteByte('\n')
	}
	return text.String()
}

// formatter gives all values the same notation, so that their points line up.
func formatter(lines [][][]byte, t dtype.Type) func([]byte) string {
	var largest float64
	for _, line := range lines {
		for _, element := range line {
			if element != nil && math.Abs(t.Value(element)) <= math.MaxFloat64 {
				largest = max(largest, math.Abs(t.Value(element)))
			}
		}
	}
	notation, decimals := byte('f'), map[int]int{1: 3, 2: 4, 4: 7, 8: 12}[t.Size()]
	if largest >= 1e5 || largest > 0 && largest < 1e-2 {
		notation = 'e'
	}
	return func(element []byte) string {
		switch {
		case element == nil:
			return "..."
		case !t.IsFloat():
			return string(t.AppendText(nil, element))
		}
		return strconv.FormatFloat(t.Value(element), notation, decimals, 64)
	}
}
