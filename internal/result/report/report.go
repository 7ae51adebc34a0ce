// Package report shows records. For people, a view turns records into a document, which is drawn for
// a terminal, as Markdown or as HTML; the formats for programs are written straight from the records.
// Any text in a record may be a user's, so each writer escapes all of it.
package report

import (
	"bytes"
	"io"
	"slices"
	"strings"

	"cudakit/internal/base/failure"
	"cudakit/internal/base/quantity"
	"cudakit/internal/result/record"
)

// Format is a way of writing output. The empty Format is Table.
type Format string

// The formats.
const (
	Table      Format = "table"
	JSON       Format = "json"
	CSV        Format = "csv"
	Markdown   Format = "markdown"
	Benchstat  Format = "benchstat"
	HTML       Format = "html"
	Prometheus Format = "prometheus"
	JUnit      Format = "junit"
)

// Formats lists every format, for help and completion.
func Formats() []Format {
	return []Format{Table, JSON, CSV, Markdown, Benchstat, HTML, Prometheus, JUnit}
}

// PlainFormats are those of what is not a record: a listing or a comparison.
func PlainFormats() []Format { return []Format{Table, JSON, CSV, Markdown} }

// ParseFormat reads a format's name in any case; "md" is Markdown.
func ParseFormat(name string) (Format, error) { return ParseFormatAmong(name, Formats()) }

// ParseFormatAmong is ParseFormat for a command that has only some formats.
func ParseFormatAmong(name string, allowed []Format) (Format, error) {
	format := Format(strings.ToLower(strings.TrimSpace(name)))
	if format == "md" {
		format = Markdown
	}
	if !slices.Contains(allowed, format) {
		return "", failure.Input.Errorf("this command has no format %q; use %s", name, alternatives(allowed))
	}
	return format, nil
}

func checkFormat(format Format, subject string, allowed ...Format) error {
	if format == "" || slices.Contains(allowed, format) {
		return nil
	}
	return failure.Input.Errorf("%s cannot be written as %q; use %s", subject, format, alternatives(allowed))
}

func alternatives(formats []Format) string { return quantity.Alternatives(mapped(formats, verbatim)) }

// Options say how to write.
type Options struct {
	Format Format
	Color  bool // for Table alone
	// Verbose adds the routine notes, and all of a long message. A page of HTML always has them.
	Verbose bool
	// JustRan means that the reader has typed the record's command, so a terminal need not repeat it.
	JustRan bool
	// Files, if not nil, has the file that each record came from.
	Files []string
	// Unreadable are the files that should have been among the records.
	Unreadable []record.Unreadable
}

// Write shows one record, or several side by side. What is shown is decided by what they hold.
func Write(w io.Writer, records []*record.Record, o Options) error {
	if err := checkFormat(o.Format, "a record", Formats()...); err != nil {
		return err
	}
	if len(records) == 0 {
		return failure.Input.Errorf("there is no record to show; name a file written by --save")
	}
	switch o.Format {
	case JSON:
		if len(records)+len(o.Unreadable) == 1 {
			return record.Encode(w, records[0])
		}
		return record.EncodeList(w, records, o.Unreadable)
	case CSV:
		return writeRecordsCSV(w, records, o.Unreadable)
	case Benchstat:
		return writeBenchstat(w, records, o.Unreadable)
	case Prometheus:
		return writePrometheus(w, records, o.Unreadable)
	case JUnit:
		return writeJUnit(w, records, o.Unreadable)
	default:
		return viewOf(records, o).write(w, o)
	}
}

func (d *document) write(w io.Writer, o Options) error {
	var out bytes.Buffer
	var err error
	d.arrange()
	switch o.Format {
	case Markdown:
		err = drawMarkdown(&out, d)
	case HTML:
		err = drawHTML(&out, d)
	default:
		err = drawTerminal(&out, d, o.Color)
	}
	if err == nil {
		_, err = out.WriteTo(w)
	}
	return err
}
