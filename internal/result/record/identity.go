package record

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// The values of Record.Backend.
const (
	BackendCUDA = "cuda"
	BackendCPU  = "cpu"
)

// Key identifies a case within a record. Saving and loading the result does not change it.
func (r Result) Key() string { return r.CaseKey() + " " + strconv.Itoa(r.Device) }

// CaseKey is Key without the device, for finding the same case on other GPUs.
func (r Result) CaseKey() string {
	parts := []string{r.Experiment, r.Kernel, r.Variant, r.Cache}
	for _, name := range r.Params.Names() {
		parts = append(parts, name, r.Params.Text(name))
	}
	if r.Case != "" {
		parts = append(parts, r.Case)
	}
	if r.Role == RoleOld { // which otherwise has its candidate's key
		parts = append(parts, string(r.Role))
	}
	for i, part := range parts {
		// The conversion replaces invalid UTF-8 just as saving does.
		parts[i] = strconv.Quote(string([]rune(part)))
	}
	return strings.Join(parts, " ")
}

// Label names the case for people, as in "scale tuned n=2^20 dtype=f32". It leaves out the device.
func (r Result) Label() string {
	words := []string{r.Kernel, r.Variant}
	if owner := cmp.Or(r.Case, r.Experiment); owner != "" {
		words = slices.Insert(words, 0, owner+":")
	}
	for _, name := range r.Params.Names() {
		// A switch is named only when it is on, as on the command line.
		if on, isSwitch := r.Params[name].(bool); !isSwitch {
			words = append(words, name+"="+r.Params.Short(name))
		} else if on {
			words = append(words, name)
		}
	}
	if r.Cache != "cold" {
		words = append(words, r.Cache)
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

// Wrong reports whether the case gave a wrong result that was not an experiment's deliberate example.
func (r Result) Wrong() bool { return r.Verified == VerifiedFailed && r.Status != ExpectedIncomplete }

// timedFigures are those that follow from timing the case.
func (r *Result) timedFigures() []**float64 {
	return []**float64{&r.TimeUS, &r.GBPerS, &r.PercentOfPeak, &r.GFLOPPerS, &r.PercentOfComputePeak, &r.EnergyJ, &r.HostUS}
}

// DropTimes removes all that follows from timing the case, as a result that is not ok has no time.
func (r *Result) DropTimes() {
	for _, figure := range r.timedFigures() {
		*figure = nil
	}
	r.IntervalUS, r.RoundsUS, r.Speedup, r.Launches = nil, nil, nil, nil
	r.Findings, r.Explanation, r.Tried, r.Bound = nil, nil, nil, ""
}

// DeviceAt returns the device with that ordinal, else the record's only device, else one with nothing
// but the ordinal.
func (r *Record) DeviceAt(index int) Device {
	for _, device := range r.Devices {
		if device.Index == index {
			return device
		}
	}
	if len(r.Devices) == 1 {
		return r.Devices[0]
	}
	return Device{Index: index}
}

// Names returns the parameters in the order in which people read them: shape, type, then the rest.
func (p Params) Names() []string {
	leading := []string{"n", "rows", "cols", "depth", "dtype"}
	rank := func(name string) uint { return uint(slices.Index(leading, name)) } // -1 wraps to last
	return slices.SortedFunc(maps.Keys(p), func(a, b string) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b))
	})
}

// Text returns a parameter's exact value, spelt the same whatever its Go type: "" when it is absent,
// and "null" when it is not finite.
func (p Params) Text(name string) string {
	value, present := p[name]
	if !present {
		return ""
	}
	switch v := value.(type) {
	case string:
		return v
	case json.Number:
		if !strings.ContainsAny(v.String(), ".eE") {
			return v.String()
		}
		if number, err := v.Float64(); err == nil {
			value = number // another program may have spelt 2 as 2.0
		}
	}
	text, err := json.Marshal(value)
	if err != nil {
		return "null"
	}
	return string(text)
}

// Short is Text with large powers of two written as 2^k.
func (p Params) Short(name string) string {
	text := p.Text(name)
	if _, isText := p[name].(string); isText {
		return text
	}
	if n, err := strconv.ParseUint(text, 10, 64); err == nil && n >= 1024 && bits.OnesCount64(n) == 1 {
		return fmt.Sprintf("2^%d", bits.TrailingZeros64(n))
	}
	return text
}

// Number returns a parameter's value, or nil unless it is a finite number.
func (p Params) Number(name string) *float64 {
	number, err := strconv.ParseFloat(p.Text(name), 64)
	if err != nil {
		return nil
	}
	return Finite(number)
}
