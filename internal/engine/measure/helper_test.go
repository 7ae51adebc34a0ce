package measure

import (
	"slices"
	"testing"

	"cudakit/internal/result/record"
)

func TestOurOwnHelperIsNoOtherUser(t *testing.T) {
	for _, test := range []struct {
		listed, want []int
		helper       int
	}{{[]int{7, 8}, []int{7}, 8}, {[]int{0, 0}, []int{0}, 8}, {[]int{7}, []int{7}, 8}, {[]int{0}, []int{0}, 0}} {
		var listed []record.Process
		for _, pid := range test.listed {
			listed = append(listed, record.Process{PID: pid})
		}
		if got := withoutHelper(listed, test.helper); !slices.EqualFunc(got, test.want, func(p record.Process, pid int) bool { return p.PID == pid }) {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}
