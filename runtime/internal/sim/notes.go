package sim

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
)

// Notebooks are what repairs and erasures happen to, while clients write in them.

const notebooks = 3

type (
	note struct {
		Ref  string
		Junk bool
		Text messages.Personal[string]
	}
	noted note
)

func (note) MessageName() string  { return "sim.Note" }
func (noted) MessageName() string { return "sim.Noted" }

var (
	notebook = actors.Define("notebook",
		actors.Decide(func(_ []noted, d *actors.Decision, c note) error { d.Emit(noted(c)); return nil }),
		actors.Apply(func(all *[]noted, e noted) { *all = append(*all, e) }),
	)
	dropJunk = repair.Define("drop-junk", repair.Drop(func(e noted) bool { return e.Junk }))
)

type noting struct {
	request
	notebook string
	junk     bool
}

// erasure is an attempt to erase a notebook's subject. answered is zero unless it succeeded.
type erasure struct {
	subject         string
	asked, answered int
}

func notebookID(n int) string { return fmt.Sprint("notebook", n) }

func (w *world) note(id string) {
	n := &noting{request{id: id}, notebookID(w.IntN(notebooks)), w.chance(3)}
	w.history.notes = append(w.history.notes, n)
	w.submit(&n.request, true, func(o ...runtime.Option) runtime.Input {
		return runtime.Command(n.notebook, note{id, n.junk, messages.NewPersonal(n.notebook, "text of "+id)}, o...)
	})
}

func (w *world) repair(ctx context.Context, n *runtime.Node) error {
	change := repair.Replacement{Transform: dropJunk, Streams: []journal.Stream{notebook.Stream(notebookID(w.IntN(notebooks)))}, InPlace: true}
	_, err := n.Repair(ctx, repair.Request{Operator: repair.Operator{Who: "the simulator", Why: "junk"}}, repair.List(change))
	return err
}

// erase never touches the first notebook.
func (w *world) erase(ctx context.Context, n *runtime.Node) error {
	e := &erasure{subject: notebookID(1 + w.IntN(notebooks-1)), asked: w.history.tick()}
	w.history.erasures = append(w.history.erasures, e)
	err := n.Erase(ctx, e.subject)
	if err == nil && ctx.Err() == nil {
		e.answered = w.history.tick()
	}
	return err
}

// notes demands that repairs end, that they lose and repeat no note, and that erasures take what they should and no more.
func (l *ledger) notes() error {
	var last repair.Progress
	err := l.until("the repairs to end", func() bool {
		for p, err := range l.node.Repairs(l.ctx) {
			if last = p; err != nil || p.Status == repair.Changing || p.Status == repair.Rebuilding {
				time.Sleep(time.Second)
				return false
			}
		}
		return true
	})
	if err != nil {
		return fmt.Errorf("%w: %+v", err, last)
	}
	stored := map[string]noted{}
	for i := range notebooks {
		all, _, err := notebook.Load(l.ctx, l.node, notebookID(i))
		for _, e := range all {
			if _, twice := stored[e.Ref]; twice {
				err = errors.Join(err, fmt.Errorf("doubled: the note %s", e.Ref))
			}
			stored[e.Ref] = e
		}
		if err != nil {
			return err
		}
	}
	for _, n := range l.history.notes {
		if e, found := stored[n.id]; found {
			err = errors.Join(err, l.text(n, e))
		} else if !n.junk {
			err = errors.Join(err, fmt.Errorf("lost: the note %s", n.id))
		}
	}
	return err
}

func (l *ledger) text(n *noting, e noted) error {
	text, readable := e.Text.Get()
	mustGo, mayGo := false, false
	for _, erasure := range l.history.erasures {
		if erasure.subject == n.notebook {
			mustGo = mustGo || erasure.answered != 0 && erasure.asked > n.answered
			mayGo = mayGo || erasure.answered == 0 || erasure.answered > n.asked
		}
	}
	if readable && (mustGo || text != "text of "+n.id) || !readable && !mayGo {
		return fmt.Errorf("the note %s reads %q, and an erasure must have taken it: %t, or may have: %t", n.id, text, mustGo, mayGo)
	}
	return nil
}
