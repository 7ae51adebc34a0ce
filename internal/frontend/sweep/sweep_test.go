package sweep

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestAxis(t *testing.T) {
	accepted := map[string][]string{
		"2^10..2^12": {"1024", "2048", "4096"}, "3, 1..4 ,2^20,3": {"3", "1", "2", "4", "2^20"}, "1k..5k": {"1000", "2000", "4000", "5000"},
		"7..7": {"7"}, "65, 536": {"65", "536"}, "65_536": {"65_536"}, "2^62..9223372036854775807": {"4611686018427387904", "9223372036854775807"},
	}
	for _, list := range []string{
		"64,128,256", "128,256,512", "512,256,128", "100,200", "1,2,4", "32,128", "1,256", "1,100", "10,100,1000", "96,192,384",
		"255,256,257", "250,500,750", "0,100", "0,500", "132,264,528", "0.5,0.25", "1,0", "f32,f16", "16x16,32x8", "-1,1",
	} {
		accepted[list] = strings.Split(list, ",")
	}
	accepted["cdiv(100,3),2*4..4*4"], accepted["@a,b.npy"] = []string{"cdiv(100,3)", "8", "16"}, []string{"@a,b.npy"}
	for text, want := range accepted {
		if got, err := NewAxis("--n", text); err != nil || !slices.Equal(got.Values, want) {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
	refused := map[string][]string{
		"ambiguous": {"1,000,000", "1,024", "16,384", "32,768", "262,144", "524,288", "16,777,216", "65,535", "2,147,483,649",
			"12,345", "123,456,789", "999,999", "1,500", "1,920", "1,000..8,000", "1,00,000"},
		"write 65_536 for one number, or '65, 536' for a list": {"65,536"},
		"empty item": {"", "1,,2", "1,", ",1"}, "backwards": {"8..2"}, "from 0": {"0..8"},
		"not a range": {"..8", "8..", "1...8", "1..2..4"}, "in the range": {"a..b", "1..2^63", "0.5..2"},
	}
	for cause, texts := range refused {
		for _, text := range texts {
			if _, err := NewAxis("--n", text); err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("%q: got %v, want an error with %q", text, err, cause)
			}
		}
	}
}

func TestABlockListIsNoNumberWithThousands(t *testing.T) {
	if got, err := NewAxis("--block", "32,768"); err != nil || len(got.Values) != 2 {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := NewAxis("--block", "1,024"); err == nil {
		t.Error("1,024 may be one block, and was taken for two")
	}
}

func TestPointsComeLazilyWithTheLastAxisFastest(t *testing.T) {
	small := Space{{Values: []string{"a", "b"}}, {}, {Values: []string{"1", "2"}}}
	if got := fmt.Sprint(slices.Collect(small.Points())); got != "[[a  1] [a  2] [b  1] [b  2]]" || small.Size() != 4 {
		t.Errorf("got %s, of size %d", got, small.Size())
	}
	huge := slices.Repeat(Space{{Values: strings.Fields("0 1 2 3 4 5 6 7 8 9")}}, 30)
	for point := range huge.Points() {
		if len(point) != 30 || huge.Size() != MaxCases+1 {
			t.Errorf("got %v, of size %d", point, huge.Size())
		}
		break
	}
}
