package fakegpu

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"strings"

	"cudakit/internal/base/dtype"
	"cudakit/internal/launch"
)

// module is a loaded cubin. Its variables start with the values that the source gave them.
type module struct {
	device    *device
	initial   map[string][]byte
	variables map[string]launch.Address
}

// Load also takes an empty path, from a test that compiles nothing.
func (d *device) Load(cubinPath string) (launch.Module, error) {
	m := &module{device: d, variables: map[string]launch.Address{}}
	if cubinPath == "" {
		return m, nil
	}
	var err error
	if m.initial, err = readVariables(cubinPath); err != nil {
		return nil, err
	}
	for symbol, value := range m.initial {
		if m.variables[symbol], err = d.Alloc(launch.DeviceMemory, int64(len(value))); err != nil {
			return nil, err
		}
		if err := d.Upload(m.variables[symbol], value); err != nil {
			return nil, err
		}
	}
	return m, nil
}

func (*module) Unload() error { return nil }

func (m *module) Kernel(symbol string) (launch.Handle, error) {
	for name, play := range m.device.kernels {
		if strings.Contains(symbol, name) {
			m.device.loaded = append(m.device.loaded, playedKernel{play, m})
			return launch.Handle(len(m.device.loaded)), nil
		}
	}
	return 0, fmt.Errorf("nothing plays %s", symbol)
}

// Variable makes up a variable full of zeros if the cubin has none of that name.
func (m *module) Variable(symbol string) (launch.Address, error) {
	const size = 64 << 10
	if address, exists := m.variables[symbol]; exists {
		return address, nil
	}
	address, err := m.device.Alloc(launch.DeviceMemory, size)
	if err != nil {
		return 0, err
	}
	m.variables[symbol] = address
	return address, m.device.Upload(address, make([]byte, size))
}

func (m *module) microseconds() float64 {
	if value := m.initial["fake_us"]; len(value) == dtype.F32.Size() {
		return dtype.F32.Value(value)
	}
	return DefaultMicroseconds
}

// readVariables returns the initial bytes of a cubin's __device__ and __constant__ variables.
func readVariables(cubinPath string) (map[string][]byte, error) {
	const versionOffset = 20 // CUDA 12 puts its own version where debug/elf insists on that of the format
	cubin, err := os.ReadFile(cubinPath)
	if err != nil || len(cubin) < versionOffset+4 {
		return nil, err
	}
	binary.LittleEndian.PutUint32(cubin[versionOffset:], uint32(elf.EV_CURRENT))
	file, err := elf.NewFile(bytes.NewReader(cubin))
	if err != nil {
		return nil, err
	}
	symbols, err := file.Symbols()
	if err != nil {
		return nil, err
	}
	variables := map[string][]byte{}
	for _, symbol := range symbols {
		if symbol.Size == 0 || int(symbol.Section) >= len(file.Sections) {
			continue
		}
		switch section := file.Sections[symbol.Section]; section.Name {
		case ".nv.global":
			variables[symbol.Name] = make([]byte, symbol.Size)
		case ".nv.global.init", ".nv.constant3":
			data, err := section.Data()
			if err != nil {
				return nil, err
			}
			variables[symbol.Name] = data[symbol.Value:][:symbol.Size]
		}
	}
	return variables, nil
}
