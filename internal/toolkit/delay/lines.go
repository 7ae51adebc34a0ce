package delay

import (
	"regexp"
	"strconv"
)

// sourceLines follows the .file and .loc directives that -lineinfo adds.
type sourceLines struct {
	files   map[string]string    // paths, by number
	latest  map[string]*location // by "file line column", which is how a later .loc names its caller
	current *location
}

type location struct {
	file   string // its number
	line   int
	caller *location // where its function was inlined, or nil
}

var (
	fileDirective = regexp.MustCompile(`^\.file\s+(\d+)\s+("(?:[^"\\]|\\.)*")`)
	locDirective  = regexp.MustCompile(`^\.loc\s+((\d+) (\d+) \d+)(?:.*inlined_at (\d+ \d+ \d+))?`)
)

func (l *sourceLines) readFile(directive string) {
	if found := fileDirective.FindStringSubmatch(directive); found != nil {
		l.files[found[1]], _ = strconv.Unquote(found[2])
	}
}

func (l *sourceLines) readLocation(directive string) {
	found := locDirective.FindStringSubmatch(directive)
	if found == nil {
		return
	}
	line, _ := strconv.Atoi(found[3])
	if line == 0 { // code that the compiler merged from several lines
		l.current = nil
		return
	}
	l.current = &location{found[2], line, l.latest[found[4]]}
	l.latest[found[1]] = l.current
}

// barrierHeader matches the files of cuda::barrier and of a grid's sync.
var barrierHeader = regexp.MustCompile(`/(?:__barrier/\w+|cooperative_groups/details/sync)\.h$`)

// isInBarrier reports whether code is part of one of CUDA's own barriers. Those use atomics and the
// clock only to wait, which no result shows.
func (l *sourceLines) isInBarrier(at *location, isOwn func(path string) bool) bool {
	for ; at != nil && !isOwn(l.files[at.file]); at = at.caller {
		if barrierHeader.MatchString(l.files[at.file]) {
			return true
		}
	}
	return false
}

// resolve returns the innermost line that the user wrote, so that a barrier in CUDA's headers is known
// by its call. Failing that it returns the outermost.
func (l *sourceLines) resolve(at *location, isOwn func(path string) bool) (path string, line int) {
	for ; at != nil; at = at.caller {
		path = l.files[at.file]
		line = at.line
		if isOwn(path) {
			break
		}
	}
	return path, line
}
