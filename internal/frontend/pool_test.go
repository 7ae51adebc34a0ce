package frontend

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

func TestTasksStartInOrderAndMayShareOutWork(t *testing.T) {
	pool := NewPool(t.Context(), 1, nil)
	var order []int
	var done sync.WaitGroup
	for task := range 20 {
		done.Add(1)
		pool.Go(func(context.Context) {
			defer done.Done()
			// The only slot is this task's own, so waiting for another would never end.
			_ = pool.Each(3, func(i int) error {
				order = append(order, 3*task+i)
				return nil
			})
		})
	}
	done.Wait()
	pool.Close()
	if len(order) != 60 || !slices.IsSorted(order) {
		t.Errorf("the order is %v", order)
	}
}

func TestABuildIsMadeOnceAndItsErrorOutlivesTheProcess(t *testing.T) {
	var builds atomic.Int64
	broken := map[string]*BuildError{}
	for range 2 {
		pool := NewPool(t.Context(), 4, broken)
		pool.OnBroken = func(key string, err *BuildError) { broken[key] = err }
		err := pool.Each(8, func(int) error {
			_, err := Once(pool, "k.cu", func(context.Context) (*int, error) {
				builds.Add(1)
				return nil, &BuildError{"expected a semicolon"}
			})
			return err
		})
		if !IsBuildError(err) {
			t.Errorf("got %v", err)
		}
		pool.Close()
	}
	if builds.Load() != 1 {
		t.Errorf("it was built %d times", builds.Load())
	}
}
