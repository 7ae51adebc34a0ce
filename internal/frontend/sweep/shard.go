package sweep

import (
	"fmt"
	"strconv"
	"strings"

	"cudakit/internal/result/record"
)

// ParseShard reads "2/8", the second of eight shards.
func ParseShard(text string) (record.Shard, error) {
	first, second, _ := strings.Cut(text, "/")
	index, indexErr := strconv.Atoi(strings.TrimSpace(first))
	count, countErr := strconv.Atoi(strings.TrimSpace(second))
	switch {
	case indexErr != nil || countErr != nil:
		return record.Shard{}, fmt.Errorf("%q is not a shard; write 2/8 for the second of eight", text)
	case count < 1 || count > record.MaxShards:
		return record.Shard{}, fmt.Errorf("%q has %d shards; give 1 to %d", text, count, record.MaxShards)
	case index < 1 || index > count:
		return record.Shard{}, fmt.Errorf("there is no shard %s; shards count from 1, so give 1/%d to %[2]d/%[2]d", text, count)
	}
	return record.Shard{Index: index, Count: count}, nil
}
