package capturefile

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"hash/maphash"
	"io"
	"runtime"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// maxCompressors bounds the memory in use: each has a chunk, its compressed form and some tables.
const maxCompressors = 16

// Writer streams a capture. Write each region's chunks as they were before the launch, then the same
// chunks as they were after it, and then call Finish.
type Writer struct {
	encoder *zstd.Encoder
	seed    maphash.Seed
	before  map[uint64]uint64 // the hash of each chunk, by its address
	changed map[uint64]bool
	slots   chan struct{}
	pending sync.WaitGroup

	mutex   sync.Mutex // guards the rest
	archive *zip.Writer
	err     error
}

// NewWriter starts a capture.
func NewWriter(out io.Writer) *Writer {
	compressors := min(runtime.GOMAXPROCS(0), maxCompressors)
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(compressors),
		zstd.WithWindowSize(ChunkBytes), zstd.WithSingleSegment(false), zstd.WithEncoderCRC(false))
	return &Writer{
		encoder: encoder, seed: maphash.MakeSeed(), before: map[uint64]uint64{}, changed: map[uint64]bool{},
		slots: make(chan struct{}, compressors), archive: zip.NewWriter(out), err: err,
	}
}

// Write adds memory that begins at the start of a chunk, and ends at the end of one. A chunk that the launch
// did not change is stored once. The error may be an earlier write's.
func (w *Writer) Write(moment Moment, address uint64, data []byte) error {
	for chunk := range slices.Chunk(data, ChunkBytes) {
		hash := maphash.Bytes(w.seed, chunk)
		switch {
		case moment == Before:
			w.before[address] = hash
			w.add(chunkMember(Before, address), slices.Clone(chunk))
		case hash != w.before[address]:
			w.changed[address] = true
			w.add(chunkMember(After, address), slices.Clone(chunk))
		}
		address += ChunkBytes
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.err
}

// add compresses and stores a member in the background.
func (w *Writer) add(name string, data []byte) {
	w.slots <- struct{}{}
	w.pending.Go(func() {
		defer func() { <-w.slots }()
		header := &zip.FileHeader{
			Name: name, Method: zstd.ZipMethodWinZip, ReaderVersion: 63, // the version of ZIP that has Zstandard
			CRC32: crc32.ChecksumIEEE(data), UncompressedSize64: uint64(len(data)),
		}
		stored := w.encoder.EncodeAll(data, make([]byte, 0, w.encoder.MaxEncodedSize(len(data))))
		if len(stored) >= len(data) {
			stored = data
			header.Method = zip.Store
		}
		header.CompressedSize64 = uint64(len(stored))
		header.SetMode(0o600)

		w.mutex.Lock()
		defer w.mutex.Unlock()
		if w.err != nil {
			return
		}
		member, err := w.archive.CreateRaw(header)
		if err == nil {
			_, err = member.Write(stored)
		}
		w.err = err
	})
}

// Wait returns when nothing more will be written. It is for a caller that gives up before Finish.
func (w *Writer) Wait() { w.pending.Wait() }

// Finish ends the file. It fills in the manifest's Format and Version, and each region's Changed.
func (w *Writer) Finish(m *Manifest, cubin []byte) error {
	w.add(codeMember, cubin)
	w.Wait()
	if w.err != nil {
		return w.err
	}
	m.Format = formatName
	m.Version = Version
	for i := range m.Regions {
		r := &m.Regions[i]
		r.Changed = nil
		for chunk := range r.chunks() {
			if w.changed[r.chunkAddress(chunk)] {
				r.Changed = append(r.Changed, chunk)
			}
		}
	}
	if err := m.validate(); err != nil {
		return fmt.Errorf("the launch cannot be saved, because %w", err)
	}
	// Deflate, so that any ZIP tool can show it.
	header := &zip.FileHeader{Name: manifestMember, Method: zip.Deflate}
	header.SetMode(0o600)
	member, err := w.archive.CreateHeader(header)
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(member)
	encoder.SetIndent("", " ")
	if err := encoder.Encode(m); err != nil {
		return err
	}
	return w.archive.Close()
}
