package frontend

import (
	"path/filepath"
	"slices"
	"strings"
)

// SplitReference reads --reference as FILE:NAME or NAME. A C++ name may hold "::".
func SplitReference(text string) (file, name string) {
	head, _, _ := strings.Cut(text, "::")
	if at := strings.LastIndexByte(head, ':'); at >= 0 {
		return text[:at], text[at+1:]
	}
	if strings.EqualFold(filepath.Ext(text), ".py") {
		return text, ""
	}
	return "", text
}

// PythonReference returns the file and function of a --reference, if it is in Python.
func PythonReference(text string) (file, function string, isPython bool) {
	file, function = SplitReference(text)
	return file, function, strings.EqualFold(filepath.Ext(file), ".py")
}

// MoveFlagPaths changes the headers and the folders of headers that nvcc's flags name.
func MoveFlagPaths(flags []string, move func(string) string) []string {
	takesPath := []string{"-I", "--include-path", "-isystem", "--system-include", "-include", "--pre-include"}
	moved := slices.Clone(flags)
	for i, flag := range flags {
		switch name, value, joined := strings.Cut(flag, "="); {
		case i > 0 && slices.Contains(takesPath, flags[i-1]):
			moved[i] = move(flag)
		case joined && slices.Contains(takesPath, name):
			moved[i] = name + "=" + move(value)
		case len(flag) > 2 && strings.HasPrefix(flag, "-I"):
			moved[i] = "-I" + move(flag[2:])
		}
	}
	return moved
}
