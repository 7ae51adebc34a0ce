package record

import (
	"strings"
	"testing"
)

func TestAListKeepsWhatCanBeRead(t *testing.T) {
	good := fixtureText(t, minimalFixture)
	for _, c := range []struct {
		text, cause string
		records     int
	}{
		{"[]", "all.json: the list is empty", 0},
		{"[" + good + ", 7, " + good + "]", "all.json, item 2: not a cudakit record", 2},
		{"[" + good + "," + good[:40], "cut short", 1},
		{"[" + good, "cut short", 1},
		{"[" + good + good + "]", "not valid JSON", 1},
		{"[" + good + "][]", "other text follows", 1},
		{"[" + good + `, {"file": "a.json", "unreadable": "lost"}]`, "a.json: lost", 1},
	} {
		records, unreadable := decodeList("all.json", []byte(c.text))
		if len(records) != c.records || len(unreadable) != 1 || !strings.Contains(unreadable[0].String(), c.cause) {
			t.Errorf("for %q, got %d records and %v", c.cause, len(records), unreadable)
		}
	}
}
