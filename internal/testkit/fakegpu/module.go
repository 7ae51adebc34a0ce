package fakegpu

import (
	"fmt"
	"os"
	"strings"

	"cudakit/internal/base/dtype"
	"cudakit/internal/launch"
	"cudakit/internal/toolkit/nvcc"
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
	cubin, err := os.ReadFile(cubinPath)
	if err != nil || len(cubin) == 0 {
		return nil, err
	}
	values, err := nvcc.InitialValues(cubin)
	variables := map[string][]byte{}
	for symbol, value := range values {
		variables[symbol] = make([]byte, value.Size)
		copy(variables[symbol], value.Bytes)
	}
	return variables, err
}
