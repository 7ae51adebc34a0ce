package nvcc

import "path/filepath"

// CacheFolder returns the writable folder that holds the compile cache, for what should be kept beside it.
func CacheFolder() (string, error) {
	store, err := openCache()
	return filepath.Dir(string(store)), err
}
