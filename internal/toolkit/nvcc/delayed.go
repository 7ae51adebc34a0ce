package nvcc

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"cudakit/internal/toolkit/delay"
)

// Delayed is a second build of a Module, in which warps sleep and shared memory is filled as package
// delay describes. It is made from the first build's PTX, so only ptxas runs again.
type Delayed struct {
	Path     string   // in the cache: a cubin or a library, as the first build is
	Controls []string // the variables that each hold a delay.Control
	Places   []delay.Place
}

// Delayed makes the delayed build, or finds it in the cache. It is nil if there is no device code.
func (m *Module) Delayed(ctx context.Context) (*Delayed, error) {
	if m.built == nil || len(m.built.Sources) == 0 {
		return nil, nil
	}
	sources := slices.Clone(m.built.Sources)
	sources[0].PTX = cmp.Or(sources[0].PTX, m.built.ptx)
	ptx, places := delay.Rewrite(sources, func(path string) bool { return slices.Contains(m.Files, filepath.Clean(path)) })

	b := delayedBuilder{job: m.job, plain: m.built, options: m.built.Recipe.Options}
	built, err := b.loadOrBuild(ctx, ptx)
	if err != nil {
		return nil, err
	}
	if b.Product != productLibrary {
		return &Delayed{built.cubinPath, []string{delay.ControlSymbol}, places}, nil
	}
	delayed := &Delayed{Path: built.libraryPath, Places: places}
	for i := range ptx {
		if i == 0 || !b.options.Relocatable {
			delayed.Controls = append(delayed.Controls, controlName(i))
		}
	}
	return delayed, nil
}

// deviceSources describes the CUDA units, in the order in which they are linked. The first unit's PTX is
// left out, since the cache has it already.
func (b *builder) deviceSources() (sources []delay.Source) {
	for _, u := range b.units {
		if u.language != languageCUDA {
			continue
		}
		source := delay.Source{Registers: map[string]int{}, Relocatable: b.Options.Relocatable}
		if u != b.units[0] {
			source.PTX = b.kept(u.folder, ".ptx")
		}
		for symbol, kernel := range parseResourceUsage(u.log) {
			source.Registers[symbol] = kernel.Registers
		}
		sources = append(sources, source)
	}
	return sources
}

type delayedBuilder struct {
	*job
	workspace
	plain   *result
	options options // as the plain build's retries left them
}

// loadOrBuild confirms nothing: the plain build has been confirmed, and the key has all that this one takes from it.
func (b *delayedBuilder) loadOrBuild(ctx context.Context, ptx []string) (*result, error) {
	store, err := openCache()
	if err != nil {
		return nil, err
	}
	key := hashTexts(ptx, b.plain.cubinPath, b.plain.libraryPath, b.plain.Recipe.Digests)
	if found := store.load(key); found != nil {
		return found, nil
	}
	built, err := b.build(ctx, ptx)
	if err != nil {
		return nil, err
	}
	return built, store.save(key, built)
}

func (b *delayedBuilder) build(ctx context.Context, ptx []string) (built *result, err error) {
	if b.workspace, err = newWorkspace(); err != nil {
		return nil, err
	}
	defer b.remove()
	images, err := b.assemble(ctx, ptx)
	if err != nil {
		return nil, err
	}
	if b.Product != productLibrary {
		return &result{cubin: images[0]}, nil
	}
	library, err := os.ReadFile(b.plain.libraryPath)
	if err != nil {
		return nil, err
	}
	library, err = replaceFatbins(library, images)
	return &result{library: library}, err
}

// assemble returns a cubin, or a library's fatbins: one for each module, unless they are linked.
func (b *delayedBuilder) assemble(ctx context.Context, ptx []string) ([][]byte, error) {
	format := "cubin"
	if b.Product == productLibrary {
		format = "fatbin"
	}
	unlinkedFormat := format
	if b.options.Relocatable {
		unlinkedFormat = "cubin"
	}
	images, paths := make([][]byte, len(ptx)), make([]string, len(ptx))
	var all errgroup.Group
	all.SetLimit(parallelCompiles)
	for i, text := range ptx {
		stem := b.path(fmt.Sprint("delayed", i))
		paths[i] = stem + "." + unlinkedFormat
		all.Go(func() (err error) {
			if err := os.WriteFile(stem+".ptx", []byte(text), 0o600); err != nil {
				return workspaceError(err)
			}
			images[i], err = b.make(ctx, paths[i], "-"+unlinkedFormat, stem+".ptx")
			return err
		})
	}
	if err := all.Wait(); err != nil || !b.options.Relocatable {
		return images, err
	}
	for _, library := range b.options.Link {
		if filepath.Ext(library) == ".a" || filepath.Ext(library) == ".o" { // it may hold device functions
			paths = append(paths, library)
		}
	}
	linked, err := b.make(ctx, b.path("linked."+format), slices.Concat([]string{"-dlink", "-" + format}, paths, keepAllKernels)...)
	return [][]byte{linked}, err
}

// make has nvcc write a file, and returns its contents.
func (b *delayedBuilder) make(ctx context.Context, path string, args ...string) ([]byte, error) {
	args = slices.Concat(args, []string{"-o", path, b.options.gencode(), "-w"}, b.options.nvccFlags(languageCUDA))
	output, err := b.run(ctx, b.NVCC, args, b.Env...)
	if err != nil {
		return nil, err
	}
	if output.Failed {
		firstLine, _, _ := strings.Cut(output.Log(), "\n")
		return nil, errors.New(strings.ReplaceAll(firstLine, b.path()+"/", ""))
	}
	return os.ReadFile(path)
}

// fatbinHeader starts each fatbin in a library.
type fatbinHeader struct {
	Magic                uint32
	Version, HeaderBytes uint16
	Bytes                uint64 // after the header
}

const fatbinMagic = 0xba55ed50

// forward is declared in cxx/delayed.h too.
type forward struct {
	Magic        [8]byte
	Offset, Size uint64
	Control      [48]byte
}

func controlName(module int) string { return fmt.Sprint(delay.ControlSymbol, " ", module) }

// replaceFatbins appends fatbins to a library, and makes its first ones forward to them. So the host
// code, which may have taken seconds to compile, is neither compiled nor linked again.
func replaceFatbins(library []byte, fatbins [][]byte) ([]byte, error) {
	file, err := elf.NewFile(bytes.NewReader(library))
	if err != nil {
		return nil, err
	}
	section := file.Section(".nv_fatbin")
	if section == nil {
		return nil, errors.New("the library has no section of device code")
	}
	at := section.Offset
	for i, fatbin := range fatbins {
		var old fatbinHeader
		if _, err := binary.Decode(library[min(at, uint64(len(library))):], binary.LittleEndian, &old); err != nil || old.Magic != fatbinMagic {
			return nil, errors.New("the library's device code has an unknown layout")
		}
		next := forward{Offset: uint64(len(library)), Size: uint64(len(fatbin))}
		copy(next.Magic[:], "cudakit")
		copy(next.Control[:], controlName(i))
		if _, err := binary.Encode(library[at:], binary.LittleEndian, next); err != nil {
			return nil, err
		}
		library = append(library, fatbin...)
		at += uint64(old.HeaderBytes) + old.Bytes
	}
	return library, nil
}
