package record

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Encode writes r as strict, indented JSON.
func Encode(w io.Writer, r *Record) error { return WriteJSON(w, r) }

// WriteJSON writes records, comparisons and their parts in the record's dialect. It walks the value
// itself because encoding/json refuses NaN, writes null for an empty list, and gives each of a
// result's rounds a line.
func WriteJSON(w io.Writer, value any) error {
	var e encoder
	e.scalars = json.NewEncoder(&e.out)
	e.scalars.SetEscapeHTML(false)
	e.value(reflect.ValueOf(value), "", "\n")
	if e.err != nil {
		return e.err
	}
	e.out.WriteByte('\n')
	_, err := e.out.WriteTo(w)
	return err
}

type encoder struct {
	out     bytes.Buffer
	scalars *json.Encoder
	err     error
}

type member struct {
	key   string
	value reflect.Value
}

// value writes v, which is stored under key. newline ends a line and indents the next.
func (e *encoder) value(v reflect.Value, key, newline string) {
	switch v.Kind() {
	case reflect.Invalid:
		e.out.WriteString("null")
	case reflect.Pointer, reflect.Interface:
		e.value(v.Elem(), key, newline)
	case reflect.Struct:
		e.object(structMembers(v), newline)
	case reflect.Map:
		e.object(mapMembers(v), newline)
	case reflect.Slice, reflect.Array:
		if nilMeansUnknown(key) && v.IsZero() {
			e.out.WriteString("null")
			return
		}
		e.list(v, newline)
	default:
		if v.CanFloat() && Finite(v.Float()) == nil {
			e.out.WriteString("null")
			return
		}
		e.scalar(v.Interface())
	}
}

func nilMeansUnknown(key string) bool { return key == "throttle_reasons" || key == "other_processes" }

func (e *encoder) scalar(v any) {
	if err := e.scalars.Encode(v); err != nil {
		e.err = err
		return
	}
	e.out.Truncate(e.out.Len() - len("\n"))
}

func (e *encoder) object(members []member, newline string) {
	inner := newline + "  "
	e.out.WriteByte('{')
	for i, m := range members {
		if i > 0 {
			e.out.WriteByte(',')
		}
		e.out.WriteString(inner)
		e.scalar(m.key)
		e.out.WriteString(": ")
		e.value(m.value, m.key, inner)
	}
	if len(members) > 0 {
		e.out.WriteString(newline)
	}
	e.out.WriteByte('}')
}

func (e *encoder) list(v reflect.Value, newline string) {
	inner := newline + "  "
	open, between, end := "["+inner, ","+inner, newline+"]"
	if v.Len() == 0 || v.Index(0).CanFloat() || v.Index(0).CanInt() {
		open, between, end = "[", ", ", "]"
	}
	e.out.WriteString(open)
	for i := range v.Len() {
		if i > 0 {
			e.out.WriteString(between)
		}
		e.value(v.Index(i), "", inner)
	}
	e.out.WriteString(end)
}

func structMembers(v reflect.Value) []member {
	var members []member
	for field, value := range v.Fields() {
		key, option, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Anonymous:
			members = append(members, structMembers(value)...)
		case key == "" || key == "-", option == "omitempty" && isEmpty(value):
		default:
			members = append(members, member{key, value})
		}
	}
	return members
}

func isEmpty(v reflect.Value) bool {
	if v.Kind() == reflect.Slice || v.Kind() == reflect.Map {
		return v.Len() == 0
	}
	return v.IsZero()
}

func mapMembers(v reflect.Value) []member {
	values := map[string]reflect.Value{}
	for key, value := range v.Seq2() {
		values[key.String()] = value
	}
	var members []member
	for _, key := range slices.Sorted(maps.Keys(values)) {
		members = append(members, member{key, values[key]})
	}
	return members
}
