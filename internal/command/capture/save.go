package capture

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"cudakit/internal/base/atomicfile"
	"cudakit/internal/base/capturefile"
	"cudakit/internal/base/failure"
	"cudakit/internal/base/quantity"
	replay "cudakit/internal/frontend/capture"
	"cudakit/internal/toolkit/inject"
	"cudakit/internal/toolkit/nvcc"
)

const (
	// readBytes is how much device memory comes over at a time.
	readBytes = 8 * capturefile.ChunkBytes
	// spareDiskBytes are left for the program and everyone else.
	spareDiskBytes = 256 << 20
)

// saved is a launch that was written to the file.
type saved struct {
	capturefile.Manifest
	ordinal int // of the GPU
	// These cannot be captured. They matter only if the kernel uses them, which the replay shows.
	reachesHost, hasTexture bool
}

func (s *saved) changedMemory() bool {
	return slices.ContainsFunc(s.Regions, func(r capturefile.Region) bool { return len(r.Changed) > 0 })
}

// save writes the launch at which a process has stopped, in place of what the file held.
func (r *recorder) save(p process, symbol string, launch int64) (*saved, error) {
	d, err := p.describe()
	if err != nil {
		return nil, err
	}
	cubin, err := p.code()
	if err != nil {
		return nil, err
	}
	variables, err := findVariables(p, cubin)
	if err != nil {
		return nil, err
	}
	found := newSearch(d.Allocations, variables)
	found.followParams(d.Params)

	out, err := startOver(r.Out)
	if err != nil {
		return nil, err
	}
	w := capturefile.NewWriter(out)
	defer w.Wait()
	for region, ok := found.next(); ok; region, ok = found.next() {
		if found.bytes > r.MaxBytes {
			return nil, failure.Input.Errorf("%s can reach at least %s of memory, and the limit is %s; raise --max-size, or give the program a smaller input",
				nvcc.KernelName(symbol), quantity.FormatBytes(found.bytes), quantity.FormatBytes(r.MaxBytes))
		}
		if err := copyRegion(p, w, capturefile.Before, region, found.follow); err != nil {
			return nil, err
		}
	}
	if err := p.launch(); err != nil {
		if _, ok := errors.AsType[inject.LibraryError](err); ok {
			return nil, failure.Wrong.Errorf("in the program, %w; only a launch that works can be captured, and compute-sanitizer can find the fault", err)
		}
		return nil, err
	}
	for _, region := range found.regions() {
		if err := copyRegion(p, w, capturefile.After, region, found.noteStored); err != nil {
			return nil, err
		}
	}

	s := &saved{Manifest: d.Manifest, ordinal: d.Ordinal, reachesHost: found.reachedHost()}
	s.hasTexture = holdsHandle(d.Params, d.Textures)
	s.Program = r.Program.Args
	s.Folder, _ = os.Getwd() // it is only a hint
	s.Symbol = symbol
	s.Launch = launch
	s.Regions = found.regions()
	replay.NameParams(&s.Manifest)
	return s, w.Finish(&s.Manifest, cubin)
}

func findVariables(p process, cubin []byte) (variables []capturefile.Region, err error) {
	symbols, err := nvcc.VariableSymbols(cubin)
	if err != nil {
		return nil, failure.Internal.Errorf("cannot read the kernel's module: %w; please report it", err)
	}
	for _, symbol := range symbols {
		variable, err := p.variable(symbol)
		if err != nil {
			return nil, err
		}
		if variable.Size > 0 {
			variables = append(variables, variable)
		}
	}
	return variables, nil
}

func copyRegion(p process, w *capturefile.Writer, moment capturefile.Moment, region capturefile.Region, scan func(uint64, []byte)) error {
	for offset := int64(0); offset < region.Size; offset += readBytes {
		address := region.Address + uint64(offset)
		data, err := p.read(address, min(readBytes, region.Size-offset))
		if err != nil {
			return err
		}
		scan(address, data)
		if err := w.Write(moment, address, data); err != nil {
			return err
		}
	}
	return nil
}

// holdsHandle may be misled, since handles are small numbers.
func holdsHandle(params []capturefile.Param, handles []uint64) bool {
	for _, p := range params {
		for word := range slices.Chunk(p.Bytes, wordBytes) {
			if len(word) == wordBytes && slices.Contains(handles, binary.LittleEndian.Uint64(word)) {
				return true
			}
		}
	}
	return false
}

func startOver(file *atomicfile.File) (io.Writer, error) {
	err := file.OS().Truncate(0)
	if err == nil {
		_, err = file.OS().Seek(0, io.SeekStart)
	}
	if err != nil {
		return nil, atomicfile.Explain(file.Target(), err)
	}
	return diskGuard{file, spareDiskBytes}, nil
}

// diskGuard refuses a write that would leave the disk nearly full. The size of a capture is not known beforehand,
// since it depends on how the data compresses.
type diskGuard struct {
	*atomicfile.File
	spare int64
}

func (g diskGuard) Write(data []byte) (int, error) {
	var disk unix.Statfs_t
	known := unix.Fstatfs(int(g.OS().Fd()), &disk) == nil && disk.Blocks > 0
	if free := int64(disk.Bavail) * disk.Bsize; known && free-int64(len(data)) < g.spare {
		return 0, failure.Machine.Errorf("writing %q would leave less than %s free on its disk; free some space, or choose another disk",
			g.Target(), quantity.FormatBytes(g.spare))
	}
	return g.File.Write(data)
}
