package main

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime"
)

// oracle works the totals out row by row, with no node.
func oracle(rows []row, takeoverAt *time.Time) (t totals) {
	type loan struct {
		due                  time.Time
		offers               int
		ended, reminded, new bool
	}
	loans, early, taken := map[string]*loan{}, map[string][]string{}, false
	outcomes := map[string]*int{"A_DECLINED": &t.Declined, "A_CANCELLED": &t.Cancelled, "A_ACTIVATED": &t.Activated}
	for _, r := range rows {
		takes := !taken && takeoverAt != nil && !r.Time.Before(*takeoverAt)
		taken = taken || takes
		for _, l := range loans {
			if !l.ended && !l.reminded && !l.due.After(r.Time) {
				l.reminded, t.Reminded = true, t.Reminded+1
			}
			if !l.ended && takes {
				l.new, t.Moved = true, t.Moved+1
			}
		}
		activities := []string{r.Activity}
		if loans[r.Case] == nil && r.Activity != "A_SUBMITTED" {
			early[r.Case] = append(early[r.Case], r.Activity)
			continue
		} else if loans[r.Case] == nil {
			loans[r.Case], activities = &loan{due: r.Time.Add(720 * time.Hour), new: taken}, early[r.Case]
		}
		for _, activity := range activities {
			switch l := loans[r.Case]; {
			case l.ended:
				t.Late++
			case outcomes[activity] != nil:
				l.ended = true
				*outcomes[activity]++
			case activity == "O_SENT":
				l.offers++
			}
		}
	}
	for _, l := range loans {
		if l.new {
			t.Offers += l.offers
		}
	}
	t.Cases, t.Open = len(loans), len(loans)-t.Declined-t.Cancelled-t.Activated
	return t
}

func inMemory(t *testing.T, rows []row, takeoverAt *time.Time, maxActive int) totals {
	got, err := run(t.Context(), runtime.Config{Dir: "data", FS: vfs.NewMem(), MaxActive: maxActive}, rows, takeoverAt, io.Discard)
	require.NoError(t, err)
	return got
}

// jumbled is a log with no order within a case. Its times are multiples of ten days, so timers fall due on rows.
func jumbled(seed uint64) (rows []row) {
	random := rand.New(rand.NewPCG(seed, 0))
	activities := []string{submitted, submitted, submitted, offerSent, offerSent, offerSent, "O_SENT_BACK", "W_CALL", declined, cancelled, activated}
	at := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for range 300 {
		if random.IntN(15) == 0 {
			at = at.Add(time.Duration(1+random.IntN(4)) * 240 * time.Hour)
		}
		rows = append(rows, row{
			Case: fmt.Sprint(random.IntN(60)), Activity: activities[random.IntN(len(activities))],
			Lifecycle: []string{"", "START", "COMPLETE"}[random.IntN(3)], Time: at,
		})
	}
	return rows
}

func TestTotalsMatchTheOracle(t *testing.T) {
	for seed := range uint64(3) {
		for kind, rows := range map[string][]row{"generated": generate(seed, 80), "jumbled": jumbled(seed)} {
			first, middle, last := rows[0].Time, rows[len(rows)/2].Time, rows[len(rows)-1].Time
			for when, at := range map[string]*time.Time{
				"never": nil, "in year 1": {}, "at the first row": &first, "at a row": &middle, "just after a row": new(middle.Add(1)),
				"at the last row": &last, "after the last row": new(last.Add(1)),
			} {
				t.Run(fmt.Sprintf("%s/seed %d/%s", kind, seed, when), func(t *testing.T) {
					require.Equal(t, oracle(rows, at), inMemory(t, rows, at, int(seed))) // Also with room for one actor, and two.
				})
			}
		}
	}
}

func TestATimerThatIsDueAtARowFiresFirst(t *testing.T) {
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	due := start.Add(720 * time.Hour)
	rows := []row{
		{Case: "in time", Activity: submitted, Time: start}, {Case: "on the dot", Activity: submitted, Time: start},
		{Case: "due after the log", Activity: submitted, Time: start.Add(1)}, {Case: "on the dot", Activity: offerSent, Time: start.Add(1)},
		{Case: "in time", Activity: declined, Time: due.Add(-1)},
		{Case: "on the dot", Activity: activated, Time: due}, {Case: "on the dot", Activity: offerSent, Time: due},
	}
	require.Equal(t, totals{Cases: 3, Declined: 1, Activated: 1, Open: 1, Late: 1, Reminded: 1, Moved: 2, Offers: 1}, inMemory(t, rows, &due, 0))
}

func TestALogWithNoRowsHasNoTotals(t *testing.T) {
	require.Zero(t, inMemory(t, nil, new(time.Now()), 0))
}

func withLog(t *testing.T, text string) options {
	o := options{log: filepath.Join(t.TempDir(), "log.csv"), data: filepath.Join(t.TempDir(), "data")}
	require.NoError(t, os.WriteFile(o.log, []byte(text), 0o600))
	return o
}

func TestJSONIsAllThatIsPrintedAndAStoreIsUsedOnce(t *testing.T) {
	o := withLog(t, plain)
	o.json = true
	var stdout, stderr bytes.Buffer
	require.NoError(t, o.execute(t.Context(), &stdout, &stderr))
	require.ErrorContains(t, o.execute(t.Context(), &stdout, &stderr), "already holds a store")
	require.JSONEq(t, `{"cases":1,"declined":1,"cancelled":0,"activated":0,"open":0,"late":0,"reminded":0,"moved":0,"offers":0}`, stdout.String())
	require.Empty(t, stderr.String())
}

func TestProgressAndNotesGoToStandardError(t *testing.T) {
	var stdout, stderr bytes.Buffer
	require.NoError(t, withLog(t, plain+"8,O_SENT,COMPLETE,2030-02-01T00:00:00Z,1\n").execute(t.Context(), &stdout, &stderr))
	require.Regexp(t, `(?s)note: 1 rows are of cases with no A_SUBMITTED.*100%  3 of 3 rows`, stderr.String())
	require.Regexp(t, `(?s)^cases +1\n.*van Dongen`, stdout.String())
}

func TestABadRowWritesNothing(t *testing.T) {
	o := withLog(t, plain+"8,O_SENT\n")
	require.ErrorContains(t, o.execute(t.Context(), io.Discard, io.Discard), "log.csv: line 4")
	require.NoDirExists(t, o.data)
}
