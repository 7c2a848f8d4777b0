// Loans replays a log of loan applications through a process, in the log's own time, and prints what the node then holds.
//
//	go run ./examples/loans [--log FILE[.gz]] [--takeover-at RFC3339] [--data DIR] [--zone NAME] [--json]
//
// A_SUBMITTED starts a case, which gets one reminder if it is still open 720 hours later. The first A_DECLINED,
// A_CANCELLED or A_ACTIVATED ends it, and its later rows are late. Version 2 also counts O_SENT rows. It takes over
// before the first row at or after the takeover time, and finds each open case's count in its history.
//
// The log is CSV in time order, with the columns case, activity and time, and optionally lifecycle and amount.
// The process is modelled on the BPI Challenge 2012 log (B.F. van Dongen, Eindhoven University of Technology,
// doi:10.4121/uuid:3926db30-f712-4394-aebc-75976070e91f), which is not part of this repository.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/baton/baton/runtime"
)

const credit = `The process is modelled on the BPI Challenge 2012 log. For figures from that log, credit B.F. van Dongen,
Eindhoven University of Technology, doi:10.4121/uuid:3926db30-f712-4394-aebc-75976070e91f.`

type options struct {
	log, data  string
	takeoverAt *time.Time
	zone       *time.Location
	json       bool
}

func main() {
	var o options
	flag.StringVar(&o.log, "log", "", "the log, a CSV `file` that may be gzipped (default: a made-up log, taken over half way)")
	flag.Func("takeover-at", "the `time` at which version 2 takes over, such as 2012-02-13T07:00:00Z (default: never)", o.setTakeover)
	flag.StringVar(&o.data, "data", "", "keep the store in this `directory`, which must not hold one (default: a temporary one)")
	flag.Func("zone", "the `zone` of the log's times that have no offset, such as Europe/Amsterdam", o.setZone)
	flag.BoolVar(&o.json, "json", false, "print only the totals, as one JSON object")
	if flag.Parse(); flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "loans: unexpected argument %q: name a log with --log\n", flag.Arg(0))
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := o.execute(ctx, os.Stdout, os.Stderr)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "loans:", err)
		os.Exit(1)
	}
}

func (o *options) setTakeover(text string) error {
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return errors.New("write an RFC 3339 time, such as 2012-02-13T07:00:00Z")
	}
	o.takeoverAt = &at
	return nil
}

func (o *options) setZone(name string) (err error) {
	o.zone, err = time.LoadLocation(name)
	return err
}

func (o options) execute(ctx context.Context, stdout, stderr io.Writer) (err error) {
	rows, err := o.load()
	if err != nil {
		return err
	}
	if o.data == "" {
		if o.data, err = os.MkdirTemp("", "baton-loans-"); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(o.data)) }()
	} else if _, err := os.Stat(filepath.Join(o.data, "journal")); err == nil {
		return fmt.Errorf("%s already holds a store, and a second run would count its rows twice: delete it, or name another directory", o.data)
	}
	if n := neverSubmitted(rows); n > 0 {
		fmt.Fprintf(stderr, "note: %d rows are of cases with no %s. They stay held, and count in no total.\n", n, submitted)
	}
	if o.json {
		stderr = io.Discard
	}
	t, err := run(ctx, runtime.Config{Dir: o.data}, rows, o.takeoverAt, stderr)
	if err != nil {
		return err
	}
	return o.print(stdout, t)
}

func (o *options) load() ([]row, error) {
	if o.log != "" {
		return readFile(o.log, o.zone)
	}
	rows := generate(1, 2000)
	if o.takeoverAt == nil {
		o.takeoverAt = &rows[len(rows)/2].Time
	}
	return rows, nil
}

func neverSubmitted(rows []row) (count int) {
	started := map[string]bool{}
	for _, r := range rows {
		started[r.newCaseID()] = true
	}
	for _, r := range rows {
		if !started[r.Case] {
			count++
		}
	}
	return count
}

func (o options) print(w io.Writer, t totals) error {
	if o.json {
		return json.NewEncoder(w).Encode(t)
	}
	if err := t.print(w); err != nil || o.log == "" {
		return err
	}
	_, err := fmt.Fprint(w, "\n", credit, "\n")
	return err
}
