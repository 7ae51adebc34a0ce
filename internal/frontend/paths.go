package frontend

import (
	"path/filepath"
	"strings"
)

// IsPython goes by a file's name.
func IsPython(file string) bool { return strings.EqualFold(filepath.Ext(file), ".py") }

// SplitReference reads --reference as FILE:NAME or NAME. A C++ name may hold "::".
func SplitReference(text string) (file, name string) {
	head, _, _ := strings.Cut(text, "::")
	if at := strings.LastIndexByte(head, ':'); at >= 0 {
		return text[:at], text[at+1:]
	}
	if IsPython(text) {
		return text, ""
	}
	return "", text
}

// PythonReference returns the file and function of a --reference, if it is in Python.
func PythonReference(text string) (file, function string, isPython bool) {
	file, function = SplitReference(text)
	return file, function, IsPython(file)
}
