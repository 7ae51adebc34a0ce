package bind

import (
	"cmp"
	"fmt"

	"cudakit/internal/base/expr"
	"cudakit/internal/frontend/sweep"
	"cudakit/internal/launch"
)

const defaultBlockThreads = 256

// launchChoice is a --block, a --grid and a --shared, each empty if not given.
type launchChoice struct{ block, grid, shared string }

// launchesOf has the axes of a launchChoice.
func (s *Sweep) launchesOf(id identity) sweep.Space {
	return sweep.Space{{Values: s.blocks.of(id)}, {Values: s.grids.of(id)}, {Values: s.shareds.of(id)}}
}

// launchChoices has one empty choice for a function, which launches its own kernels.
func (s *Sweep) launchChoices(c *candidate) (all []launchChoice) {
	if c.isFunction() {
		return []launchChoice{{}}
	}
	for point := range s.launchesOf(c.identity).Points() {
		all = append(all, launchChoice{block: point[0], grid: point[1], shared: point[2]})
	}
	return all
}

func (b *binding) bindGeometry() (err error) {
	if b.isFunction() {
		return nil
	}
	g := &b.geometry
	if g.Block, err = b.dims("block", b.choice.block, launch.CheckBlock, b.guessBlock); err != nil {
		return err
	}
	if g.Grid, err = b.dims("grid", b.choice.grid, b.checkGrid, b.guessGrid); err != nil {
		return err
	}
	if b.choice.shared == "" {
		if b.Recording != nil {
			g.SharedBytes = b.Recording.SharedBytes
		} else if b.Kernel.UsesDynamicShared {
			return b.cannotGuess("the size of the extern __shared__ array", "--shared BYTES, such as --shared 'block*4'")
		}
		return nil
	}
	g.SharedBytes, err = b.amount("shared", b.choice.shared)
	b.params["shared"], b.vars["shared"] = g.SharedBytes, cmp.Or(b.vars["shared"], g.SharedBytes)
	return err
}

func (b *binding) checkGrid(grid launch.Dim) error {
	for axis, blocks := range b.Kernel.Cluster {
		if blocks > 0 && grid[axis]%blocks != 0 {
			return fmt.Errorf("a grid of %v is no whole number of the kernel's clusters of %v; round it up", grid, launch.Dim(b.Kernel.Cluster))
		}
	}
	return launch.CheckGrid(grid)
}

// dims evaluates a block or a grid, and makes it a variable of the expressions that follow.
func (b *binding) dims(name, text string, check func(launch.Dim) error, guess func() (launch.Dim, error)) (d launch.Dim, err error) {
	if text == "" {
		if d, err = guess(); err != nil {
			return d, err
		}
	} else {
		d, err = expr.EvalDims(text, b.vars)
		b.params[name] = d.String()
		if err != nil {
			b.params[name] = text
		}
	}
	if err == nil {
		err = check(d)
	}
	if err != nil {
		return d, launch.Impossible("--%s: %w", name, err)
	}
	for suffix, value := range map[string]int64{"": d.Count(), ".x": d[0], ".y": d[1], ".z": d[2]} {
		if _, taken := b.vars[name+suffix]; !taken {
			b.vars[name+suffix] = value
		}
	}
	return d, nil
}

func (b *binding) guessBlock() (launch.Dim, error) {
	if b.Recording != nil {
		return b.Recording.Block, nil
	}
	threads := int64(defaultBlockThreads)
	if bound := int64(b.Kernel.MaxThreads); bound > 0 {
		threads = min(threads, bound)
	}
	b.guess("block %d", threads)
	return launch.Line(threads), nil
}

func (b *binding) guessGrid() (launch.Dim, error) {
	switch block := b.geometry.Block; {
	case b.Recording != nil:
		return b.recordedGrid()
	case block.Count() != block[0]:
		return launch.Dim{}, b.cannotGuess("the grid for a block of "+block.String(), "--grid, such as --grid 'cdiv(w, block.x) x cdiv(h, block.y)'")
	case b.size == 0:
		return launch.Dim{}, b.cannotGuess("the grid", "--n COUNT for a thread per element, or --grid")
	default:
		b.guess("grid covers n")
		cluster := max(1, b.Kernel.Cluster[0])
		return launch.Line(launch.CeilDiv(b.size, block[0]*cluster) * cluster), nil
	}
}
