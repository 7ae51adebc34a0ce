package devicetest

import (
	"strconv"
	"strings"
)

// Faults says how a backend misbehaves. The zero Faults changes nothing.
type Faults struct {
	// GPU passes the CPU executor off as an sm_90 GPU in an sm_80 build, to reach the code that only
	// GPUs take. It has SMs (or 1), a peak of PeakGBPerS, and is a MIG slice if MIG is set.
	GPU, MIG        bool
	SMs, PeakGBPerS int
	// SMClockMHz, if not 0, gives that GPU arithmetic peaks.
	SMClockMHz int
	// Card, if not empty, is the name of one of Cards, which that GPU then is. It works at Speed percent of
	// its published figures (or 85), and has L2Bytes of L2 if that is not 0.
	Card           string
	Speed, L2Bytes int
	// Container puts the process in a container, as far as NVML's lists go.
	Container bool
	// BadPeer spoils the copies that device Device makes to another.
	BadPeer bool
	// Devices, if not 0, repeats the first device that many times.
	Devices int
	// ListError and OpenError are CUDA codes for Devices and Open to fail with.
	ListError, OpenError int
	ListHang             bool // Devices never returns
	// FreeBytes, if not 0, is all the memory that a device has.
	FreeBytes int64
	// BadCopies spoils the start of the last copy in each Run. HideErrors makes every Run succeed.
	BadCopies, HideErrors bool

	// The rest strike launches of Kernel on device Device, once After of them have gone well.
	Kernel        string
	Variant       string // empty is any
	Device, After int
	RunError      int  // a CUDA code at completion
	Hang          bool // never returns
	Crash         bool // ends the process
	// Corrupt, if not empty, is written at the start of the launch's last buffer argument.
	Corrupt []byte
}

// wrongValue is finite, and far from any right answer, in every dtype.
const wrongValue = "\x00\x44\x00\x44\x00\x44\x00\x44"

// ParseFaults reads words such as "kernel=add run-error=700", for tests that run a process.
func ParseFaults(text string) (f Faults) {
	for _, word := range strings.Fields(text) {
		name, value, _ := strings.Cut(word, "=")
		number, _ := strconv.Atoi(value)
		if field := map[string]*int{
			"devices": &f.Devices, "list-error": &f.ListError, "open-error": &f.OpenError, "sms": &f.SMs,
			"peak": &f.PeakGBPerS, "device": &f.Device, "after": &f.After, "run-error": &f.RunError,
			"clock": &f.SMClockMHz, "speed": &f.Speed, "l2": &f.L2Bytes,
		}[name]; field != nil {
			*field = number
		}
		if field := map[string]*bool{
			"gpu": &f.GPU, "mig": &f.MIG, "list-hang": &f.ListHang, "bad-copies": &f.BadCopies,
			"hide-errors": &f.HideErrors, "hang": &f.Hang, "crash": &f.Crash,
			"bad-peer": &f.BadPeer, "container": &f.Container,
		}[name]; field != nil {
			*field = true
		}
		switch name {
		case "free-bytes":
			f.FreeBytes = int64(number)
		case "card":
			f.Card = value
		case "kernel":
			f.Kernel = value
		case "variant":
			f.Variant = value
		case "wrong-value":
			f.Corrupt = []byte(wrongValue)
		case "nan":
			f.Corrupt = []byte{0xff, 0x7f, 0xff, 0x7f, 0xff, 0x7f, 0xff, 0x7f}
		}
	}
	return f
}
