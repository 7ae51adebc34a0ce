package kernels

import (
	"cmp"
	"errors"
	"math/bits"
	"slices"

	"cudakit/internal/base/dtype"
	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
)

// The variants of transpose beside Tuned.
const (
	Naive  = "naive"
	Tiled  = "tiled"
	Padded = "padded"
)

// The tiles of csrc/kernels/transpose.cuh.
const (
	tileSide    = 32
	tileThreads = 256
	tileSquares = 16
	bandUnit    = 256 // rows
	skewRows    = 64
)

// matrices is Matrices in csrc/kernels/transpose.cuh.
type matrices struct {
	Depth, Rows, Cols    int64
	BandRows, BandBits   int64
	AheadRows, AheadCols int64
	SkewRows, SkewCols   int64
}

// Transpose swaps the rows and columns of a matrix, or of each in a stack.
func Transpose() *Spec {
	ofVectors := func(p Param) bool { return p.Name == "n" }
	return &Spec{
		Name: "transpose", Summary: "Swap the rows and columns of a matrix, or of each matrix in a cube", Example: "--rows 1024 --cols 512",
		Params: append(slices.DeleteFunc(inputParams("x"), ofVectors),
			Param{Name: "band", Kind: Count, Default: "64", Help: "consecutive blocks go down at least this many times 256 rows before they move across"}),
		Variants: []Variant{
			{Naive, "reads along rows, and so writes down columns"},
			{Tiled, "turns 32x32 tiles in shared memory, whose columns lie in one bank"},
			{Padded, "pads the tile's rows, which spreads a column over the banks"},
			{Tuned, "16 bytes an access on both sides; padded where rows are not aligned"},
		},
		plan: planTranspose,
	}
}

// inputParams are the parameters of a kernel that reads one array and cannot write over it.
func inputParams(input string) []Param {
	return slices.DeleteFunc(mapParams(input), func(p Param) bool { return p.Name == "in-place" })
}

func planTranspose(p *caseBuilder) error {
	in, err := p.inputs("x")
	if err != nil {
		return err
	}
	x := in[0]
	if len(x.Shape) < 2 {
		return errors.New("--x is no matrix; give a .npy file of two or three dimensions, or --rows and --cols with a raw file")
	}
	_, rows, cols := Shape(x.Shape).cube()
	out := workload.Buffer{Name: "out", Type: x.Type, Shape: slices.Clone(x.Shape), Role: workload.Output}
	slices.Reverse(out.Shape[max(0, len(out.Shape)-2):])

	side, threads, prefetchTiles := int64(tileSide), int64(tileThreads), int64(0)
	run, asked := int64(packBytes/x.Type.Size()), p.Variant
	if asked == Tuned && rows%run == 0 && cols%run == 0 {
		side, threads = tileSquares*run, tileThreads*max(1, run/4) // two threads share a 16-bit square
		prefetchTiles = transposePrefetchBytes(p.Properties, packsIn(x.Type, x.Shape)) / (side * tileSquares * packBytes)
	} else if asked == Tuned {
		p.Variant = Padded // the tuned kernel needs whole packs, so the padded one runs under its name
	}
	kernel, err := p.entry(x.Type, x.Shape)
	p.Variant = asked
	if err != nil {
		return err
	}
	m, grid := tiling(Shape(x.Shape), side, p.extent("band"), prefetchTiles)
	if asked == Tuned {
		m.SkewRows, m.SkewCols = max(side, skewRows), transposeSkew(p.Properties, x.Type, cols)
	}
	geometry := launch.Geometry{Grid: cmp.Or(p.grid, grid), Block: cmp.Or(p.block, launch.Line(threads))}
	if down := grid[0]; p.grid[0] > down && p.grid[0] == p.grid.Count() {
		geometry.Grid = launch.Dim{down, min(p.grid[0]/down, launch.MaxGridYZ), 1}
		p.Notes.Add(record.CodeLaunchChosen.Notef("a band is %d tiles high, so the grid is %v", down, geometry.Grid))
	}
	p.Buffers = []workload.Buffer{x, out}
	p.Bytes = workload.BytesMoved(p.Buffers)
	p.Checks = []workload.Check{{Buffer: out.Name, Equals: Transposed{x.Content, rows, cols}}}
	p.Steps = func(at workload.Addresses) []launch.Step {
		return []launch.Step{launch.Launch(kernel, geometry, at["x"], at["out"], m)}
	}
	return nil
}

// tiling lays tiles of that side over the matrices. It shares any rows that are left over among the
// bands, as a short last one would leave most of its blocks idle.
func tiling(shape Shape, side, band, prefetchTiles int64) (matrices, launch.Dim) {
	depth, rows, cols := shape.cube()
	down := launch.CeilDiv(rows, side*max(1, rows/bandUnit/band))
	bands := launch.CeilDiv(rows, side*down)
	m := matrices{
		Depth: depth, Rows: rows, Cols: cols,
		BandRows: down * side, BandBits: int64(bits.Len64(uint64(bands - 1))),
		AheadRows: prefetchTiles % down * side, AheadCols: prefetchTiles / down * side,
	}
	if prefetchTiles == 0 {
		m.AheadCols = cols // past the edge
	}
	return m, launch.Dim{ // blocks loop over whatever lies beyond the largest grid
		min(down, launch.MaxGridX), min(launch.CeilDiv(cols, side), launch.MaxGridYZ), min((depth-1)<<m.BandBits+bands, launch.MaxGridYZ),
	}
}

// Transposed is the reference for transpose: matrices of Rows by Cols, each read down its columns.
// As a Content it is asked for long stretches at a time, which it can gather in few reads.
type Transposed struct {
	Of         workload.Content
	Rows, Cols int64
}

// ReadAs implements workload.Content.
func (m Transposed) ReadAs(t dtype.Type, first int64, raw []byte) error {
	size := int64(t.Size())
	scratch := make([]byte, len(raw))
	for len(raw) > 0 {
		// The next piece is a rectangle of the source: whole columns, or else part of one.
		wanted, inMatrix := int64(len(raw))/size, first%(m.Rows*m.Cols)
		top, left := inMatrix%m.Rows, inMatrix/m.Rows
		height, width := min(m.Rows-top, wanted), int64(1)
		if height == m.Rows {
			width = min(m.Cols-left, wanted/m.Rows)
		}
		piece := scratch[:height*width*size]
		if err := m.readRectangle(t, first-inMatrix+top*m.Cols+left, width, piece); err != nil {
			return err
		}
		for row := range height {
			for col := range width {
				copy(raw[(col*height+row)*size:][:size], piece[(row*width+col)*size:])
			}
		}
		first, raw = first+height*width, raw[len(piece):]
	}
	return nil
}

func (m Transposed) readRectangle(t dtype.Type, corner, width int64, raw []byte) error {
	if width == m.Cols {
		return m.Of.ReadAs(t, corner, raw)
	}
	for row := range slices.Chunk(raw, int(width)*t.Size()) {
		if err := m.Of.ReadAs(t, corner, row); err != nil {
			return err
		}
		corner += m.Cols
	}
	return nil
}
