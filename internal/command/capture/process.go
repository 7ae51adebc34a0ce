package capture

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"cudakit/internal/base/capturefile"
	"cudakit/internal/base/failure"
)

// process is one of the program's processes, stopped in our library: toolkit/nvcc/cxx/capture. The library
// connects, says what has happened, and answers requests until we hang up.
type process struct {
	io.ReadWriter
	reply []byte // reused, so it is valid until the next request
}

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

var errEnded = errors.New("the program ended in the middle of the capture")

func (p *process) event() (kind, detail string, err error) {
	text, err := p.receive()
	kind, detail, _ = strings.Cut(string(text), " ")
	return kind, detail, err
}

// ignoreKernel spares the process from asking about this kernel again.
func (p *process) ignoreKernel() { _ = p.send("never") } // if it has ended, so much the better

// describe waits for the program's earlier work. It must come before the other requests.
func (p *process) describe() (d description, err error) {
	text, err := p.ask("describe")
	if err == nil {
		err = json.Unmarshal(text, &d)
	}
	return d, err
}

func (p *process) code() ([]byte, error) {
	cubin, err := p.ask("code")
	return slices.Clone(cubin), err
}

// variable returns a region of no size for one that the driver hides.
func (p *process) variable(symbol string) (capturefile.Region, error) {
	region := capturefile.Region{Variable: symbol}
	text, err := p.ask("variable " + symbol)
	if err == nil && len(text) > 0 {
		_, err = fmt.Sscan(string(text), &region.Address, &region.Size)
	}
	return region, err
}

func (p *process) read(address uint64, size int64) ([]byte, error) {
	return p.ask(fmt.Sprint("read ", address, " ", size))
}

// launch lets the kernel run, and waits for it.
func (p *process) launch() error {
	_, err := p.ask("launch")
	return err
}

// stop has the process write out what it has printed, and end when we hang up.
func (p *process) stop() { _, _ = p.ask("stop") }

func (p *process) ask(request string) ([]byte, error) {
	if err := p.send(request); err != nil {
		return nil, err
	}
	return p.receive()
}

func (p *process) send(request string) error {
	message := binary.NativeEndian.AppendUint64(nil, uint64(len(request)))
	if _, err := p.Write(append(message, request...)); err != nil {
		return errEnded
	}
	return nil
}

// receive reads a message: its size, negative for an error, and then its bytes.
func (p *process) receive() ([]byte, error) {
	var size int64
	if binary.Read(p, binary.NativeEndian, &size) != nil {
		return nil, errEnded
	}
	length := max(size, -size)
	if length < 0 || length > capturefile.MaxCodeBytes {
		return nil, failure.Input.Errorf("the kernel's module is larger than a capture can hold; compile the kernel in a file of its own")
	}
	p.reply = slices.Grow(p.reply[:0], int(length))[:length]
	if _, err := io.ReadFull(p, p.reply); err != nil {
		return nil, errEnded
	}
	if size < 0 {
		return nil, &driverError{string(p.reply)}
	}
	return p.reply, nil
}

// driverError is what went wrong in the process, such as "the kernel failed with CUDA_ERROR_ILLEGAL_ADDRESS".
type driverError struct{ text string }

func (e *driverError) Error() string { return e.text }
