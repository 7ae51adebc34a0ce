package nvcc

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"cudakit/internal/base/abi"
)

// Signatures lets many builds of one file, each with other macros, share the second compile that
// gives the parameters' names and types. That compile is half of a build's work.
type Signatures struct {
	started   atomic.Bool   // the first build has begun
	firstDone chan struct{} // closed when it has ended
	known     sync.Map      // []abi.Param by signatureKey
}

// NewSignatures returns an empty set.
func NewSignatures() *Signatures { return &Signatures{firstDone: make(chan struct{})} }

func (b *builder) reusesSignatures() bool { return b.signatures != nil && !b.isFirstBuild }

// debugInfo returns the parameters' names and types. It reuses another build's where no macro can have
// changed them, and otherwise reads them from this build's compile with -G.
func (b *builder) debugInfo(ctx context.Context, code ptxModule, own ownNames, declarations []declaration) debugInfo {
	keys := map[string]string{} // by demangled symbol
	for symbol, function := range code.functions {
		if b.signatures != nil && function.isEntry && own.has(KernelName(symbol)) {
			keys[demangled(symbol)] = signatureKey(symbol, declarations)
		}
	}
	if b.reusesSignatures() {
		// A variable's type may depend on any macro.
		if params := b.signatures.lookUp(ctx, keys); params != nil && len(ownVariables(code, nil, own)) == 0 {
			return debugInfo{params: params}
		}
		_ = b.compileDebug(ctx) // without it the parameters merely have no names
	}
	info := readDebugInfo(b.kept(debugFolder, ".ptx"))
	for name, key := range keys {
		if params, found := info.params[name]; found && key != "" && !slices.ContainsFunc(params, mayVary) {
			b.signatures.known.Store(key, params)
		}
	}
	return info
}

// lookUp returns nil unless it knows every kernel.
func (s *Signatures) lookUp(ctx context.Context, keys map[string]string) map[string][]abi.Param {
	if slices.Contains(slices.Collect(maps.Values(keys)), "") {
		return nil
	}
	select {
	case <-s.firstDone:
	case <-ctx.Done():
	}
	all := map[string][]abi.Param{}
	for name, key := range keys {
		params, found := s.known.Load(key)
		if !found {
			return nil
		}
		all[name] = params.([]abi.Param)
	}
	return all
}

// fixedType matches the words of types that mean the same whatever the macros are.
var fixedType = regexp.MustCompile(`^(const|volatile|__restrict(__)?|(un)?signed|bool|size_t|u?int\d+_t|(__)?half2?|(__)?nv_\w+|` +
	`(u?(char|short|int|long|longlong)|float|double)[1-4]?)$`)

// signatureKey is the same for kernels whose parameters have the same names and types. The names come
// from the preprocessed text and the types from the symbol. It is "" if those two cannot tell,
// as for an extern "C" kernel with a typedef among its parameters.
func signatureKey(symbol string, declarations []declaration) string {
	name := baseName(KernelName(symbol))
	_, types, isMangled := strings.Cut(demangled(symbol), "(")
	var lists []string
	for _, d := range declaredOn(asKernel, declarations) {
		if d.Name != name {
			continue
		}
		for _, param := range d.Params {
			words := wordsIn(param)
			if !isMangled && slices.ContainsFunc(words[:max(0, len(words)-1)], func(word string) bool { return !fixedType.MatchString(word) }) {
				return ""
			}
		}
		lists = append(lists, d.paramList())
	}
	// Of overloads, there is no telling which declaration is this kernel's.
	lists = slices.Compact(lists)
	if len(lists) != 1 {
		return ""
	}
	return name + lists[0] + types
}

// mayVary reports whether a macro could change a parameter's layout and not its type's name.
func mayVary(p abi.Param) bool {
	t := p.Type
	for t != nil && (t.Kind == abi.Pointer || t.Kind == abi.Array) {
		t = t.Elem
	}
	return t == nil || t.Kind != abi.Scalar && slices.ContainsFunc(wordsIn(t.Name), func(word string) bool { return !fixedType.MatchString(word) })
}
