package snapshot

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	// maxSourceBytes is the size past which a file is taken for data.
	maxSourceBytes = 16 << 20
	// kept is how many snapshots stay in the cache, beside any that was used within keptFor.
	kept    = 4
	keptFor = 24 * time.Hour
)

// CheckOut brings Folder up to date, and mends what was damaged there. It checks out every file that is at hand.
// Those that are large, that must be fetched or that pass through a filter come only if the mentions, which are
// a build's paths and flags, lead to them. It can be called again with more mentions.
func (s *Snapshot) CheckOut(ctx context.Context, mentions []string) error {
	home := filepath.Dir(s.Folder)
	if err := os.MkdirAll(home, 0o700); err != nil {
		return fmt.Errorf("%w; set CUDAKIT_CACHE_DIR to a writable folder", err)
	}
	lock := flock.New(filepath.Join(home, "lock"))
	_, _ = lock.TryLockContext(ctx, 20*time.Millisecond) // some file systems have no locks
	defer lock.Close()
	_ = os.Chtimes(home, time.Time{}, time.Now())
	evict(filepath.Dir(home))

	for again := true; again; { // what was checked out may name more files
		needed := s.needed(mentions)
		for _, t := range s.trees {
			if err := t.fetch(ctx, needed); err != nil {
				return err
			}
		}
		if s.trees[0].copier == nil {
			if err := s.arrange(ctx); err != nil {
				return err
			}
		}
		again = false
		for _, t := range s.trees {
			count, err := t.checkOut(ctx, s.Folder, needed)
			if err != nil {
				return fmt.Errorf("%w; make `git checkout` of the commit work", err)
			}
			again = again || count > 0
		}
	}
	return cmp.Or(ctx.Err(), s.unavailable)
}

// fetch gets the needed files that a partial clone lacks.
func (t *tree) fetch(ctx context.Context, needed map[*file]bool) error {
	var objects strings.Builder
	for _, f := range t.files {
		if f.remote && needed[f] {
			objects.WriteString(f.object + "\n")
			f.remote = false
		}
	}
	if objects.Len() == 0 {
		return nil
	}
	// Asked to pack objects, git fetches those that it lacks in one go. Other commands fetch them one by one.
	if _, err := t.repo.run(ctx, objects.String(), "pack-objects", "--quiet", "--stdout", "--window=0"); err != nil {
		return fmt.Errorf("%w; this partial clone must reach its remote", err)
	}
	return nil
}

// checkOut has git write the files that are not checked out yet, and returns their number. Git skips those
// that its index shows to be intact from an earlier run.
func (t *tree) checkOut(ctx context.Context, copyFolder string, needed map[*file]bool) (count int, err error) {
	if t.copier == nil {
		if err := t.startCopy(ctx, copyFolder); err != nil {
			return 0, err
		}
	}
	// The filtered files come second, as a filter may be a script of the repository.
	for _, filtered := range []bool{false, true} {
		var names strings.Builder
		for _, f := range t.files {
			atHand := !f.remote && !f.filtered && !f.large
			if f.filtered == filtered && !f.checkedOut && (atHand || needed[f]) {
				names.WriteString(f.name + "\x00")
				f.checkedOut = true
				count++
			}
		}
		if names.Len() == 0 {
			continue
		}
		if _, err := t.copier.run(ctx, names.String(), "checkout-index", "--force", "--index", "-z", "--stdin"); err != nil {
			return 0, err
		}
	}
	return count, nil
}

// startCopy gives the copy an index of its own.
func (t *tree) startCopy(ctx context.Context, copyFolder string) error {
	gitFolder := t.gitFolder(ctx)
	conversions, _ := t.repo.fields(ctx, "config", "-z", "--get-regexp", `^(filter\.|core\.(autocrlf|eol)$)`)
	attributes, _ := os.ReadFile(filepath.Join(gitFolder, "info", "attributes"))
	// Other settings give another index, and so every file is written again.
	index := filepath.Join(filepath.Dir(copyFolder), fmt.Sprintf("index-%.8x", sha256.Sum256(fmt.Append(nil, t.path, conversions, attributes))))
	folder := filepath.Join(copyFolder, t.path)
	copier := repository{folder, append(copySettings(conversions), "GIT_DIR="+gitFolder, "GIT_WORK_TREE="+folder, "GIT_INDEX_FILE="+index)}

	_ = os.Remove(index + ".lock") // left by a run that was killed
	if _, err := copier.output(ctx, "read-tree", "--reset", "--no-recurse-submodules", t.commit); err != nil {
		_ = os.Remove(index) // which may be damaged
		if _, err := copier.output(ctx, "read-tree", "--no-recurse-submodules", t.commit); err != nil {
			return err
		}
	}
	t.copier = &copier
	return t.findCostly(ctx)
}

// copySettings returns variables that keep the repository's own settings for its working tree from the copy.
// They also make a filter that fails an error, where git would write the file unfiltered.
func copySettings(conversions []string) []string {
	settings := [][2]string{
		{"core.sparseCheckout", "false"}, {"core.splitIndex", "false"}, {"core.fsmonitor", ""},
		{"core.hooksPath", os.DevNull}, {"core.checkStat", "default"}, {"core.trustCtime", "true"},
	}
	for _, setting := range conversions {
		key, command, _ := strings.Cut(setting, "\n")
		if kind := filepath.Ext(key); command != "" && (kind == ".smudge" || kind == ".process") {
			settings = append(settings, [2]string{strings.TrimSuffix(key, kind) + ".required", "true"})
		}
	}
	count, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT")) // the user's own stay
	var variables []string
	for _, setting := range settings {
		variables = append(variables, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, setting[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, setting[1]))
		count++
	}
	return append(variables, fmt.Sprint("GIT_CONFIG_COUNT=", count))
}

// findCostly marks the files that are large or filtered.
func (t *tree) findCostly(ctx context.Context) error {
	var names, objects strings.Builder
	for _, f := range t.files {
		names.WriteString(f.name + "\x00")
		if !f.remote {
			objects.WriteString(f.object + "\n")
		}
	}
	filters, err := t.copier.run(ctx, names.String(), "check-attr", "--cached", "-z", "--stdin", "filter")
	if err != nil {
		return err
	}
	sizes, err := t.repo.run(ctx, objects.String(), "cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)")
	if err != nil {
		return err
	}
	large := map[string]bool{}
	for line := range strings.Lines(sizes) {
		object, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		size, _ := strconv.Atoi(text)
		large[object] = size > maxSourceBytes
	}
	answers := strings.Split(filters, "\x00") // for each file its name, "filter" and the value
	for i, f := range t.files[:min(len(t.files), len(answers)/3)] {
		f.filtered = !slices.Contains([]string{"unspecified", "unset"}, answers[3*i+2])
		f.large = large[f.object]
	}
	return nil
}

func evict(cache string) {
	entries, _ := os.ReadDir(cache)
	var folders []os.FileInfo
	for _, e := range entries {
		if info, err := e.Info(); err == nil {
			folders = append(folders, info)
		}
	}
	slices.SortFunc(folders, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, folder := range folders[min(kept, len(folders)):] {
		if time.Since(folder.ModTime()) > keptFor {
			_ = os.RemoveAll(filepath.Join(cache, folder.Name()))
		}
	}
}
