package lossless

import (
	"reflect"
	"testing"
	"unicode/utf8"
)

type named struct{ Name string }

type message struct {
	named
	Files []string
	Old   *named
	Cases map[string]any
	Empty []string
}

func FuzzEveryStringComesBack(f *testing.F) {
	for _, text := range []string{"plain<float>", "caf\xe9.cu", "café", "\ufffd", `\ufffd`, "\xef\x9e"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if unescape(text) != string([]rune(text)) {
			t.Skip("it has a stand-in")
		}
		build := func() message {
			return message{named{text}, []string{"", text}, &named{text}, map[string]any{text: text}, []string{}}
		}
		sent := build()
		data, err := Marshal(&sent)
		var got message
		if err != nil || !utf8.Valid(data) || Unmarshal(data, &got) != nil || !reflect.DeepEqual(got, build()) {
			t.Errorf("%q went as %s (%v), and came back as %+v", text, data, err, got)
		}
		if !reflect.DeepEqual(sent, build()) {
			t.Errorf("Marshal changed its argument to %+v", sent)
		}
	})
}
