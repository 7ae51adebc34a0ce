package record

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"cudakit/internal/base/failure"
)

const saveRemedy = "give a file that run, bench, smoke or info wrote with --save"

// Unreadable is a file, or a part of one, that gave no record.
type Unreadable struct {
	File  string `json:"file"`
	Cause string `json:"unreadable"` // with its remedy
}

func (u Unreadable) String() string { return u.File + ": " + u.Cause }

// Load reads a saved record, in UTF-8 or UTF-16. Whatever is wrong with the file is a failure.Input.
func Load(path string) (*Record, error) {
	r, _, err := load(path)
	if err != nil {
		return nil, failure.Input.Errorf("%s: %w", fileName(path), err)
	}
	return r, nil
}

// LoadAll reads a record or an array of them, and goes on past what it cannot read.
func LoadAll(path string) ([]*Record, []Unreadable) {
	r, data, err := load(path)
	switch {
	case errors.Is(err, errList):
		return decodeList(fileName(path), data)
	case err != nil:
		return nil, []Unreadable{{fileName(path), err.Error()}}
	default:
		return []*Record{r}, nil
	}
}

func fileName(path string) string {
	if path == "" || strings.ContainsFunc(path, func(c rune) bool { return !strconv.IsPrint(c) }) {
		return strconv.Quote(path)
	}
	return path
}

// load also returns the text of the file.
func load(path string) (*Record, []byte, error) {
	data, err := readBounded(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, nil, fmt.Errorf("%w; %s", pathErr.Err, saveRemedy)
	}
	if err != nil {
		return nil, nil, err
	}
	// Windows shells and editors add a byte-order mark, and may write UTF-16.
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return nil, nil, fmt.Errorf("%w; save the record as UTF-8", err)
	}
	if err := checkCounts(data); err != nil {
		return nil, nil, err
	}
	r, err := decode(data)
	return r, data, err
}

func readBounded(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() <= MaxFileBytes {
		// A pipe has no size, so the read is bounded too.
		data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
		if _, err := data.ReadFrom(io.LimitReader(file, MaxFileBytes+1)); err != nil || data.Len() <= MaxFileBytes {
			return data.Bytes(), err
		}
	}
	return nil, fmt.Errorf("the file is larger than the limit of %d MiB for a record; save fewer cases or rounds in each",
		MaxFileBytes>>20)
}
