package nvcc

import (
	"context"
	"errors"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
)

// This file decides whether a cached build is what a new one would give. No list of files and variables
// can settle that: a header that is created anywhere on the search path may change the code. So it asks
// the tools. nvcc says which commands it would run, the preprocessor gives the text that would be
// compiled, and the linker says which libraries it would open.

// recipe is how a cached result was built.
type recipe struct {
	// These are the settings that the retries arrived at.
	Options   options
	Wrapper   wrapper
	Languages []language // of each unit
	Torch     torchFolders
	Libraries []string // as for -l

	Digests map[string]string // of each step's commands and each unit's preprocessed text
}

// digests collects hashes by name, from steps that run at once.
type digests struct {
	mutex  sync.Mutex
	byName map[string]string
}

func (d *digests) set(name, digest string) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.byName == nil {
		d.byName = map[string]string{}
	}
	d.byName[name] = digest
}

func (b *builder) recipe() recipe {
	r := recipe{Options: b.Options, Wrapper: b.wrapper, Torch: b.torch, Libraries: b.libraries.names, Digests: b.digests.byName}
	for _, u := range b.units {
		r.Languages = append(r.Languages, u.language)
	}
	return r
}

// errStale ends a confirmation early.
var errStale = errors.New("the cached build is out of date")

// confirm reports whether building the job again would give a cached result.
func (c *Compiler) confirm(ctx context.Context, j *job, cached *result) (bool, error) {
	b, err := c.newBuilder(j)
	if err != nil {
		return false, err
	}
	defer b.remove()
	r := cached.Recipe
	b.Options, b.wrapper, b.torch = r.Options, r.Wrapper, r.Torch
	b.wrapper.source = b.units[0].included()
	for i, u := range b.units {
		u.language = r.Languages[i]
	}
	err = b.rehearse(ctx, cached)
	if errors.Is(err, errStale) {
		return false, nil
	}
	return err == nil && maps.Equal(b.digests.byName, r.Digests), err
}

// rehearse goes through the steps of a build, all at once and without compiling, to fill b.digests.
func (b *builder) rehearse(ctx context.Context, cached *result) error {
	if b.Product == productTracer {
		args, err := b.prepareTracer(ctx)
		if err == nil {
			_, err = b.dryRun(ctx, linkStep, args)
		}
		return err
	}
	if err := b.writePreprocessorArguments(); err != nil {
		return err
	}
	steps, ctx := errgroup.WithContext(ctx)
	steps.SetLimit(parallelCompiles)
	for _, u := range b.units {
		steps.Go(func() error { return b.rehearseUnit(ctx, u, cached.Recipe) })
	}
	steps.Go(func() error { return b.rehearseLink(ctx, cached) })
	if b.torch.Package != "" {
		steps.Go(func() error {
			if found, _ := b.findTorch(ctx); found != b.torch { // another Python is active, or none has PyTorch
				return errStale
			}
			return nil
		})
	}
	return steps.Wait()
}

// rehearseUnit runs only the preprocessor: for CUDA, its passes for the host and for the device.
func (b *builder) rehearseUnit(ctx context.Context, u *unit, r recipe) error {
	args, err := b.prepareUnit(u)
	if err != nil {
		return err
	}
	c, err := b.dryRun(ctx, u.folder, args)
	if err != nil {
		return err
	}
	if c.digest != r.Digests[u.folder] {
		return errStale
	}
	stem := b.path(u.folder, wrapperStem)
	var passes errgroup.Group
	for _, line := range c.lines {
		if u.language != languageCUDA { // one command preprocesses and compiles
			line = strings.Replace(line, `-o "`+stem+`.o"`, `-E -o "`+stem+`.ii"`, 1)
		}
		if !slices.Contains(shellWords(line), "-E") {
			continue
		}
		passes.Go(func() error {
			output, err := b.runLine(ctx, c, line)
			if err == nil && output.Failed {
				return errStale
			}
			return err
		})
	}
	if err := passes.Wait(); err != nil {
		return err
	}
	texts := b.preprocessedTexts(u)
	// The assembler reads these files, and tells nobody which they were.
	if slices.ContainsFunc(texts, readsInAssembler) {
		return errStale
	}
	b.recordPreprocessed(u, texts)
	return nil
}

func readsInAssembler(text string) bool {
	return strings.Contains(text, ".incbin") || strings.Contains(text, `.include \"`)
}

// folderMarker is the line in which the preprocessor names the working folder, for debug information.
var folderMarker = regexp.MustCompile(`^.*\n# \d+ ".*//"\n`)

func (b *builder) recordPreprocessed(u *unit, texts []string) {
	var hashes []string
	for _, text := range texts {
		text = strings.TrimPrefix(text, folderMarker.FindString(text))
		hashes = append(hashes, hash([]byte(b.portable(text))))
	}
	b.digests.set(u.folder+" preprocessed", hashTexts(hashes))
}

// rehearseLink links no code, which is quick, to see whether each library is still found where it was.
func (b *builder) rehearseLink(ctx context.Context, cached *result) error {
	if b.Product == productCubin && b.Options.Relocatable {
		_, err := b.dryRun(ctx, linkStep, b.cubinLinkArguments())
		return err
	}
	if b.Product != productLibrary && b.Product != productExtension {
		return nil
	}
	b.addRequestedLibraries()
	for _, name := range cached.Recipe.Libraries {
		b.addLibrary(name)
	}
	args, err := b.prepareLink()
	if err != nil {
		return err
	}
	c, err := b.dryRun(ctx, linkStep, args)
	if err != nil {
		return err
	}
	if len(c.lines) == 0 {
		return errStale
	}
	line := c.lines[len(c.lines)-1]
	const emptyArchive = "!<arch>\n"
	if err := os.WriteFile(b.path("empty.a"), []byte(emptyArchive), 0o600); err != nil {
		return workspaceError(err)
	}
	for _, word := range shellWords(line) {
		if b.holds(word) && strings.HasSuffix(word, ".o") {
			line = strings.ReplaceAll(line, word, b.path("empty.a"))
		}
	}
	output, err := b.runLine(ctx, c, line)
	if err != nil {
		return err
	}
	isNew := func(path string) bool { return !slices.Contains(cached.Inputs.Paths, path) }
	if missingLibrary.MatchString(output.Stderr) || slices.ContainsFunc(b.linkedFiles(output.Stdout), isNew) {
		return errStale
	}
	return nil
}
