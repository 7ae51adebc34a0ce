package npy

import "unsafe"

const (
	maxGapBytes    = 4 << 10   // reading through this much costs about one more system call
	maxPieceBytes  = 16 << 10  // of one column, so that a tile holds many
	tileBytes      = 512 << 10 // reordered at a time, within the CPU's cache
	maxTileColumns = 4 << 10
	cacheLineBytes = 64
)

// slab is a part of an array that is contiguous in row-major order: some consecutive indices (its
// rows) along one axis, with all of every later axis (its columns). In a Fortran-order file that is
// a regular matrix, with row i of the jth stored column at element start + i*step + j*pitch.
type slab struct {
	rows, columns      int64
	start, step, pitch int64
	innerAxes          []int64 // the lengths of the later axes
}

// largestSlab returns the largest slab that begins at a row-major index and has at most limit elements.
func largestSlab(shape []int64, first, limit int64) slab {
	s := slab{columns: product(shape), step: 1}
	for axis, length := range shape {
		s.columns /= length
		index := first / s.columns
		first %= s.columns
		s.start += index * s.step
		if first == 0 && s.columns <= limit {
			s.rows = min(limit/s.columns, length-index)
			s.pitch = s.step * length
			s.innerAxes = shape[axis+1:]
			break
		}
		s.step *= length
	}
	return s
}

// outputColumn returns where the jth stored column falls within a row-major row.
func (s slab) outputColumn(j int64) int64 {
	if len(s.innerAxes) == 1 {
		return j
	}
	var place int64
	for _, length := range s.innerAxes {
		place, j = place*length+j%length, j/length
	}
	return place
}

// read fetches the slab tile by tile, and reorders it into dst.
func (s slab) read(dst []byte, size int64, readStored func(int64, []byte) error) error {
	tileRows := int64(1)
	if s.step*size <= maxGapBytes {
		tileRows = min(s.rows, maxPieceBytes/(s.step*size))
	}
	span := func(rows int64) int64 { return (rows-1)*s.step + 1 }
	// Columns that lie close together are read in one call. Others are padded, because a pitch
	// that is a power of two would put them all in the same cache set.
	singleRead := tileRows == s.rows && (s.pitch-span(tileRows))*size <= maxGapBytes
	t := tile{step: s.step, pitch: span(tileRows) + cacheLineBytes/size, rowLength: s.columns}
	if singleRead {
		t.pitch = s.pitch
	}
	tileColumns := min(s.columns, maxTileColumns, tileBytes/(t.pitch*size))
	t.data = make([]byte, tileColumns*t.pitch*size)
	for column := int64(0); column < s.columns; column += tileColumns {
		columns := min(tileColumns, s.columns-column)
		t.outputColumns = t.outputColumns[:0]
		for j := range columns {
			t.outputColumns = append(t.outputColumns, s.outputColumn(column+j))
		}
		for row := int64(0); row < s.rows; row += tileRows {
			t.rows = min(tileRows, s.rows-row)
			calls, length := columns, span(t.rows)
			if singleRead {
				calls, length = 1, length+(columns-1)*s.pitch
			}
			for j := range calls {
				if err := readStored(s.start+row*s.step+(column+j)*s.pitch, t.data[j*t.pitch*size:][:length*size]); err != nil {
					return err
				}
			}
			t.scatter(dst[row*s.columns*size:], size)
		}
	}
	return nil
}

// tile is part of a slab in memory, with row i of column j at element i*step + j*pitch of data.
type tile struct {
	data              []byte
	rows, step, pitch int64
	outputColumns     []int64 // where each column falls within a row of the output
	rowLength         int64
}

func (t *tile) scatter(dst []byte, size int64) {
	switch size {
	case 1:
		scatterAs[[1]byte](t, dst)
	case 2:
		scatterAs[[2]byte](t, dst)
	case 4:
		scatterAs[[4]byte](t, dst)
	default:
		scatterAs[[8]byte](t, dst)
	}
}

func scatterAs[Element any](t *tile, dst []byte) {
	from, to := elements[Element](t.data), elements[Element](dst)
	for i := range t.rows {
		row, at, pitch := to[i*t.rowLength:], i*t.step, t.pitch
		for _, place := range t.outputColumns {
			row[place] = from[at]
			at += pitch
		}
	}
}

func elements[Element any](raw []byte) []Element {
	var one Element
	return unsafe.Slice((*Element)(unsafe.Pointer(unsafe.SliceData(raw))), len(raw)/int(unsafe.Sizeof(one)))
}
