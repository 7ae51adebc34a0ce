package capture

import (
	"encoding/binary"
	"testing"

	"cudakit/internal/base/capturefile"
)

func words(values ...uint64) (data []byte) {
	for _, value := range values {
		data = binary.LittleEndian.AppendUint64(data, value)
	}
	return data
}

func TestSearch(t *testing.T) {
	const a, b, c, d, pieces, variable, host = 0x10000, 0x20000, 0x20100, 0x30000, 0x40000, 0x50004, 0x60000
	at := func(address uint64) capturefile.Region { return capturefile.Region{Address: address, Size: 0x100} }
	allocations := []allocation{
		{Region: at(host), Host: true}, {Region: at(a)}, {Region: at(b)}, {Region: at(c)}, {Region: at(d)},
		{Region: at(pieces), Piece: true}, {Region: at(pieces + 0x100), Piece: true}, {Region: at(pieces + 0x1000), Piece: true},
		{Region: at(variable - 4)}, // as the driver describes a parameter that points to the variable
	}
	type memory = map[uint64][]byte
	for name, test := range map[string]struct {
		param  []byte
		memory memory
		want   map[uint64]int64 // the size of each region but the variable
	}{
		"a number":               {words(12345), nil, nil},
		"the middle of an array": {words(b + 0xff), nil, map[uint64]int64{b: 0x100}},
		"a neighbour's start":    {words(c), nil, map[uint64]int64{c: 0x100}},
		"an array's end":         {words(a + 0x100), nil, map[uint64]int64{a: 0x100}},
		"an array from 1":        {words(d - 4), nil, map[uint64]int64{d: 0x100}},
		"a packed struct":        {append([]byte{1}, words(d)...), nil, map[uint64]int64{d: 0x100}},
		"a cycle":                {words(a), memory{a: words(0, d), d: words(b, a+8)}, map[uint64]int64{a: 0x100, b: 0x100, d: 0x100}},
		"pieces end to end":      {words(pieces + 0x180), nil, map[uint64]int64{pieces: 0x200}},
		"a variable's pointer":   {nil, memory{variable: append(make([]byte, 4), words(d)...)}, map[uint64]int64{d: 0x100}},
		"a variable":             {words(variable), nil, nil},
		"host memory":            {words(a), memory{a: words(host), host: words(d)}, map[uint64]int64{a: 0x100}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSearch(allocations, []capturefile.Region{{Address: variable, Size: 12, Variable: "v"}})
			s.followParams([]capturefile.Param{{Bytes: test.param}})
			var read int64
			for region, ok := s.next(); ok; region, ok = s.next() {
				s.follow(region.Address, test.memory[region.Address])
				read += region.Size
			}
			got, want := map[uint64]int64{}, map[uint64]int64{variable: 12}
			for _, region := range s.regions() {
				got[region.Address] = region.Size
			}
			for address, size := range test.want {
				want[address] = size
			}
			equal(t, got, want)
			equal(t, read, s.bytes)
			equal(t, s.reachedHost(), name == "host memory")
		})
	}
}

func TestMatch(t *testing.T) {
	const blur = "_ZN2ns4blurIfLi16EEEvPT_" // ns::blur<float, 16>(float*)
	for text, want := range map[string]match{
		blur: wholeName, "ns::blur<float,16>": wholeName, "blur": bareName, "ns::blur": bareName,
		"lur<fl": partOfName, "_ZN2ns": partOfName, "EEE": noMatch, "blurs": noMatch,
	} {
		if got := matchOf(text, blur); got != want {
			t.Errorf("%s: got %d, want %d", text, got, want)
		}
	}
}
