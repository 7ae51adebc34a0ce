package launch

import (
	"io/fs"
	"math"
	"os"
	"path"
	"strconv"
	"strings"
)

// host reads what Linux says of the machine, from its root folder.
type host struct{ root fs.FS }

func thisHost() host { return host{os.DirFS("/")} }

// HostFreeBytes is the host memory that this process can take without being killed for it. It has to
// be asked for, because malloc succeeds far past that point.
func HostFreeBytes() int64 { return thisHost().freeBytes() }

func (h host) read(name string) string {
	text, _ := fs.ReadFile(h.root, name) // what is missing is unknown
	return strings.TrimSpace(string(text))
}

// field returns what follows key on its line.
func (h host) field(name, key string) string {
	for line := range strings.Lines(h.read(name)) {
		if rest, found := strings.CutPrefix(line, key); found {
			return strings.Trim(rest, " \t:\n")
		}
	}
	return ""
}

func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64) // 0 for "max" and for nothing
	return n
}

func (h host) memInfo(key string) int64 {
	return number(strings.TrimSuffix(h.field("proc/meminfo", key), " kB")) << 10
}

func (h host) processorName() string {
	if name := h.field("proc/cpuinfo", "model name"); name != "" {
		return name
	}
	return "CPU"
}

// coreL2Bytes is one core's L2, or a typical one's where Linux does not say.
func (h host) coreL2Bytes() int64 {
	if kib := number(strings.TrimSuffix(h.read("sys/devices/system/cpu/cpu0/cache/index2/size"), "K")); kib > 0 {
		return kib << 10
	}
	return 1 << 20
}

func (h host) freeBytes() int64 {
	free := h.memInfo("MemAvailable")
	if free == 0 {
		free = math.MaxInt64
	}
	room := func(folder, limitFile, usageFile, reclaimableKey string) {
		if limit := number(h.read(path.Join(folder, limitFile))); limit > 0 {
			used := number(h.read(path.Join(folder, usageFile))) - number(h.field(path.Join(folder, "memory.stat"), reclaimableKey))
			free = min(free, max(0, limit-max(0, used)))
		}
	}
	room("sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file ")
	// In cgroup v2 any ancestor may hold the limit, as under Slurm.
	for group := path.Join("/", h.field("proc/self/cgroup", "0::")); ; group = path.Dir(group) {
		room(path.Join("sys/fs/cgroup", group), "memory.max", "memory.current", "inactive_file ")
		if group == "/" {
			return free
		}
	}
}
