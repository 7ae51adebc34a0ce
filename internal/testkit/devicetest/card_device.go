package devicetest

import (
	"cmp"
	"encoding/binary"
	"slices"

	"cudakit/internal/base/dtype"
	"cudakit/internal/launch"
)

// cardBackend makes the pretend GPU one of Cards. The CPU still computes every result, but the limits
// of a launch are the card's, and times follow from its figures.
type cardBackend struct {
	launch.Backend
	card   Card
	faults Faults
}

func (b cardBackend) Build() (launch.Version, []string) {
	runtime, _ := b.Backend.Build()
	return runtime, []string{b.card.Properties.Architecture()}
}

func (b cardBackend) Devices() ([]launch.Properties, error) {
	p := b.card.Properties
	p.L2Bytes = cmp.Or(int64(b.faults.L2Bytes), p.L2Bytes)
	return []launch.Properties{p}, nil
}

func (b cardBackend) Open(p launch.Properties) (launch.Device, error) {
	device, err := b.Backend.Open(p)
	return &cardDevice{device, b.card, float64(cmp.Or(b.faults.Speed, 85)) / 100, map[launch.Address]int64{}}, err
}

type cardDevice struct {
	launch.Device
	card  Card
	speed float64
	sizes map[launch.Address]int64
}

// Two kernels need what only a GPU has, and Go plays that part.
var (
	tensorKey   = launch.Key{Kernel: "ceilings", Variant: "tensor"}
	rollCallKey = launch.Key{Kernel: "smoke", Variant: "roll-call"}
)

// The work of csrc/experiments/ceilings.cuh.
const (
	stepsPerRound             = 32
	tileM, tileN, tileK, warp = 16, 8, 16, 32
	f32FlopsPerRound          = stepsPerRound * 2 * 8
	tensorFlopsPerRound       = stepsPerRound * 2 * tileM * tileN * tileK / warp
)

func (d *cardDevice) Table() launch.Table {
	table := slices.Clone(d.Device.Table())
	for i, k := range table {
		if k.Key == tensorKey {
			table[i] = &launch.Kernel{Key: k.Key, Instantiation: k.Instantiation}
		}
	}
	return table
}

func (d *cardDevice) FreeBytes() (int64, error) {
	free := d.card.Properties.MemoryBytes
	for _, bytes := range d.sizes {
		free -= bytes
	}
	return free, nil
}

func (d *cardDevice) Alloc(memory launch.Memory, bytes int64) (launch.Address, error) {
	address, err := d.Device.Alloc(memory, bytes)
	d.sizes[address] = bytes
	return address, err
}

func (d *cardDevice) Free(memory launch.Memory, address launch.Address) error {
	delete(d.sizes, address)
	return d.Device.Free(memory, address)
}

func addressIn(arg []byte) launch.Address { return launch.Address(binary.LittleEndian.Uint64(arg)) }

func roundsOf(step launch.Step) float64 {
	return float64(binary.LittleEndian.Uint32(step.Args[len(step.Args)-1]))
}

func (d *cardDevice) Run(steps ...launch.Step) error {
	for _, step := range steps {
		var err error
		switch {
		case step.Kernel == nil:
			err = d.Device.Run(step)
		case step.Geometry.SharedBytes > d.card.Properties.MaxSharedBytesPerBlock:
			err = injected(launch.CodeInvalidValue, launch.AtLaunch)
		case step.Kernel.Key == tensorKey:
			err = d.multiplyTiles(step)
		case step.Kernel.Key == rollCallKey:
			err = cmp.Or(d.Device.Run(step), d.nameSMs(step))
		default:
			err = d.Device.Run(step)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// nameSMs deals the blocks out among the SMs.
func (d *cardDevice) nameSMs(step launch.Step) error {
	var sms []byte
	for block := range step.Geometry.Grid.Count() {
		sms = binary.LittleEndian.AppendUint32(sms, uint32(block%d.card.Properties.SMs))
	}
	return d.Upload(addressIn(step.Args[0]), sms)
}

func (d *cardDevice) multiplyTiles(step launch.Step) error {
	factors := make([]float64, (tileM+tileN)*tileK)
	raw := make([]byte, len(factors)*dtype.F16.Size())
	if err := d.Download(raw, addressIn(step.Args[0])); err != nil {
		return err
	}
	dtype.F16.Decode(factors, raw)
	sums := make([]float64, tileM*tileN)
	for i := range sums {
		sums[i] = 0 + 1 + 2 + 3 // what its four accumulators start from
		for k := range tileK {
			sums[i] += factors[i/tileN*tileK+k] * factors[(tileM+i%tileN)*tileK+k] * roundsOf(step) * stepsPerRound
		}
	}
	tile := make([]byte, len(sums)*dtype.F32.Size())
	dtype.F32.Encode(tile, sums)
	return d.Upload(addressIn(step.Args[1]), slices.Repeat(tile, int(step.Geometry.Threads()/warp)))
}

// microseconds takes any kernel but those of arithmetic to move each of its buffers once.
func (d *cardDevice) microseconds(step launch.Step) float64 {
	const linkGBPerS = 12
	switch {
	case step.Kernel == nil:
		return float64(step.Bytes) / linkGBPerS / 1e3
	case step.Kernel.Key == tensorKey:
		return float64(step.Geometry.Threads()) * roundsOf(step) * tensorFlopsPerRound / d.card.TensorTFLOPs / d.speed / 1e6
	case step.Kernel.Key == launch.Key{Kernel: "ceilings", Variant: "f32"}:
		return float64(step.Geometry.Threads()) * roundsOf(step) * f32FlopsPerRound / d.card.F32TFLOPs / d.speed / 1e6
	}
	bytes := int64(1)
	for _, arg := range step.Args {
		for base, size := range d.sizes {
			if len(arg) == 8 && addressIn(arg) >= base && addressIn(arg) < base.Offset(size) {
				bytes += size
			}
		}
	}
	return float64(bytes) / d.card.Properties.PeakGBPerS / d.speed / 1e3
}

func (d *cardDevice) NewSampler(setup, timed []launch.Step, _ launch.Timer) (launch.Sampler, error) {
	sampler := &cardSampler{run: func() error { return d.Run(slices.Concat(setup, timed)...) }}
	for _, step := range timed {
		sampler.timing.Microseconds += d.microseconds(step)
	}
	return sampler, nil
}

// cardSampler runs its steps only the first time, as the rest would give the same.
type cardSampler struct {
	run    func() error
	timing launch.Timing
}

func (s *cardSampler) Sample() (timing launch.Timing, err error) {
	if s.run != nil {
		err, s.run = s.run(), nil
	}
	return s.timing, err
}

func (*cardSampler) Close() {}
