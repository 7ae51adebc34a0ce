package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"

	"cudakit/internal/result/record"
)

// junitTotals has no count of skipped tests, which Jenkins' xUnit schema allows only on a suite.
type junitTotals struct {
	Tests    int          `xml:"tests,attr"`
	Failures int          `xml:"failures,attr"`
	Errors   int          `xml:"errors,attr"`
	Time     junitSeconds `xml:"time,attr"`
}

// junitSeconds is written without an exponent, which the schema would refuse.
type junitSeconds float64

func (s junitSeconds) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%.3f", float64(s)), nil }

type junitReport struct {
	XMLName xml.Name `xml:"testsuites"`
	junitTotals
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name      string `xml:"name,attr"`
	Hostname  string `xml:"hostname,attr,omitempty"`
	Timestamp string `xml:"timestamp,attr,omitempty"`
	junitTotals
	Skipped  int         `xml:"skipped,attr"`
	Cases    []junitCase `xml:"testcase"`
	Warnings string      `xml:"system-err,omitempty"`
}

type junitCase struct {
	Name     string        `xml:"name,attr"`
	Class    string        `xml:"classname,attr"`
	Time     junitSeconds  `xml:"time,attr"` // 0 for a result, whose wall time is not recorded
	Failure  *junitMessage `xml:"failure"`
	Error    *junitMessage `xml:"error"`
	Skipped  *junitMessage `xml:"skipped"`
	Output   string        `xml:"system-out,omitempty"`
	Warnings string        `xml:"system-err,omitempty"`
}

// junitMessage has its text twice, because some viewers show the attribute and others the body.
type junitMessage struct {
	Message string `xml:"message,attr"`
	Body    string `xml:",chardata"`
}

func message(text string) *junitMessage {
	return &junitMessage{printable(text), strings.Join(printableLines(text), "\n")}
}

func warningLines(warnings ...string) string {
	return strings.Join(mapped(warnings, func(warning string) string { return "warning: " + printable(warning) }), "\n")
}

func (t *junitTotals) count(c junitCase) {
	t.Tests++
	t.Time += c.Time
	switch {
	case c.Failure != nil:
		t.Failures++
	case c.Error != nil:
		t.Errors++
	}
}

func (s *junitSuite) count(c junitCase) {
	s.junitTotals.count(c)
	if c.Skipped != nil {
		s.Skipped++
	}
}

// writeJUnit writes a suite for each record, with a test for each check and each result.
func writeJUnit(w io.Writer, records []*record.Record, unreadable []record.Unreadable) error {
	var report junitReport
	for i, runner := range runnerNames(records, nil) {
		r := records[i]
		if r.Suite != nil {
			runner = "cudakit" // a test's history must outlast the machine that ran it
		}
		suite := junitSuite{
			Name:     printable(joined(" ", "cudakit", commandOf(r), around("(", r.Backend, " backend)"))),
			Hostname: printable(r.Host), Timestamp: printable(r.Created), Warnings: warningLines(recordWarnings(r)...),
		}
		add := func(c junitCase, device string) {
			c.Name, c.Class = printable(c.Name), printable(runner+"."+cmp.Or(device, "machine"))
			suite.Cases = append(suite.Cases, c)
			suite.count(c)
			report.count(c)
		}
		for _, check := range r.Checks {
			add(checkCase(check), checkDevice(r, check))
		}
		for _, row := range suiteRows(r) {
			add(row.junitCase(), deviceName(r, row.Device))
		}
		if r.Trace != nil {
			add(traceCase(r), "")
		}
		if r.Unfinished {
			add(junitCase{Name: "finished", Error: message("the run did not finish")}, "")
		}
		if why := unjudged(r); why != "" {
			add(junitCase{Name: "comparison", Error: message(why)}, "")
		}
		for _, shard := range r.MissingShards {
			add(junitCase{Name: "shard " + shard.String(), Error: message("its record is missing")}, "")
		}
		report.Suites = append(report.Suites, suite)
	}
	for _, u := range unreadable {
		c := junitCase{Name: printable(u.File), Class: "unreadable", Error: message(u.Cause)}
		suite := junitSuite{Name: "cudakit report", Cases: []junitCase{c}}
		suite.count(c)
		report.count(c)
		report.Suites = append(report.Suites, suite)
	}
	text, err := xml.MarshalIndent(report, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}

func checkCase(check record.Check) junitCase {
	c := junitCase{Name: check.Name, Time: junitSeconds(check.Seconds)}
	switch text := joined("; ", check.Detail, check.Remedy); check.Status {
	case record.Fail:
		c.Failure = message(text)
	case record.Skip:
		c.Skipped = message(text)
	case record.Warn:
		c.Warnings = warningLines(text)
	default:
		c.Output = printable(text)
	}
	return c
}

func resultCase(r record.Result) junitCase {
	c := junitCase{Name: r.Label(), Warnings: warningLines(r.Warnings.Texts()...)}
	switch why := message(joined(": ", string(statusOf(r)), r.Reason)); {
	case r.Wrong():
		c.Failure = why
	case r.Status == record.Failed, r.Status == record.NotRun:
		c.Error = why
	case r.Status != record.OK:
		c.Skipped = why
	default:
		c.Output = printable(joined(", ", timeUS.phrase(r), bandwidth.phrase(r), verification(r), worstErrorText(r), uncheckedText(r),
			around("host ", hostTime.phrase(r), ""), around("launches: ", launchesText(r), "")))
		c.Output = joined("\n", append([]string{c.Output}, mapped(slices.Concat(assumptionLines(r), explanationLines(r)), printable)...)...)
	}
	return c
}
