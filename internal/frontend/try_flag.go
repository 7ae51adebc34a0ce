package frontend

import (
	"slices"
	"strings"
)

// In a sweep or a search, each --try-flag is an axis whose Flag starts with TryFlagPrefix, with these two values.
const (
	TryFlagPrefix = "--try-flag "
	FlagOff       = "off"
	FlagOn        = "on"
)

// TriedFlag returns the compiler's flag, if an axis is that of a --try-flag.
func TriedFlag(axis string) (flag string, ok bool) { return strings.CutPrefix(axis, TryFlagPrefix) }

// Settle returns the build with a flag that was to be tried turned on or off. One such as "-Xptxas -O1" is two arguments.
func (b Build) Settle(flag, value string) Build {
	b.TryFlags = slices.DeleteFunc(slices.Clone(b.TryFlags), func(other string) bool { return other == flag })
	if value == FlagOn {
		b.NVCCFlags = slices.Concat(b.NVCCFlags, strings.Fields(flag))
	}
	return b
}
