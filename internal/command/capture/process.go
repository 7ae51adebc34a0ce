package capture

import (
	"encoding/json"
	"fmt"
	"slices"

	"cudakit/internal/base/capturefile"
	"cudakit/internal/base/failure"
	"cudakit/internal/toolkit/inject"
)

// process is one of the program's processes, stopped in our library: toolkit/nvcc/cxx/capture. The library
// connects, says what has happened, and answers requests until we hang up.
type process struct{ *inject.Connection }

// What the library can say has happened.
const (
	eventLaunch   = "launch"   // a kernel is about to be launched; its symbol follows
	eventRecorded = "recorded" // the same, while some stream records a graph
	eventGraph    = "graph"    // the process has launched a graph
	eventRefused  = "refused"  // CUPTI will not report calls; its error follows
)

// description is the launch, and what memory the process has.
type description struct {
	capturefile.Manifest
	Ordinal     int          `json:"ordinal"` // of the GPU
	Allocations []allocation `json:"allocations"`
	Textures    []uint64     `json:"textures"` // the handles of textures and surfaces
}

// ignoreKernel spares the process from asking about this kernel again.
func (p process) ignoreKernel() { _ = p.Send("never") } // if it has ended, so much the better

// describe waits for the program's earlier work. It must come before the other requests.
func (p process) describe() (d description, err error) {
	text, err := p.Ask("describe")
	if err == nil {
		err = json.Unmarshal(text, &d)
	}
	return d, err
}

func (p process) code() ([]byte, error) {
	cubin, err := p.Ask("code")
	if len(cubin) > capturefile.MaxCodeBytes {
		return nil, failure.Input.Errorf("the kernel's module is larger than a capture can hold; compile the kernel in a file of its own")
	}
	return slices.Clone(cubin), err
}

// variable returns a region of no size for one that the driver hides.
func (p process) variable(symbol string) (capturefile.Region, error) {
	region := capturefile.Region{Variable: symbol}
	text, err := p.Ask("variable " + symbol)
	if err == nil && len(text) > 0 {
		_, err = fmt.Sscan(string(text), &region.Address, &region.Size)
	}
	return region, err
}

func (p process) read(address uint64, size int64) ([]byte, error) {
	return p.Ask(fmt.Sprint("read ", address, " ", size))
}

// launch lets the kernel run, and waits for it.
func (p process) launch() error {
	_, err := p.Ask("launch")
	return err
}

// stop has the process write out what it has printed, and end when we hang up.
func (p process) stop() { _, _ = p.Ask("stop") }
