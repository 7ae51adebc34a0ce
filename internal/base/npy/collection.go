package npy

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// maxIndex limits the list of arrays in an .npz or .safetensors file, which is held in memory. It is
// enough for about 100,000 arrays.
const maxIndex = 16 << 20

var errPyTorch = errors.New("it is a PyTorch checkpoint, which only Python can read; " +
	"convert it with safetensors.torch.save_file(torch.load(PATH), 'a.safetensors'), where a lone tensor t goes as {'x': t}")

// SplitName separates FILE:NAME. Both parts may hold colons, so FILE is the longest part that exists.
// If none does, all of it is the path.
func SplitName(spec string) (path, name string) {
	for end := len(spec); end > 0; end = strings.LastIndexByte(spec[:end], ':') {
		if info, err := os.Stat(spec[:end]); err == nil && (end == len(spec) || !info.IsDir()) {
			return spec[:end], strings.TrimPrefix(spec[end:], ":")
		}
	}
	return spec, ""
}

// choose returns the index of the array that has this name, or of the only one if name is empty.
func choose(names []string, name string) (int, error) {
	i := slices.Index(names, name)
	switch {
	case len(names) == 0:
		return 0, errors.New("it holds no arrays; save it again")
	case name == "" && len(names) == 1:
		return 0, nil
	case name == "":
		return 0, fmt.Errorf("it holds %d arrays; choose one with FILE:NAME, from %s", len(names), listNames(names, name))
	case i < 0:
		return 0, fmt.Errorf("it has no array named %.80q; choose from %s", name, listNames(names, name))
	case slices.Contains(names[i+1:], name):
		return 0, fmt.Errorf("it has two arrays named %.80q; save it again", name)
	}
	return i, nil
}

// listNames fits names on a line. A model has hundreds, so those that contain wanted come first.
func listNames(names []string, wanted string) string {
	const most = 12
	var like, others []string
	wanted = strings.ToLower(wanted)
	for _, name := range names {
		if strings.Contains(strings.ToLower(name), wanted) {
			like = append(like, name)
		} else {
			others = append(others, name)
		}
	}
	listed := append(like, others...)[:min(most, len(names))]
	for i, name := range listed {
		listed[i] = fmt.Sprintf("%.80q", name)
	}
	text := strings.Join(listed, ", ")
	if len(names) > most {
		text += " and " + strconv.Itoa(len(names)-most) + " more"
	}
	return text
}
