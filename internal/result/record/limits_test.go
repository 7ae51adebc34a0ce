package record

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func repeated(item string, count int) string {
	return "[" + strings.Repeat(item+",", count-1) + item + "]"
}

func TestHugeListsAreRefusedBeforeTheyAreDecoded(t *testing.T) {
	const result = `{"kernel": "k", "status": "ok", `
	many, most := repeated("{}", maxListItems+1), repeated("{}", maxListItems)
	for name, body := range map[string]string{
		"results":           `"results": ` + repeated("{}", 2_000_000),
		"null results":      `"results": ` + repeated("null", maxListItems+1),
		"numbers":           `"rounds_us": 1, "results": ` + repeated("0", maxListItems+1),
		"checks":            `"checks": ` + many,
		"devices":           `"devices": ` + many,
		"warnings":          `"results": [], "warnings": ` + repeated(`""`, maxListItems+1),
		"after an escape":   `"host": "\"\\", "results": ` + many,
		"in a parameter":    `"results": [` + result + `"params": {"grid": ` + many + `}}]`,
		"many lesser lists": `"results": ` + repeated(result+`"fingerprints": `+most+`}`, 11),
	} {
		text := `{"schema": 1, "backend": "cpu", ` + body + `}`
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := loadText(t, text)
		runtime.ReadMemStats(&after)
		wantRefusal(t, err, "too many items")
		if used := after.TotalAlloc - before.TotalAlloc; used > 8*uint64(len(text)) {
			t.Errorf("%s: %d bytes of JSON took %d of memory", name, len(text), used)
		}
	}
}

func TestShorterListsOfEmptyThingsAreRefusedToo(t *testing.T) {
	for key, cause := range map[string]string{
		"results": "result 1 names no kernel", "checks": "check 1", "devices": "2000 devices", "experiments": "experiment 1 has no name",
	} {
		_, err := loadText(t, `{"schema": 1, "backend": "cpu", "devices": [], "`+key+`": `+repeated("{}", 2000)+`}`)
		wantRefusal(t, err, cause)
	}
}

func TestRoundsAndTextAreNotCountedAsItems(t *testing.T) {
	result := `{"kernel": "k", "status": "ok", "rounds_us": ` + repeated("1", 1000) + `}`
	err := checkCounts([]byte(`{"host": "` + repeated("1", 2*maxListItems) + `", "results": ` + repeated(result, 10_000) + `}`))
	must(t, err)
}

func TestAnArrayOfEmptyObjectsGetsAFewLines(t *testing.T) {
	path := filepath.Join(t.TempDir(), "all.json")
	for count, want := range map[int]string{2_000_000: "too many items", 1000: "995 more items cannot be read"} {
		must(t, os.WriteFile(path, []byte(repeated("{}", count)), 0o600))
		if _, unreadable := LoadAll(path); len(unreadable) > 6 || !strings.Contains(unreadable[len(unreadable)-1].Cause, want) {
			t.Errorf("%d items gave %d lines, starting %v", count, len(unreadable), unreadable[0])
		}
	}
}
