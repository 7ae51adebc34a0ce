package delay

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// module is what the rewrite needs to know of some PTX.
type module struct {
	text      string
	sm        int // 90 for sm_90a
	headerEnd int // the offset after .address_size
	functions []*function
	byName    map[string]*function
	arrays    []sharedArray
	lines     sourceLines
}

type function struct {
	name     string
	isKernel bool
	// These are offsets: of its opening brace, and of what follows its declarations.
	body, code int
	at         *location
	barriers   []barrier
	mentions   map[string]bool

	limitsRegisters bool // with .maxnreg, or by trading them between warps
	calls           bool
	// unordered has the places of the instructions by which it can see the schedule.
	unordered []*location
}

type barrier struct {
	end int
	at  *location
}

type sharedArray struct {
	symbol      string
	bytes       int // 0 for a dynamic one
	declaration statement
	owner       *function // nil at the module's level
}

var (
	functionHeader    = regexp.MustCompile(`^(?:\.\w+\s+)*\.(entry|func)\s*(?:\([^)]*\))?\s*([\w$]+)`)
	sharedDeclaration = regexp.MustCompile(`^(?:\.\w+\s+)?\.shared\s+(?:\.align\s+\d+\s+)?\.[a-z]+(\d+)\s+([\w$]+)(\[(\d*)\])?$`)
	target            = regexp.MustCompile(`^\.target\s+sm_(\d+)`)

	// A warp that has passed one of these may find the others anywhere up to their next.
	barrierOpcode = regexp.MustCompile(`^(?:(?:bar|barrier)(?:\.cta|\.cluster)?\.(?:sync|red|arrive|wait)|mbarrier\.(?:arrive|try_wait|test_wait))`)

	// With these, right code can see the schedule: atomics, and the loads with which one block polls another.
	unorderedOpcode = regexp.MustCompile(`^(?:(?:atom|red|cp\.reduce|multimem|clusterlaunchcontrol|activemask)\b|ld\..*\b(?:volatile|relaxed|acquire|mmio|cg|cv)\b)`)
	// Old warp-level reductions use volatile shared memory, and poll nothing.
	volatileShared   = regexp.MustCompile(`^ld\.volatile\.shared\b`)
	unorderedOperand = regexp.MustCompile(`^(?:%(?:clock|globaltimer|smid|warpid|gridid|pm\d)|malloc$|__nv_aligned_device_malloc_impl$)`)
)

func parse(ptx string) *module {
	m := &module{text: withoutComments(ptx), byName: map[string]*function{}}
	m.lines = sourceLines{files: map[string]string{}, latest: map[string]*location{}}
	var latest *function // whose header was read last
	depth := 0
	for s := range statements(m.text) {
		if depth > 0 {
			m.readBody(latest, s, depth)
		} else if header := functionHeader.FindStringSubmatch(s.text); header != nil {
			latest = &function{name: header[2], isKernel: header[1] == "entry", mentions: map[string]bool{}}
			latest.limitsRegisters = strings.Contains(s.text, ".maxnreg")
		} else if s.text == "{" && latest != nil {
			latest.body = s.start
			m.functions = append(m.functions, latest)
			m.byName[latest.name] = latest
			m.lines.current = nil
		} else {
			m.readDirective(s)
		}
		switch {
		case s.text == "{" && latest != nil:
			depth++
		case s.text == "}" && depth > 0:
			depth--
		}
	}
	return m
}

func (m *module) readDirective(s statement) {
	switch s.opcode() {
	case ".target":
		if found := target.FindStringSubmatch(s.text); found != nil {
			m.sm, _ = strconv.Atoi(found[1])
		}
	case ".address_size":
		m.headerEnd = s.end
	case ".file":
		m.lines.readFile(s.text)
	default:
		m.readArray(s, nil)
	}
}

func (m *module) readArray(s statement, owner *function) {
	found := sharedDeclaration.FindStringSubmatch(s.text)
	if found == nil {
		return
	}
	bits, _ := strconv.Atoi(found[1])
	count := 1
	if found[3] != "" {
		count, _ = strconv.Atoi(found[4])
	}
	m.arrays = append(m.arrays, sharedArray{found[2], bits / 8 * count, s, owner})
}

func (m *module) readBody(f *function, s statement, depth int) {
	opcode := s.opcode()
	isDirective := strings.HasPrefix(opcode, ".")
	if f.code == 0 && !isDirective {
		f.code = s.start
	}
	switch {
	case opcode == ".loc":
		m.lines.readLocation(s.text)
		if f.at == nil {
			f.at = m.lines.current
		}
	case isDirective && f.code == 0 && depth == 1:
		m.readArray(s, f)
	case barrierOpcode.MatchString(opcode):
		f.barriers = append(f.barriers, barrier{s.end, m.lines.current})
	case strings.HasPrefix(opcode, "setmaxnreg"):
		f.limitsRegisters = true
	case strings.HasPrefix(opcode, "call"):
		f.calls = true
	case unorderedOpcode.MatchString(opcode) && !volatileShared.MatchString(opcode):
		f.unordered = append(f.unordered, m.lines.current)
	}
	if isDirective {
		return
	}
	for word := range s.words() {
		if word[0] != '%' {
			f.mentions[word] = true
		}
		if unorderedOperand.MatchString(word) {
			f.unordered = append(f.unordered, m.lines.current)
		}
	}
}

// withCallees lists a kernel and the functions that it calls by name.
func (m *module) withCallees(kernel *function) []*function {
	found := []*function{kernel}
	for i := 0; i < len(found); i++ {
		for word := range found[i].mentions {
			if callee := m.byName[word]; callee != nil && !callee.isKernel && !slices.Contains(found, callee) {
				found = append(found, callee)
			}
		}
	}
	return found
}

// arraysOf lists the shared arrays that some functions use. To touch any other would enlarge their kernel.
func (m *module) arraysOf(functions []*function) (used []sharedArray) {
	hasDynamic := false
	for _, array := range m.arrays {
		uses := func(f *function) bool { return f.mentions[array.symbol] && (array.owner == nil || array.owner == f) }
		if !slices.ContainsFunc(functions, uses) || array.bytes == 0 && hasDynamic { // dynamic arrays all start at one address
			continue
		}
		hasDynamic = hasDynamic || array.bytes == 0
		used = append(used, array)
	}
	return used
}
