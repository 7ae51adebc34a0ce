package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"cudakit/internal/base/dtype"
	"cudakit/internal/base/quantity"
	"cudakit/internal/result/report"
)

// goal is a speed to reach, as a multiple of the fastest of some contestants'.
type goal struct {
	speed   float64
	against []string
}

func (c *contest) goals(device string) []goal {
	libraries := []string{cuRAND, cuBLAS, cub, pyTorch}
	switch {
	case c.Odd:
		return []goal{{1 / 1.02, []string{roundSize}}}
	case c.Op == "tensor":
		return []goal{{1, []string{cuBLAS}}}
	case c.Op == "transpose":
		return []goal{{0.98, []string{copying}}}
	case c.Count <= 1<<22 && c.Op == "scale":
		return []goal{{1 / 1.03, libraries}, {1, []string{copying}}}
	case c.Count < fullSize && c.Op == "scale":
		return []goal{{1 / 1.03, append(libraries, copying)}}
	case c.Count < fullSize:
		return []goal{{1 / 1.03, libraries}}
	case !c.isFill() && !c.InPlace && c.dtype == dtype.F32:
		return []goal{{1, libraries}, {0.98, []string{copying}}}
	case !c.isFill():
		return []goal{{1, libraries}}
	case c.Op == "normal" && c.dtype == dtype.F32 && strings.Contains(device, "H200"): // slower memory cannot take twice cuRAND's rate
		return []goal{{0.97, []string{writeOnly}}, {2, []string{cuRAND}}}
	case c.dtype == dtype.F32:
		return []goal{{0.97, []string{writeOnly}}}
	case c.dtype == dtype.F64:
		return []goal{{1.3, []string{pyTorch}}}
	case c.TimesUS[issueLimit] > 0:
		return []goal{{0.97, []string{issueLimit}}, {1, libraries}}
	}
	return []goal{{1, libraries}}
}

// speedOver returns cudakit's speed as a multiple of a contestant's, if both were timed.
func (c *contest) speedOver(name string) (speed float64, timed bool) {
	theirs, ourTime := c.TimesUS[name], c.TimesUS[ours]
	if name == copying && c.Op == "add" {
		theirs *= 1.5 // add moves three arrays where a copy moves two
	}
	return theirs / ourTime, theirs > 0 && ourTime > 0
}

// judge calls a goal met only if every contestant that it names and that can do the work was timed.
func (c *contest) judge(g goal, absent []string) (text string, missed bool) {
	least, rival := math.Inf(1), ""
	for _, name := range g.against {
		if speed, timed := c.speedOver(name); timed && speed < least {
			least, rival = speed, name
		}
	}
	lacking := slices.DeleteFunc(slices.Clone(g.against), func(name string) bool { return !slices.Contains(absent, name) })
	switch {
	case rival == "":
		return "NOT JUDGED", true
	case least < g.speed:
		return fmt.Sprintf("MISSED %.4f of %s, goal %.2f", least, rival, g.speed), true
	case len(lacking) > 0:
		return fmt.Sprintf("NOT JUDGED: %.2f without %s", least, strings.Join(lacking, ", ")), true
	}
	return fmt.Sprintf("met %.2f", g.speed), false
}

func (c *contest) title() string {
	size := quantity.FormatCount(c.Count)
	if c.Odd {
		size = "16383x16385"
	}
	if c.Op == "tensor" {
		size = fmt.Sprintf("%d^3 multiply-adds", productSide)
	}
	if c.InPlace {
		size += " in place"
	}
	return c.DType + " " + size
}

// sheets returns a table for each operation, and how many goals were not met.
func sheets(all []*contest, device string, absent []string) (tables []report.Sheet, missed int) {
	var columns []string
	for i, c := range all {
		if i == 0 || c.Op != all[i-1].Op {
			columns = []string{copying, cub, cuBLAS, pyTorch}
			if c.isFill() {
				columns = []string{writeOnly, cuRAND, pyTorch}
			}
			columns = append(columns, roundSize)
			if c.Op == "normal" {
				columns = append(columns, issueLimit)
			}
			header := append(append([]string{"work", "cudakit µs"}, columns...), "goal")
			tables = append(tables, report.Sheet{
				Title: c.Op + ": cudakit's speed as a multiple of each peer's, " + device, Header: header, RightAlign: []int{1, 2, 3, 4, 5, 6}[:len(columns)+1],
			})
		}
		row := []string{c.title(), "failed"}
		if microseconds, timed := c.TimesUS[ours]; timed {
			row[1] = fmt.Sprintf("%.2f", microseconds)
		}
		for _, name := range columns {
			cell := ""
			if speed, timed := c.speedOver(name); timed {
				cell = fmt.Sprintf("%.3f", speed)
			}
			row = append(row, cell)
		}
		var verdicts []string
		for _, g := range c.goals(device) {
			text, isMissed := c.judge(g, absent)
			verdicts = append(verdicts, text)
			if isMissed {
				missed++
			}
		}
		table := &tables[len(tables)-1]
		table.Rows = append(table.Rows, append(row, strings.Join(verdicts, "; ")))
	}
	return tables, missed
}
