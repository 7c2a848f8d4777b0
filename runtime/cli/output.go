package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/mattn/go-runewidth"
)

// tableRows is how many rows of a table are held to find its columns' widths.
const tableRows = 1000

// escape spells out the characters that would command a terminal, break a line or reorder what follows.
func escape(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// table prints aligned columns. Every cell is escaped.
type table struct {
	to     io.Writer
	rows   [][]string
	widths []int
	err    error
}

func (t *table) add(cells ...string) {
	for i := range cells {
		if cells[i] = escape(cells[i]); i == len(t.widths) {
			t.widths = append(t.widths, 0)
		}
		t.widths[i] = max(t.widths[i], runewidth.StringWidth(cells[i]))
	}
	if t.rows = append(t.rows, cells); len(t.rows) == tableRows {
		t.err = t.flush()
	}
}

// section ends the columns so far, and leaves a blank line.
func (t *table) section() {
	t.add("")
	t.err, t.widths = t.flush(), nil
}

// field adds a name and its value, unless that is empty.
func (t *table) field(name, value string) {
	if value != "" {
		t.add(name, value)
	}
}

func (t *table) flush() error {
	var b strings.Builder
	for _, row := range t.rows {
		var line strings.Builder
		for i, cell := range row[:len(row)-1] {
			line.WriteString(runewidth.FillRight(cell, t.widths[i]+2))
		}
		b.WriteString(strings.TrimRight(line.String()+row[len(row)-1], " ") + "\n")
	}
	t.rows = t.rows[:0]
	_, err := io.WriteString(t.to, b.String())
	return errors.Join(t.err, err)
}

func printJSON[T any](to io.Writer, value T) error {
	encoder := json.NewEncoder(to)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// show prints one value: as JSON, or as the table that describe fills.
func show[T any](s *session, value T, describe func(*table, T)) error {
	if s.json {
		return printJSON(s.Stdout, value)
	}
	t := &table{to: s.Stdout}
	describe(t, value)
	return t.flush()
}

// showList prints items as they come: as JSON Lines, or as a table whose rows describe adds.
func showList[T any](s *session, items iter.Seq2[T, error], header string, describe func(*table, T)) error {
	t, empty := &table{to: s.Stdout}, true
	for item, err := range items {
		switch {
		case err != nil:
		case s.json:
			err = printJSON(s.Stdout, item)
		default:
			if empty {
				t.add(strings.Fields(header)...)
			}
			describe(t, item)
			err = t.err
		}
		if empty = false; err != nil {
			return errors.Join(err, t.flush())
		}
	}
	if empty {
		s.note("There are none.")
	}
	return t.flush()
}

// listOf returns a list that has been read, or the error of reading it, as showList takes it.
func listOf[T any](items []T, err error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
		if err != nil {
			yield(*new(T), err)
		}
	}
}

// note tells a person something that is no part of the result.
func (s *session) note(text string) {
	if !s.json {
		fmt.Fprintln(s.Stderr, escape(text))
	}
}

func when(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

func number[N int | int64 | uint64](n N) string { return fmt.Sprint(n) }

// counted returns "1 event" or "2 events".
func counted[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

// words joins the parts that are not empty.
func words(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, " ")
}

// labelled returns a value after its label, or nothing if the value is empty.
func labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + " " + value
}

// flagged returns a label if it holds.
func flagged(label string, holds bool) string {
	if !holds {
		return ""
	}
	return label
}
