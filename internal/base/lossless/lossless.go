// Package lossless takes strings that are not UTF-8, such as a file's name in Latin-1, through JSON.
// encoding/json would put U+FFFD for each stray byte, and the name would then be that of no file.
package lossless

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"unicode/utf8"
)

// The byte b, which is 0x80 or more, travels as the private-use character standIn + b, which no real name has.
const standIn = 0xF700

// Marshal is json.Marshal, but leaves < and > as they are, which keeps "add<float>" readable.
func Marshal(value any) ([]byte, error) {
	data, err := marshal(value)
	if err == nil && bytes.Contains(data, []byte(`\ufffd`)) {
		return marshal(mapStrings(reflect.ValueOf(value), escape).Interface())
	}
	return data, err
}

func marshal(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}

// Restore gives the strings of a value that was decoded from data their own bytes again.
func Restore(data []byte, pointer any) {
	if hasStandIn(data) {
		mapInPlace(reflect.ValueOf(pointer).Elem(), unescape)
	}
}

// Unmarshal is the reverse of Marshal. A number in an interface becomes a json.Number, as a seed has more
// digits than a float64.
func Unmarshal(data []byte, pointer any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err := decoder.Decode(pointer)
	Restore(data, pointer)
	return err
}

// hasStandIn looks for the first two of the three bytes of such a character.
func hasStandIn(data []byte) bool {
	return bytes.Contains(data, []byte("\xef\x9e")) || bytes.Contains(data, []byte("\xef\x9f"))
}

func escape(text string) string {
	var out strings.Builder
	for i, c := range text {
		if c == utf8.RuneError && !strings.HasPrefix(text[i:], "\ufffd") {
			c = standIn + rune(text[i])
		}
		out.WriteRune(c)
	}
	return out.String()
}

func unescape(text string) string {
	var out []byte
	for _, c := range text {
		if c >= standIn+0x80 && c <= standIn+0xFF {
			out = append(out, byte(c-standIn))
		} else {
			out = utf8.AppendRune(out, c)
		}
	}
	return string(out)
}

// mapStrings returns a copy of v in which every string that JSON holds has been changed.
func mapStrings(v reflect.Value, change func(string) string) reflect.Value {
	out := reflect.New(v.Type()).Elem()
	out.Set(v)
	mapInPlace(out, change)
	return out
}

// mapInPlace replaces pointers, slices and maps by copies, and so changes nothing that they lead to.
func mapInPlace(v reflect.Value, change func(string) string) {
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() || field.Anonymous {
				mapInPlace(value, change)
			}
		}
	case !v.CanSet() || v.IsZero():
	case kind == reflect.String:
		v.SetString(change(v.String()))
	case kind == reflect.Interface:
		v.Set(mapStrings(v.Elem(), change))
	case kind == reflect.Pointer:
		v.Set(mapStrings(v.Elem(), change).Addr())
	case kind == reflect.Slice:
		v.Set(reflect.AppendSlice(v.Slice3(0, 0, 0), v))
		for i := range v.Len() {
			mapInPlace(v.Index(i), change)
		}
	case kind == reflect.Map:
		copied := reflect.MakeMap(v.Type())
		for key, value := range v.Seq2() {
			copied.SetMapIndex(mapStrings(key, change), mapStrings(value, change))
		}
		v.Set(copied)
	}
}
