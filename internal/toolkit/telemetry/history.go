package telemetry

import (
	"slices"
	"sort"
	"sync"
	"time"

	"cudakit/internal/result/record"
)

// maxReadings bounds a history to about a megabyte.
const maxReadings = 8192

// reading is the worst of what was seen from one time to another.
type reading struct {
	began, ended time.Time
	conditions   record.Conditions
}

// history holds readings in order of time. When it is full its older half is merged in pairs, so
// that the distant past loses resolution but never an extreme.
type history struct {
	mutex    sync.Mutex
	readings []reading
}

func (h *history) add(r reading) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if len(h.readings) == maxReadings {
		for i := range maxReadings / 4 {
			a, b := h.readings[2*i], h.readings[2*i+1]
			h.readings[i] = reading{a.began, b.ended, worst(a.conditions, b.conditions)}
		}
		h.readings = slices.Delete(h.readings, maxReadings/4, maxReadings/2)
	}
	h.readings = append(h.readings, r)
}

func (h *history) between(from, to time.Time) record.Conditions {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	n := len(h.readings)
	first := sort.Search(n, func(i int) bool { return !h.readings[i].ended.Before(from) })
	end := sort.Search(n, func(i int) bool { return h.readings[i].began.After(to) })
	if first >= end {
		first = max(end-1, 0)
		end = min(first+1, n)
	}
	var result record.Conditions
	for _, r := range h.readings[first:end] {
		result = worst(result, r.conditions)
	}
	return result
}

// worst shares no memory with b, so that a caller cannot change the history.
func worst(a, b record.Conditions) record.Conditions {
	const highest, lowest = 1, -1
	return record.Conditions{
		TemperatureC:    extreme(a.TemperatureC, b.TemperatureC, highest),
		PowerW:          extreme(a.PowerW, b.PowerW, highest),
		SMClockMHz:      extreme(a.SMClockMHz, b.SMClockMHz, lowest),
		MemoryClockMHz:  extreme(a.MemoryClockMHz, b.MemoryClockMHz, lowest),
		ThrottleReasons: union(a.ThrottleReasons, b.ThrottleReasons),
	}
}

func extreme(a, b *float64, direction float64) *float64 {
	if b == nil || (a != nil && (*a-*b)*direction >= 0) {
		return a
	}
	return new(*b)
}

// union is nil, for unknown, only if both are.
func union(a, b []string) []string {
	if b == nil {
		return a
	}
	all := append([]string{}, a...)
	for _, reason := range b {
		if !slices.Contains(all, reason) {
			all = append(all, reason)
		}
	}
	return all
}
