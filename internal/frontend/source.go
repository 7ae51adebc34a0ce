package frontend

import "slices"

// Build says what to compile.
type Build struct {
	Files   []string `json:"files"`
	Kernels []string `json:"kernel,omitempty"`
	Calls   []string `json:"call,omitempty"`
	// CallsFirst puts the functions before the kernels, as they were given.
	CallsFirst bool     `json:"calls_first,omitempty"`
	Includes   []string `json:"include,omitempty"`
	Defines    []string `json:"define,omitempty"`
	Constants  []string `json:"const,omitempty"`
	TryFlags   []string `json:"try_flag,omitempty"`
	NVCCFlags  []string `json:"nvcc_flag,omitempty"`
	With       []string `json:"with,omitempty"`
	Links      []string `json:"link,omitempty"`
	Arch       string   `json:"arch,omitempty"`
	Std        string   `json:"std,omitempty"`
}

// HasCompilerFlags reports whether any flag says how to compile.
func (b Build) HasCompilerFlags() bool {
	return len(slices.Concat(b.Includes, b.Defines, b.Constants, b.NVCCFlags, b.TryFlags, b.With, b.Links)) > 0 || b.Arch+b.Std != ""
}

// Source describes the user's own code: how to build it, call it and judge it.
type Source struct {
	Build
	// Replay is a capture, which gives the kernel its arguments. Files may then be empty.
	Replay string `json:"replay,omitempty"`

	Setups  []string `json:"setup,omitempty"`
	Where   []string `json:"where,omitempty"`
	Sizes   []string `json:"n,omitempty"`
	Seeds   []string `json:"seed,omitempty"`
	Args    []string `json:"arg,omitempty"`
	DTypes  []string `json:"dtype,omitempty"`
	Inputs  string   `json:"inputs,omitempty"`
	Blocks  []string `json:"block,omitempty"`
	Grids   []string `json:"grid,omitempty"`
	Shareds []string `json:"shared,omitempty"`
	Bytes   string   `json:"bytes,omitempty"`
	Flops   string   `json:"flops,omitempty"`

	Expect           []string `json:"expect,omitempty"`
	Reference        string   `json:"reference,omitempty"`
	ReferenceTimeout string   `json:"reference_timeout,omitempty"`
	RTol             string   `json:"rtol,omitempty"`
	ATol             string   `json:"atol,omitempty"`
	Ignore           []string `json:"ignore,omitempty"`
	Unordered        []string `json:"unordered,omitempty"`
	EqualNaN         bool     `json:"equal_nan,omitempty"`
}

// Subjects returns the files whose code is to be judged: the sources or, with none, the capture.
func (s Source) Subjects() []string {
	if len(s.Files) == 0 && s.Replay != "" {
		return []string{s.Replay}
	}
	return s.Files
}
