package main

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"regexp"
	"slices"

	"github.com/rogpeppe/go-internal/testscript"

	"cudakit/internal/base/capturefile"
	"cudakit/internal/base/dtype"
	"cudakit/internal/launch"
	"cudakit/internal/toolkit/nvcc"
)

const capturedAddress = 0x5c0_0000_0000

// takeCapturedAddress gives the address away in one worker for each line of the file $TAKEN.
func takeCapturedAddress() error {
	lines, _ := os.ReadFile(os.Getenv("TAKEN"))
	_, rest, found := bytes.Cut(lines, []byte("\n"))
	if !found {
		return nil
	}
	device, err := launch.CPU().Open(launch.Properties{Index: 1})
	if err == nil {
		_, err = device.Map(launch.Range{Address: capturedAddress, Bytes: 1})
	}
	return errors.Join(err, os.WriteFile(os.Getenv("TAKEN"), rest, 0o600))
}

// capture-as ARCH IN OUT copies a capture, as if a GPU of that architecture had made it.
func captureAs(ts *testscript.TestScript, _ bool, args []string) {
	in, err := zip.OpenReader(ts.MkAbs(args[1]))
	ts.Check(err)
	defer in.Close()
	var file bytes.Buffer
	out := zip.NewWriter(&file)
	for _, member := range in.File {
		if member.Name != "manifest.json" {
			ts.Check(out.Copy(member))
			continue
		}
		manifest, err := member.Open()
		ts.Check(err)
		text, err := io.ReadAll(manifest)
		ts.Check(err)
		edited, err := out.Create(member.Name)
		ts.Check(err)
		_, err = edited.Write(regexp.MustCompile(`"sm_\d+"`).ReplaceAll(text, []byte(`"`+args[0]+`"`)))
		ts.Check(err)
	}
	ts.Check(out.Close())
	ts.Check(os.WriteFile(ts.MkAbs(args[2]), file.Bytes(), 0o600))
}

// capture-paced FILE.cu OUT [constant] writes what capture would save of the file's paced(x, y, 1000), in 8 blocks of 128.
func capturePaced(ts *testscript.TestScript, _ bool, args []string) {
	const count, xAt, yAt = 1000, capturedAddress, capturedAddress + 1<<16
	compiler, err := nvcc.Find()
	ts.Check(err)
	module, err := compiler.Compile(context.Background(), nvcc.Request{Path: ts.MkAbs(args[0]), Arch: "sm_90"})
	ts.Check(err)
	cubin, err := os.ReadFile(module.CubinPath)
	ts.Check(err)

	var x []byte
	for i := range count {
		x = append(x, dtype.F32.Bytes(float64(i))...)
	}
	if slices.Contains(args[2:], "constant") {
		x = bytes.Repeat(dtype.F32.Bytes(1), count)
	}
	var file bytes.Buffer
	w := capturefile.NewWriter(&file)
	ts.Check(w.Write(capturefile.Before, xAt, x))
	ts.Check(w.Write(capturefile.Before, yAt, make([]byte, len(x))))
	ts.Check(w.Write(capturefile.After, yAt, x))
	word := func(value uint64) []byte { return binary.LittleEndian.AppendUint64(nil, value) }
	ts.Check(w.Finish(&capturefile.Manifest{
		Symbol: module.Kernels[0].Symbol, Device: capturefile.Device{Arch: "sm_90"}, Grid: [3]int64{8, 1, 1}, Block: [3]int64{128, 1, 1},
		Params:  []capturefile.Param{{Bytes: word(xAt)}, {Offset: 8, Bytes: word(yAt)}, {Offset: 16, Bytes: word(count)[:4]}},
		Regions: []capturefile.Region{{Address: xAt, Size: 4 * count, AddressStored: true}, {Address: yAt, Size: 4 * count}},
	}, cubin))
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), file.Bytes(), 0o600))
}
