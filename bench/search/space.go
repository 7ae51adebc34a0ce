package main

import (
	"cmp"
	"encoding/binary"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"cudakit/internal/command/tune/search"
)

// recordedSpace is a search space in which every valid setting was measured.
type recordedSpace struct {
	sizes   []int
	values  [][]string
	times   map[string]float64 // by key; NaN for a setting that failed
	optimum float64
	slowest float64
}

// readSpace reads a CSV file with a header, a column for each parameter and the time last.
// An empty time is a setting that failed, and a setting with no row is not valid.
func readSpace(file io.Reader) (*recordedSpace, error) {
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil {
		return nil, fmt.Errorf("%w; give a CSV file with the same columns in each row", err)
	}
	if len(rows) < 2 || len(rows[0]) < 2 {
		return nil, errors.New("there are no settings; give a header, then rows of parameters with the time last")
	}
	params, rows := len(rows[0])-1, rows[1:]
	space := &recordedSpace{times: map[string]float64{}, optimum: math.Inf(1)}
	values := make([][]string, params)
	space.values = values
	for i := range values {
		values[i] = distinctValues(rows, i)
		space.sizes = append(space.sizes, len(values[i]))
	}
	point := make([]int, params)
	for n, row := range rows {
		for i := range point {
			point[i], _ = slices.BinarySearchFunc(values[i], strings.TrimSpace(row[i]), compareValues)
		}
		time := math.NaN()
		if text := strings.TrimSpace(row[params]); text != "" {
			time, err = strconv.ParseFloat(text, 64)
			if err != nil || time <= 0 || math.IsNaN(time) || math.IsInf(time, 0) {
				return nil, fmt.Errorf("row %d has the time %.20q; give a positive number, or nothing for a failure", n+2, text)
			}
			space.optimum, space.slowest = min(space.optimum, time), max(space.slowest, time)
		}
		if space.has(point) {
			return nil, fmt.Errorf("row %d repeats a setting; give each once", n+2)
		}
		space.times[key(point)] = time
	}
	if math.IsInf(space.optimum, 1) {
		return nil, errors.New("every setting failed; give at least one time")
	}
	return space, nil
}

// distinctValues returns a column's values in ascending order, as a user would list them.
func distinctValues(rows [][]string, column int) []string {
	values := make([]string, len(rows))
	for i, row := range rows {
		values[i] = strings.TrimSpace(row[column])
	}
	slices.Sort(values)
	return slices.SortedFunc(slices.Values(slices.Compact(values)), compareValues)
}

// compareValues orders numbers by value and words by spelling.
func compareValues(a, b string) int {
	x, _ := strconv.ParseFloat(a, 64)
	y, _ := strconv.ParseFloat(b, 64)
	return cmp.Or(cmp.Compare(x, y), cmp.Compare(a, b))
}

func key(point []int) string {
	packed := make([]byte, 0, 32)
	for _, index := range point {
		packed = binary.AppendUvarint(packed, uint64(index))
	}
	return string(packed)
}

func (r *recordedSpace) has(point []int) bool {
	_, found := r.times[key(point)]
	return found
}

// replay returns the times of a search's first evaluations, or of all if the space has fewer.
// As in tune, two batches are in flight, so each is chosen without the results of the one before.
func (r *recordedSpace) replay(seed uint64, evaluations int) []float64 {
	searcher := search.New(search.Space{Sizes: r.sizes, Valid: r.has, Values: r.values}, seed)
	var times []float64
	for running := searcher.Next(search.Batch); len(running) > 0; {
		compiling := searcher.Next(min(search.Batch, evaluations-len(times)-len(running)))
		for _, point := range running {
			times = append(times, r.times[key(point)])
			searcher.Tell(point, r.times[key(point)])
		}
		running = compiling
	}
	return times
}
