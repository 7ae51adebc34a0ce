package quantity

import (
	"flag"
	"testing"
)

// TestMain fixes the seed of the property tests. -rapid.seed still overrides it.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	m.Run()
}
