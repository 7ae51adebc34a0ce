package report

import (
	"fmt"

	"cudakit/internal/result/record"
)

// speed is how fast one device did one thing; more is better.
type speed struct {
	runner *runner
	device int
	what   string
	value  float64
}

func bandwidthsOf(runners []*runner) []speed {
	var speeds []speed
	for _, r := range runners {
		for _, c := range r.Checks {
			if value := lookUp(c.Metrics, "gb_per_s"); c.Name == "bandwidth" && c.Device != nil && value != nil {
				speeds = append(speeds, speed{r, *c.Device, c.Name, *value})
			}
		}
	}
	return speeds
}

// card identifies a device across records.
type card struct{ host, model, id string }

func cardOf(r *record.Record, index int) card {
	device := r.DeviceAt(index)
	if device.UUID == nil {
		return card{r.Host, device.Name, verbatim(index)}
	}
	return card{r.Host, device.Name, *device.UUID}
}

func medianOf[T any](items []T, value func(T) float64) float64 {
	if len(items) == 1 {
		return value(items[0])
	}
	median, _ := record.Median(mapped(items, value))
	return median
}

// flagSlow marks the devices that trail the median of their model by more than runs of one device vary.
// A device counts once, however many records it has, and is no peer of itself. It reports whether
// any device had a peer.
func flagSlow(speeds []speed) (judged bool) {
	const slowBelow = 0.95
	model := func(s speed) string { return s.runner.DeviceAt(s.device).Name }
	for _, peers := range grouped(speeds, model) {
		cards := grouped(peers, func(s speed) card { return cardOf(s.runner.Record, s.device) })
		judged = judged || len(cards) > 1
		median := medianOf(cards, func(own []speed) float64 { return medianOf(own, func(s speed) float64 { return s.value }) })
		for _, s := range peers {
			if len(cards) < 2 || median <= 0 || s.value >= slowBelow*median {
				continue
			}
			device := deviceName(s.runner.Record, s.device)
			s.runner.slow = append(s.runner.slow, device)
			s.runner.addProblem(cell{text: "slow", tone: bad}, fmt.Sprintf("%s has %s of the median speed of %d x %s in %s",
				device, percent(100*s.value/median), len(cards), model(s), s.what))
		}
	}
	return judged
}
