package ncu

import (
	"encoding/binary"
	"slices"
	"testing"
)

func TestCubinsAreReadFromAReport(t *testing.T) {
	entry := func(text string) string {
		return string(binary.LittleEndian.AppendUint32(nil, uint32(len(text)))) + text
	}
	source := func(code string) string {
		return entry("\x08\x01\x1a\x03ptx\x22" + string(rune(len(code))) + code + "\x28\x09")
	}
	block := func(sources int, payload string) string {
		return entry(string([]byte{0x08, byte(sources), 0x1a, 1, 0, 0x28, byte(len(payload))})) + payload
	}
	result := entry("\x22\x05\x7fELFr")
	report := "NVR\x00" + entry("\x08\x07") + block(0, "") + block(2, source("\x7fELFa")+source("other")+result) + block(1, source("\x7fELFb"))

	var got []string
	for _, cubin := range cubinsIn([]byte(report)) {
		got = append(got, string(cubin))
	}
	if want := []string{"\x7fELFa", "\x7fELFb"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	for end := range len(report) {
		damaged := []byte(report)
		damaged[end] = 0xff
		if len(cubinsIn(damaged)) > 3 || len(cubinsIn([]byte(report[:end]))) > 2 {
			t.Errorf("damage at %d makes up cubins", end)
		}
	}
}
