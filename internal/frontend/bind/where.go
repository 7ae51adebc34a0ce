package bind

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"cudakit/internal/base/expr"
	"cudakit/internal/base/failure"
)

// readConditions reads the values of --where.
func readConditions(texts []string) (all []*expr.Condition, err error) {
	for _, text := range texts {
		condition, err := expr.ParseCondition(text)
		if err != nil {
			return nil, failure.InFlag("--where", err)
		}
		all = append(all, condition)
	}
	return all, nil
}

// allow reports whether the conditions hold, leaving out those with a name that has no value yet. One
// that cannot be computed, as when it divides by zero, does not hold.
func allow(conditions []*expr.Condition, vars map[string]int64) bool {
	for _, condition := range conditions {
		if holds, _ := condition.Holds(vars); !holds && unknownName(condition, vars) == "" {
			return false
		}
	}
	return true
}

func unknownName(condition *expr.Condition, vars map[string]int64) string {
	for _, name := range condition.Names() {
		if _, known := vars[name]; !known {
			return name
		}
	}
	return ""
}

// isOnlyBaseline is true of captured code beside an edit. It has no settings, and runs wherever the edit does.
func (e *Entry) isOnlyBaseline() bool { return e.Recording != nil && e.Recording.KeepsGeometry }

func (b *binding) conditions() []*expr.Condition {
	if b.isOnlyBaseline() {
		return nil
	}
	return b.sweep.conditions
}

// checkConditionNames refuses a condition that could never be applied.
func (b *binding) checkConditionNames() error {
	for _, condition := range b.conditions() {
		if name := unknownName(condition, b.vars); name != "" {
			return fmt.Errorf("--where: the name %q is unknown; use one of %s", name, strings.Join(slices.Sorted(maps.Keys(b.vars)), ", "))
		}
	}
	return nil
}
