package record

import (
	"bytes"
	"fmt"
	"slices"
)

// MaxFileBytes is the largest record that Load reads. It holds 10,000 cases of 200 rounds each, even
// after a tool has saved them again as UTF-16.
const MaxFileBytes = 256 << 20

// The file's size does not limit memory: the three bytes "{}," decode to a Result of hundreds.
const (
	maxListItems = 100_000    // in one list or object
	maxFileItems = 2_000_000  // lists, objects, and the items of lists that are not of numbers
	maxValues    = 32_000_000 // of any kind
	maxDevices   = 1024
)

// numberLists are the keys of the lists whose items take only 8 bytes each.
var numberLists = []string{`"rounds_us"`, `"sums"`, `"slack"`, `"grid"`, `"block"`}

// checkCounts refuses JSON that has too many items, before anything is allocated for them. It leaves
// errors of syntax to the decoder.
func checkCounts(data []byte) error {
	const maxDepth = 10_000 // encoding/json refuses more
	type container struct {
		length     int
		largeItems bool
	}
	var open []container
	var key []byte // the last string since a comma or a bracket
	items, values := 0, 0
	for i := 0; i < len(data) && len(open) <= maxDepth; i++ {
		switch c := data[i]; {
		case c == '"':
			start := i
			for i++; i < len(data) && data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
			key = data[start:min(i+1, len(data))]
		case c == '{' || c == '[':
			open = append(open, container{1, c == '[' && !slices.Contains(numberLists, string(key))})
			items++
			key = nil
		case len(open) > 0 && (c == '}' || c == ']'):
			open = open[:len(open)-1]
		case len(open) > 0 && c == ',':
			inner := &open[len(open)-1]
			inner.length++
			values++
			key = nil
			if inner.largeItems {
				items++
			}
			if inner.length > maxListItems || items > maxFileItems || values > maxValues {
				return fmt.Errorf("there are too many items by line %d: the limits are %d in a list, and %d items and %d values in all; "+
					"save fewer cases in each file", lineAt(data, int64(i)), maxListItems, maxFileItems, maxValues)
			}
		}
	}
	return nil
}

func lineAt(data []byte, offset int64) int {
	return 1 + bytes.Count(data[:min(offset, int64(len(data)))], []byte("\n"))
}
