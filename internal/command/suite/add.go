package suite

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cudakit/internal/base/atomicfile"
	"cudakit/internal/kernels"
	"cudakit/internal/run/job"
)

// Addition is a suite file's text with one more case.
type Addition struct {
	Path string
	// Inherited are the keys that the case gets from [defaults], and did not have when it ran.
	Inherited []string
	text      []byte
}

// Add appends a case to the nearest suite file, or starts one in the working folder.
func Add(name string, p Part) (*Addition, error) {
	// Commands that add at the same time take turns, on any file system that can lock a folder.
	if folder, err := os.Open(filepath.Dir(cmp.Or(Find(), FileName))); err == nil {
		defer folder.Close()
		_ = unix.Flock(int(folder.Fd()), unix.LOCK_EX)
	}
	a, err := PlanAddition(name, p)
	if err != nil {
		return nil, err
	}
	file, err := atomicfile.Create(a.Path)
	if err != nil {
		return nil, err
	}
	defer file.Discard()
	if _, err := file.Write(a.text); err != nil {
		return nil, err
	}
	return a, file.Commit()
}

// PlanAddition is Add without the writing.
func PlanAddition(name string, p Part) (*Addition, error) {
	if len(p.Job.Experiments) > 0 || p.Job.Profile {
		return nil, errors.New("a suite has kernels, and no experiment or --profile; leave out --add")
	}
	a := &Addition{Path: cmp.Or(Find(), FileName)}
	old, err := read(a.Path)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if err := cmp.Or(checkName(name), err); err != nil {
		return nil, err
	}
	f, err := parse(a.Path, old)
	if err != nil {
		return nil, err
	}
	if c := f.find(name); c != nil {
		return nil, fmt.Errorf("%s:%d already has a case %q; choose another name, or edit that one", a.Path, c.table.line, name)
	}
	p.Job = p.Job.MovePaths(func(path string) string { return relativeTo(f.Folder, path) })
	added := caseText(name, p)
	own, err := parseTOML([]byte(added))
	if err != nil {
		return nil, fmt.Errorf("the command cannot be written as TOML (%w); give it only UTF-8 text", err)
	}
	if len(old) > 0 {
		ending := old[len(bytes.TrimRight(old, "\r\n")):]
		missing := max(0, 2-bytes.Count(ending, []byte("\n"))) // for one blank line before the case
		added = strings.Repeat("\n", missing) + added
	}
	if bytes.Contains(old, []byte("\r\n")) {
		added = strings.ReplaceAll(added, "\n", "\r\n")
	}
	a.text = slices.Concat(old, []byte(added))
	f, err = parse(a.Path, a.text)
	if err != nil {
		return nil, fmt.Errorf("a [[case]] cannot follow what the file has (%w); write each of its cases as a [[case]]", err)
	}
	c, given := f.find(name), own.get("case").items[0]
	if (c.Parts[0].Job.Source == nil) != (p.Job.Source == nil) {
		return nil, fmt.Errorf("the [defaults] of %s name a file, so a built-in cannot be added; move that key to the cases", a.Path)
	}
	for _, v := range c.table.items {
		if ours := given.get(v.key); ours == nil || len(v.items) > len(ours.items) {
			a.Inherited = append(a.Inherited, v.key)
		}
	}
	return a, nil
}

// relativeTo respells a path from the working folder as one from another. An absolute path stays so, unless
// it is within that folder.
func relativeTo(folder, path string) string {
	here, _ := physicalPath(".")
	absolute := path
	if !filepath.IsAbs(path) {
		absolute = filepath.Join(here, path)
	}
	if relative, err := filepath.Rel(folder, absolute); err == nil && (filepath.IsLocal(relative) || !filepath.IsAbs(path)) {
		return relative
	}
	return path
}

func caseText(name string, p Part) string {
	var out strings.Builder
	write := func(key, value string) { fmt.Fprintf(&out, "%s = %s\n", key, value) }
	out.WriteString("[[case]]\n")
	write("name", quoted(name))
	j := p.Job
	if j.Verify == job.DefaultVerify("test") {
		j.Verify = ""
	}
	if j.Source != nil && len(j.Source.Files) > 0 {
		write("file", oneOrArray(j.Source.Files, false))
	} else if j.Source == nil {
		write("kernel", quoted(j.Builtin))
		spec, _ := kernels.Lookup(j.Builtin) // the job is valid
		for _, param := range spec.Flags() {
			given, isGiven := j.Params[param.Name]
			if param.Kind == kernels.Switch {
				on, _ := strconv.ParseBool(given)
				given = fmt.Sprint(on)
			}
			if isGiven {
				write(param.Name, tomlOf(paramKey(param), []string{given}))
			}
		}
	}
	for _, k := range append(j.Given(), job.Option{Name: "check-only", Value: &p.CheckOnly}, job.Option{Name: "sanitize", Value: &p.Sanitize}) {
		if !k.NoKey && len(k.Texts()) > 0 {
			write(k.Name, tomlOf(k, k.Texts()))
		}
	}
	return out.String()
}

// tomlOf is the reverse of textsFor.
func tomlOf(k job.Option, texts []string) string {
	isNoPair := func(text string) bool { return strings.Count(text, "=") != 1 }
	switch {
	case k.IsSwitch():
		return texts[0]
	case !k.Table || slices.ContainsFunc(texts, isNoPair):
		return oneOrArray(texts, k.Number)
	}
	var names, pairs []string
	values := map[string][]string{}
	for _, pair := range texts {
		name, value, _ := strings.Cut(pair, "=")
		if values[name] == nil {
			names = append(names, name)
		}
		values[name] = append(values[name], value)
	}
	for _, name := range names {
		value := oneOrArray(values[name], true)
		if !bareKey.MatchString(name) {
			name = quoted(name)
		}
		pairs = append(pairs, name+" = "+value)
	}
	return "{ " + strings.Join(pairs, ", ") + " }"
}

var (
	bareKey    = regexp.MustCompile(`^[\w-]+$`)
	bareNumber = regexp.MustCompile(`^(0|-?[1-9]\d{0,17})(\.\d+)?$`)
)

func oneOrArray(texts []string, numeric bool) string {
	var items []string
	for _, text := range texts {
		items = append(items, literal(text, numeric))
	}
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func literal(text string, numeric bool) string {
	if numeric && bareNumber.MatchString(text) {
		return text
	}
	return quoted(text)
}

// quoted writes a JSON string, which TOML reads alike.
func quoted(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always can be
	return strings.TrimSpace(out.String())
}
