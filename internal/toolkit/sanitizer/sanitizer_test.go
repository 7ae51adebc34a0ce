package sanitizer

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
)

// The logs are compute-sanitizer 2025.3's, from an H100.
func TestReadNamesEachPlaceOnce(t *testing.T) {
	for tool, want := range map[string]string{
		"memcheck":  "[memcheck: invalid __global__ read of size 4 bytes at bad.cu:2]",
		"racecheck": "[racecheck: a race on shared memory between the accesses at bad.cu:3 and bad.cu:4]",
		"initcheck": "[initcheck: uninitialized __global__ memory read of size 4 bytes at bad.cu:5]",
	} {
		log, err := os.ReadFile("testdata/" + tool + ".log")
		if err != nil {
			t.Fatal(err)
		}
		if got, err := Read(tool, bytes.NewReader(log)); err != nil || fmt.Sprint(got) != want {
			t.Errorf("got %v and %v, want %s", got, err, want)
		}
	}
}

func TestOnlyACleanSummaryIsAPass(t *testing.T) {
	const head = "========= COMPUTE-SANITIZER\n========= "
	for log, passes := range map[string]bool{
		head + "ERROR SUMMARY: 0 errors\n":                                                   true,
		head + "RACECHECK SUMMARY: 0 hazards displayed (0 errors, 0 warnings)\n":             true,
		head + "Error: Device not supported\n========= \n========= ERROR SUMMARY: 1 error\n": false,
		head: false, "": false,
	} {
		if _, err := Read("memcheck", strings.NewReader(log)); (err == nil) != passes {
			t.Errorf("%q: got %v", log, err)
		}
	}
}
