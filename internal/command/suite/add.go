package suite

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cudakit/internal/base/atomicfile"
	"cudakit/internal/engine/verify"
	"cudakit/internal/frontend"
	"cudakit/internal/frontend/source"
	"cudakit/internal/kernels"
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
	// Commands that add at the same time take turns. Where folders cannot be locked, they need not.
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
	if err = cmp.Or(checkName(name), err); err != nil {
		return nil, err
	}
	f, err := parse(a.Path, old)
	if err != nil {
		return nil, err
	}
	if c := f.find(name); c != nil {
		return nil, fmt.Errorf("%s:%d already has a case %q; choose another name, or edit that one", a.Path, c.table.line, name)
	}
	added := caseText(name, p, func(path string) string { return relativeTo(f.Folder, path) })
	own, err := parseTOML([]byte(added))
	if err != nil {
		return nil, fmt.Errorf("the command cannot be written as TOML (%w); give it only UTF-8 text", err)
	}
	if len(old) > 0 {
		added = strings.Repeat("\n", 2-min(2, bytes.Count(old[len(bytes.TrimRight(old, "\r\n")):], []byte("\n")))) + added
	}
	if bytes.Contains(old, []byte("\r\n")) {
		added = strings.ReplaceAll(added, "\n", "\r\n")
	}
	a.text = slices.Concat(old, []byte(added))
	if f, err = parse(a.Path, a.text); err != nil {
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
	here, _ := os.Getwd()
	here, _ = filepath.EvalSymlinks(here)
	absolute := path
	if !filepath.IsAbs(path) {
		absolute = filepath.Join(here, path)
	}
	if relative, err := filepath.Rel(folder, absolute); err == nil && (filepath.IsLocal(relative) || !filepath.IsAbs(path)) {
		return relative
	}
	return path
}

func caseText(name string, p Part, move func(path string) string) string {
	var out strings.Builder
	write := func(key, value string) { fmt.Fprintf(&out, "%s = %s\n", key, value) }
	out.WriteString("[[case]]\n")
	write("name", quoted(name))
	j := p.Job
	if j.Verify == string(verify.Sample) {
		j.Verify = ""
	}
	keys := optionKeys(&j.Options)
	if j.Source != nil {
		keys = append(sourceKeys(movedSource(*j.Source, move)), keys...)
		if j.Source.CallsFirst {
			keys[1], keys[2] = keys[2], keys[1]
		}
	} else {
		write("kernel", quoted(j.Builtin))
		spec, _ := kernels.Lookup(j.Builtin) // the job is valid
		for _, param := range spec.Flags() {
			switch given, isGiven := j.Params[param.Name]; {
			case !isGiven:
			case param.Kind == kernels.Switch:
				write(param.Name, fmt.Sprint(slices.Contains([]string{"1", "t", "true"}, strings.ToLower(given))))
			case param.Kind == kernels.File:
				write(param.Name, quoted(move(given)))
			default:
				write(param.Name, literal(given, param.Kind != kernels.Name))
			}
		}
	}
	for _, k := range append(keys, key{name: "check-only", target: &p.CheckOnly}, key{name: "sanitize", target: &p.Sanitize}) {
		if value := k.toml(); value != "" {
			write(k.name, value)
		}
	}
	return out.String()
}

// toml is empty for a flag that was not given.
func (k key) toml() string {
	switch target := k.target.(type) {
	case *bool:
		if *target {
			return "true"
		}
	case *string:
		if *target != "" {
			return literal(*target, k.numeric)
		}
	case *[]string:
		if !k.pairs || slices.ContainsFunc(*target, func(text string) bool { return strings.Count(text, "=") != 1 }) || len(*target) == 0 {
			return oneOrArray(*target, k.numeric)
		}
		var names, pairs []string
		values := map[string][]string{}
		for _, pair := range *target {
			name, value, _ := strings.Cut(pair, "=")
			if values[name] = append(values[name], value); len(values[name]) == 1 {
				names = append(names, name)
			}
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
	return ""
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

// movedSource returns a source with every path that it names changed.
func movedSource(s frontend.Source, move func(path string) string) *frontend.Source {
	files := map[string]string{}
	for _, file := range s.Files {
		files[file], files[filepath.Clean(file)] = move(file), move(file)
	}
	each := func(texts []string, change func(string) string) (changed []string) {
		for _, text := range texts {
			changed = append(changed, change(text))
		}
		return changed
	}
	// A flag may be for one file alone, as in new.cu=512 or new.cu:a=2.
	scoped := func(text string) string {
		for _, file := range slices.Sorted(maps.Keys(files)) {
			if rest, found := strings.CutPrefix(text, file); found && strings.IndexAny(rest, "=:") == 0 {
				return files[file] + rest
			}
		}
		return text
	}
	pathAfter := func(mark string) func(string) string {
		return func(text string) string {
			if head, path, found := strings.Cut(scoped(text), mark); found {
				return head + mark + move(strings.TrimPrefix(path, "@"))
			}
			return scoped(text)
		}
	}
	for _, list := range []*[]string{&s.Kernels, &s.Calls, &s.Setups, &s.Blocks, &s.Grids, &s.Shareds} {
		*list = each(*list, scoped)
	}
	s.Files, s.With, s.Includes, s.NVCCFlags = each(s.Files, move), each(s.With, move), each(s.Includes, move), source.MoveFlagPaths(s.NVCCFlags, move)
	s.Args, s.Expect = each(s.Args, pathAfter("=@")), each(s.Expect, pathAfter("="))
	s.Links = each(s.Links, func(library string) string {
		if info, err := os.Stat(library); err == nil && !info.IsDir() && strings.ContainsAny(library, "./") {
			return move(library)
		}
		return library
	})
	if file, function, _ := source.PythonReference(s.Reference); file != "" {
		s.Reference = move(file) + ":" + function
	}
	return &s
}
