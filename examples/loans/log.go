package main

import (
	"bufio"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxField      = 512 // The longest ID that a node takes by default.
	maxTitleLines = 20
)

// readFile reads a whole log, so that a bad row is found before anything is written.
func readFile(path string, zone *time.Location) ([]row, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer io.ReadCloser(file).Close()
	rows, err := readLog(file, zone)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return rows, nil
}

// readLog reads CSV, gzipped or not. zone is that of times with no offset. If it is nil, they are refused.
func readLog(from io.Reader, zone *time.Location) (_ []row, err error) {
	raw := bufio.NewReader(from)
	from = raw
	if magic, _ := raw.Peek(2); string(magic) == "\x1f\x8b" {
		if from, err = gzip.NewReader(raw); err != nil {
			return nil, fmt.Errorf("cannot unzip it: %w", err)
		}
	}
	text := bufio.NewReader(transform.NewReader(from, textunicode.BOMOverride(transform.Nop)))
	h, err := readHeader(text)
	if err != nil {
		return nil, err
	}
	return h.readRows(text, zone)
}

// header is the line that names the columns.
type header struct {
	line      int
	separator rune
	names     []string
}

// readHeader passes over titles and empty lines.
func readHeader(text *bufio.Reader) (header, error) {
	for number := 1; number <= maxTitleLines; number++ {
		line, err := text.ReadString('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return header{}, err
		}
		if strings.Contains(strings.TrimRight(line, "\r\n"), "\r") {
			return header{}, fmt.Errorf("line %d ends in a carriage return alone: save the file with LF or CRLF line ends", number)
		}
		for _, separator := range ",;\t|" {
			names, _ := newCSV(strings.NewReader(strings.ToLower(line)), separator).Read() // A title need not be CSV.
			h := header{number, separator, trim(names)}
			if h.has("case") && h.has("activity") && h.has("time") {
				return h, h.checkRepeats()
			}
		}
	}
	return header{}, errors.New("line 1: the file must be UTF-8 CSV that begins with a header naming the columns case, activity and time")
}

func newCSV(from io.Reader, separator rune) *csv.Reader {
	r := csv.NewReader(from)
	r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = separator, -1, separator != '\t'
	return r
}

func trim(fields []string) []string {
	for i, field := range fields {
		fields[i] = strings.TrimSpace(field)
	}
	return fields
}

func (h header) has(name string) bool { return slices.Contains(h.names, name) }

func (h header) checkRepeats() error {
	for i, name := range h.names {
		if name != "" && slices.Index(h.names, name) < i {
			return fmt.Errorf("line %d: two columns are named %.60q", h.line, name)
		}
	}
	return nil
}

func (h header) readRows(text io.Reader, zone *time.Location) (rows []row, _ error) {
	records, times := newCSV(text, h.separator), newTimeParser(zone)
	records.ReuseRecord = true
	for {
		fields, err := records.Read()
		if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, fmt.Errorf("line %d: %w", h.line+bad.StartLine, bad.Err)
		} else if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, fmt.Errorf("cannot read past row %d: %w", len(rows), err)
		}
		if blank(trim(fields)) {
			continue
		}
		r, err := h.parse(fields, times)
		if err == nil && len(rows) > 0 {
			err = checkOrder(rows[len(rows)-1], r)
		}
		if err != nil {
			line, _ := records.FieldPos(0)
			return nil, fmt.Errorf("line %d: %w", h.line+line, err)
		}
		rows = append(rows, r)
	}
}

func blank(fields []string) bool {
	return !slices.ContainsFunc(fields, func(field string) bool { return field != "" })
}

func (h header) parse(fields []string, times timeParser) (r row, err error) {
	if width := len(h.names); !blank(h.names[min(len(fields), width):]) || !blank(fields[min(len(fields), width):]) {
		return r, fmt.Errorf("it has %d fields, and the header has %d", len(fields), width)
	}
	var when string
	columns := map[string]*string{"case": &r.Case, "activity": &r.Activity, "lifecycle": &r.Lifecycle, "time": &when, "amount": &r.Amount}
	for i, name := range h.names {
		if to := columns[name]; to != nil {
			if err := checkField(name, fields[i]); err != nil {
				return r, err
			}
			*to = fields[i]
		}
	}
	r.Time, err = times.parse(when)
	return r, err
}

func checkField(name, value string) error {
	switch {
	case value == "" && name != "lifecycle" && name != "amount":
		return fmt.Errorf("the %s is empty", name)
	case len(value) > maxField:
		return fmt.Errorf("the %s is longer than %d bytes", name, maxField)
	case !utf8.ValidString(value):
		return fmt.Errorf("the %s %.60q is not UTF-8: save the file as UTF-8", name, value)
	case strings.ContainsFunc(value, unicode.IsControl):
		return fmt.Errorf("the %s %.60q holds a line break or another control character", name, value)
	case name == "amount" && value != "" && !strings.ContainsFunc(value, unicode.IsDigit): // It is kept as it is spelled.
		return fmt.Errorf("the amount %.60q is not a number", value)
	}
	return nil
}

func checkOrder(before, r row) error {
	if r.Time.Before(before.Time) {
		return fmt.Errorf("its time, %s, is earlier than that of the row before it, %s: sort the log by time",
			r.Time.Format(time.RFC3339Nano), before.Time.Format(time.RFC3339Nano))
	}
	return nil
}
