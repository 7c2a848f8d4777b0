package transfer

import (
	"cmp"
	"iter"
	"strings"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/transfer/table"
)

// follower brings the target to the state that views of the old store show.
//
// The first views give the cut. A scan takes what was there at the cut, and the old store's log has every change
// since. The scans may go on in later views: the log is then taken first, so no row is older than a change to it.
type follower struct {
	*builder
	// rewriter is nil unless there is a transform.
	rewriter *rewriter
	// doing is its stage, and changes counts those that it has taken from the log.
	doing   Stage
	changes int
}

// cut sets where history ends and the log begins.
func (f *follower) cut(views []journal.View) {
	var subscriptions []*storepb.Subscription
	for _, s := range journal.Rows[storepb.Subscription](views[keys.Home], keys.Subscriptions(), journal.Ascending) {
		subscriptions = append(subscriptions, s)
	}
	for p, v := range views {
		s := f.job.Sources[p]
		s.Cut, s.TurnsLogged = journal.FeedEnd(v), journal.LastChange(v)
		s.Reached, s.Delivered, s.RowsLogged = s.Cut, deliveredBy(subscriptions, p, s.Cut), s.TurnsLogged
		s.NextRow = []byte(v.Partition().All().Lo)
	}
}

// begun reports whether a job has its cut.
func begun(job *storepb.CopyJob) bool { return len(job.Sources[keys.Home].NextRow) > 0 }

// catchUp returns when the target durably has all that the views have.
func (f *follower) catchUp(views []journal.View) error {
	if !begun(f.job) {
		f.cut(views)
	}
	if f.scope != nil {
		f.scope.learn(views[keys.Home])
	}
	if err := viewError(views); err != nil {
		return err
	} else if err := f.takeTurns(views); err != nil {
		return err
	}
	for _, step := range []func(journal.View, *storepb.CopyJob_Source) error{f.loggedRows, f.rows} {
		if err := f.inEach(views, step); err != nil {
			return err
		}
	}
	return f.sync()
}

func viewError(views []journal.View) (err error) {
	for _, v := range views {
		err = cmp.Or(err, v.Err())
	}
	return err
}

func (f *follower) inEach(views []journal.View, step func(journal.View, *storepb.CopyJob_Source) error) error {
	for p, v := range views {
		if err := cmp.Or(step(v, f.job.Sources[p]), viewError(views)); err != nil {
			return err
		}
	}
	return nil
}

// takeTurns finishes the round that a crash has cut short, or that of the history, and then takes the log's turns.
func (f *follower) takeTurns(views []journal.View) error {
	if f.verbatim {
		return nil
	}
	if f.job.Round == 0 && f.job.Stage == storepb.CopyJob_STAGING {
		if err := f.inEach(views, f.history); err != nil {
			return err
		}
	}
	if f.job.Round == 0 || f.job.Stage != storepb.CopyJob_STAGING {
		if err := f.drain(); err != nil {
			return err
		}
	}
	if err := f.inEach(views, f.loggedTurns); err != nil {
		return err
	}
	return f.drain()
}

// turnsIn yields the turns in a range of a view's table, up to a position.
func turnsIn(v journal.View, r keys.Range, upTo uint64) iter.Seq2[string, journal.Turn] {
	return func(yield func(string, journal.Turn) bool) {
		for key, stored := range journal.Rows[storepb.Turn](v, r, journal.Ascending) {
			if stored.Position <= upTo && !yield(key, turnAt(key, stored)) {
				return
			}
		}
	}
}

func turnAt(key string, stored *storepb.Turn) journal.Turn {
	s := keys.Range{Lo: key[:2]}.Rest(key).Stream()
	return journal.Turn{Turn: stored, Stream: s, Partition: int(key[0]), Last: journal.Seq(keys.LastNumber(key))}
}

func (f *follower) history(v journal.View, s *storepb.CopyJob_Source) (err error) {
	all := v.Partition().AllTurns()
	turns := turnsIn(v, rest(all, s.NextTurn), s.Cut)
	if f.rewriter != nil {
		err = f.rewriter.history(v, turns, f.checkpoints(s))
	} else {
		for key, t := range turns {
			f.keep(t)
			if err := f.spill(&s.NextTurn, key); err != nil {
				return err
			}
		}
	}
	s.NextTurn = []byte(all.Hi)
	return err
}

// checkpoints commits full batches, and moves the cursor once no event is held back. Staging a piece again changes nothing.
func (f *follower) checkpoints(s *storepb.CopyJob_Source) func(key string, whole bool) error {
	owed := false
	return func(key string, whole bool) error {
		full := f.full()
		if owed = owed || full; owed && whole {
			s.NextTurn, owed = []byte(key), false
			return f.save()
		} else if full {
			return f.commit()
		}
		return nil
	}
}

// logged hands take the changes after a row of the log, and moves that cursor.
func (f *follower) logged(v journal.View, cursor *uint64, take func(*storepb.Changes_Change) error) error {
	p := v.Partition()
	for key, logged := range journal.Rows[storepb.Changes](v, p.Changes().After(p.Change(*cursor)), journal.Ascending) {
		for _, c := range logged.Changes {
			if err := take(c); err != nil {
				return err
			}
		}
		if *cursor = keys.LastNumber(key); f.full() {
			if err := f.save(); err != nil {
				return err
			}
		}
	}
	return nil
}

// loggedTurns takes the new turns. What a truncation does to old ones follows from the stream's head.
func (f *follower) loggedTurns(v journal.View, s *storepb.CopyJob_Source) error {
	if s.Reached = journal.FeedEnd(v); v.Err() != nil {
		return v.Err()
	}
	return f.logged(v, &s.TurnsLogged, func(c *storepb.Changes_Change) error {
		if c.Key[1] != 't' || !c.Fresh {
			return nil
		}
		stored, err := decode[storepb.Turn](row{key: string(c.Key), value: c.Value})
		if err != nil {
			return err
		} else if f.rewriter != nil {
			return f.rewriter.takeLive(turnAt(string(c.Key), stored))
		}
		f.keep(turnAt(string(c.Key), stored))
		return nil
	})
}

func (f *follower) loggedRows(v journal.View, s *storepb.CopyJob_Source) error {
	return f.logged(v, &s.RowsLogged, func(c *storepb.Changes_Change) error {
		if f.changes++; f.rewrites() && strings.HasPrefix(string(c.Key), keys.OpenRepairs().Lo) {
			return refusal{fault.Conflict.Errorf("a repair has changed history that the copy had rewritten already: make the copy again")}
		}
		return f.take(row{string(c.Key), c.Value, c.Deleted, !c.Fresh})
	})
}

func (f *follower) rows(v journal.View, s *storepb.CopyJob_Source) error {
	all := v.Partition().All()
	err := scanTables(v, f.tables, rest(all, s.NextRow), f.wants, func(_ *table.Table, key string, value []byte) error {
		f.doing = StageRows
		if err := f.take(row{key: key, value: value}); err != nil {
			return err
		}
		return f.spill(&s.NextRow, key)
	})
	s.NextRow = []byte(all.Hi)
	return err
}

// gather reads the rows that finish needs.
func gather(views []journal.View) gathered {
	rows := gathered{}
	for _, v := range views {
		ranges := []keys.Range{v.Partition().Losses()}
		for _, t := range table.All() {
			if t.Fate == table.Gathered {
				ranges = append(ranges, tableRange(v.Partition(), t.Letter))
			}
		}
		for _, r := range ranges {
			for key, value := range v.Scan(r, journal.Ascending) {
				rows.add(row{key: key, value: value})
			}
		}
	}
	return rows
}
