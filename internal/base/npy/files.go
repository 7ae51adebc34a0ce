package npy

import "cudakit/internal/base/dtype"

// Files opens each array file once, however many cases read it. The zero Files is ready.
type Files struct{ open map[fileKey]*File }

type fileKey struct {
	path    string
	rawType dtype.Type
}

// Open opens an array file. One with no header holds elements of rawType.
func (f *Files) Open(path string, rawType dtype.Type) (file *File, err error) {
	key := fileKey{path, rawType}
	if known := f.open[key]; known != nil {
		return known, nil
	}
	if NamesRaw(path) {
		file, err = OpenRaw(path, rawType)
	} else {
		file, err = Open(path)
	}
	if err != nil {
		return nil, err
	}
	if f.open == nil {
		f.open = map[fileKey]*File{}
	}
	f.open[key] = file
	return file, nil
}

// Close closes them all.
func (f *Files) Close() {
	for _, file := range f.open {
		file.Close()
	}
}
