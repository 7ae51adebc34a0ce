package npy

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// dictionary is the unread part of a header, which is a Python literal such as
// {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
type dictionary struct{ rest string }

func parseDictionary(text string) (layout, error) {
	d := dictionary{text}
	var l layout
	if !d.take("{") {
		return l, d.malformed("{")
	}
	seen := map[string]bool{}
	err := d.items("}", func() error {
		key, ok := d.quoted()
		if !ok || !d.take(":") {
			return d.malformed("a key and a colon")
		}
		seen[key] = true
		return d.value(key, &l)
	})
	if err != nil {
		return l, err
	}
	d.skipSpace()
	if d.rest != "" {
		return l, d.malformed("its end")
	}
	for _, key := range []string{"descr", "fortran_order", "shape"} {
		if !seen[key] {
			return l, fmt.Errorf("the header lacks %q; save the array again with numpy.save", key)
		}
	}
	return l, nil
}

func (d *dictionary) value(key string, l *layout) (err error) {
	switch key {
	case "descr":
		if d.take("[") || d.take("(") || d.take("{") {
			return errors.New("it is a structured array; save one field of it, as in numpy.save(path, a['x'])")
		}
		descr, ok := d.quoted()
		if !ok {
			return d.malformed("a type")
		}
		l.element, l.bigEndian, err = parseDescr(descr)
		return err
	case "fortran_order":
		l.fortran = d.take("True")
		if !l.fortran && !d.take("False") {
			return d.malformed("True or False")
		}
		return nil
	case "shape":
		l.shape, err = d.shape()
		return err
	}
	return fmt.Errorf("the header has the unknown key %.20q; save the array again with numpy.save", key)
}

func (d *dictionary) shape() (shape []int64, err error) {
	if !d.take("(") {
		return nil, d.malformed("a shape")
	}
	err = d.items(")", func() error {
		d.skipSpace()
		rest := strings.TrimLeft(d.rest, "0123456789")
		n, err := strconv.ParseInt(d.rest[:len(d.rest)-len(rest)], 10, 64)
		if err != nil {
			return d.malformed("a length from 0 to 2^63 - 1")
		}
		if len(shape) == maxDimensions {
			return errDimensions
		}
		d.rest = strings.TrimPrefix(rest, "L") // Python 2's long integers
		shape = append(shape, n)
		return nil
	})
	return shape, err
}

// items reads a comma list up to its closing bracket. The last comma is optional.
func (d *dictionary) items(closer string, item func() error) error {
	for !d.take(closer) {
		if err := item(); err != nil {
			return err
		}
		if !d.take(",") && !strings.HasPrefix(d.rest, closer) {
			return d.malformed("a comma or " + closer)
		}
	}
	return nil
}

func (d *dictionary) quoted() (text string, ok bool) {
	for _, quote := range []string{"'", `"`} {
		if d.take(quote) {
			text, d.rest, ok = strings.Cut(d.rest, quote)
			return text, ok
		}
	}
	return "", false
}

func (d *dictionary) take(token string) (found bool) {
	d.skipSpace()
	d.rest, found = strings.CutPrefix(d.rest, token)
	return found
}

func (d *dictionary) skipSpace() { d.rest = strings.TrimLeft(d.rest, " \t\r\n") }

func (d *dictionary) malformed(expected string) error {
	return fmt.Errorf("the header is malformed: expected %s at %.24q; save the array again with numpy.save",
		expected, strings.TrimSpace(d.rest))
}
