package frontend

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Notices says what will run, for a source that the user did not type. origin is where it comes
// from, such as "the record" or a suite file's name.
func (s *Source) Notices(origin string) []string {
	if s == nil {
		return nil
	}
	var notices []string
	if len(s.Files) > 0 {
		notices = append(notices, origin+" names "+listed(slices.Concat(s.Files, s.With))+", which will be compiled and run")
	}
	if s.Replay != "" {
		notices = append(notices, origin+" names the capture "+listed([]string{s.Replay})+", whose code will run")
	}
	if s.Reference != "" {
		notices = append(notices, "it also names the reference "+listed([]string{s.Reference})+", which will run")
	}
	if s.Inputs != "" {
		notices = append(notices, "it also names the inputs "+listed([]string{s.Inputs})+", which will run")
	}
	if len(s.Links) > 0 {
		notices = append(notices, "it also links "+listed(s.Links)+", whose code will run")
	}
	return append(notices, s.ToolNotices("it")...)
}

// ToolNotices names the programs that a build's flags make nvcc run in place of its own. It is the
// part of Notices that a reader of the source files would not expect.
func (b Build) ToolNotices(origin string) (notices []string) {
	for _, flag := range b.TryFlags {
		b = b.Settle(flag, FlagOn)
	}
	var passedOn []string
	for i := 0; i < len(b.NVCCFlags); i++ {
		name, value, joined := strings.Cut(b.NVCCFlags[i], "=")
		if !joined && i+1 < len(b.NVCCFlags) {
			value = b.NVCCFlags[i+1]
		}
		switch name {
		case "-ccbin", "--compiler-bindir":
			notices = append(notices, origin+" names the host compiler "+listed([]string{value})+", which will run")
		case "-arbin", "--archiver-binary":
			notices = append(notices, origin+" names the archiver "+listed([]string{value})+", which may run")
		case "-Xcompiler", "--compiler-options", "-Xlinker", "--linker-options":
			passedOn = append(passedOn, value)
		case "-forward-unknown-to-host-compiler", "--forward-unknown-to-host-compiler", "-forward-unknown-opts", "--forward-unknown-opts",
			"-forward-unknown-to-host-linker", "--forward-unknown-to-host-linker":
			passedOn = append(passedOn, b.NVCCFlags...)
		}
	}
	// g++ has many flags that name a program or a plugin, so all are shown.
	if len(passedOn) > 0 {
		notices = append(notices, origin+" gives the host compiler or linker "+listed(passedOn)+", and such flags can name programs to run")
	}
	return notices
}

// listed quotes a name that could move a terminal's cursor, and so hide the notice.
func listed(names []string) string {
	shown := slices.Clone(names)
	for i, name := range shown {
		if strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
			shown[i] = strconv.Quote(name)
		}
	}
	return strings.Join(shown, ", ")
}
