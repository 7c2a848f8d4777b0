package sim

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
)

const (
	clients  = 24
	accounts = 5
)

// history is what the clients have asked and been told. Its clock counts their requests and answers.
type history struct {
	clock     int
	bookings  []*booking
	readings  []*reading
	transfers []*request
	notes     []*noting
	erasures  []*erasure
	// seen is the highest sequence of each account that any answer has shown.
	seen map[string]journal.Seq
}

// outcome is what a client knows of its request.
type outcome int

const (
	unknown outcome = iota
	accepted
	rejected
	// refused is an error that says that nothing was done.
	refused
)

type request struct {
	id              string
	asked, answered int
	outcome         outcome
	receipt         journal.Receipt
}

type booking struct {
	request
	book
	account string
	// floor is how far the account was known to be when it was asked.
	floor journal.Seq
}

type reading struct {
	account  string
	answered int
	balance  balance
}

func (h *history) tick() int {
	h.clock++
	return h.clock
}

func (h *history) see(account string, seq journal.Seq) {
	if h.seen == nil {
		h.seen = map[string]journal.Seq{}
	}
	h.seen[account] = max(h.seen[account], seq)
}

func accountID(n int) string { return fmt.Sprint("a", n) }

func (w *world) anyAccount() string { return accountID(w.IntN(accounts)) }

func (w *world) client() {
	for !w.calm {
		w.sleep(200 * time.Millisecond)
		w.count("operations")
		id := fmt.Sprint("op", w.counts["operations"])
		switch dice := w.IntN(100); {
		case dice < 8:
			w.note(id)
		case dice < 50:
			w.book(id)
		case dice < 65:
			w.transfer(id)
		case dice < 90:
			w.read()
		default:
			w.readRow()
		}
	}
}

// on runs an operation on some node, within a deadline. An answer from a process that has died counts for nothing.
func (w *world) on(do func(context.Context, *runtime.Node) error) (string, error) {
	l := w.anyUp()
	ctx, cancel := context.WithTimeout(l.over, pick(w, 300*time.Millisecond, 3*time.Second, 8*time.Second))
	defer cancel()
	err := do(ctx, l.Node)
	if l.over.Err() != nil {
		err = runtime.ErrUnknownOutcome
	} else if l.diskFails && err != nil && !errors.Is(err, runtime.ErrTryAgain) && !errors.Is(err, errOverdrawn) {
		err = fmt.Errorf("%w: %v", runtime.ErrUnknownOutcome, err) //nolint:errorlint // The disk's error is not a class.
	}
	return l.name, err
}

// submit sends an input once, or under a key until it has an answer.
func (w *world) submit(r *request, keyed bool, input func(...runtime.Option) runtime.Input) {
	var options []runtime.Option
	if keyed {
		options = append(options, runtime.IdempotencyKey(r.id))
	}
	for r.asked = w.history.tick(); ; w.sleep(100 * time.Millisecond) {
		node, err := w.on(func(ctx context.Context, n *runtime.Node) error {
			results, _ := n.Submit(ctx, input(options...))
			r.receipt = results[0].Receipt
			return results[0].Err
		})
		w.tell("%s on %s: %v %v", r.id, node, r.receipt, err)
		switch r.answered, r.outcome = w.history.tick(), unknown; {
		case err == nil:
			r.outcome = accepted
			return
		case errors.Is(err, errOverdrawn):
			r.outcome = rejected
			return
		case errors.Is(err, runtime.ErrUnknownOutcome):
			w.count("unknown outcomes")
		case errors.Is(err, runtime.ErrTryAgain):
			r.outcome = refused
		default:
			w.failf("%s got an error that no fault explains: %w", r.id, err)
		}
		if !keyed {
			return
		}
	}
}

func (w *world) book(id string) {
	b := &booking{request: request{id: id}, book: book{Ref: id, Cents: w.IntN(200) - 95}, account: w.anyAccount()}
	b.floor = w.history.seen[b.account]
	w.history.bookings = append(w.history.bookings, b)
	w.submit(&b.request, !w.chance(3), func(o ...runtime.Option) runtime.Input { return runtime.Command(b.account, b.book, o...) })
	if b.outcome == accepted {
		w.history.see(b.account, b.receipt.Seq)
	}
}

// transfer starts one, and may confirm it: before it can take that, in time, or too late.
func (w *world) transfer(id string) {
	start, c := &request{id: id}, move{w.anyAccount(), w.anyAccount(), 1 + w.IntN(60)}
	w.history.transfers = append(w.history.transfers, start)
	confirm := func() {
		w.submit(&request{id: id + "/confirm"}, true, func(o ...runtime.Option) runtime.Input {
			return runtime.Event(journal.Stream{Name: "bank", ID: "confirmation-of-" + id}, confirmed{"code-of-" + id}, o...)
		})
	}
	when := w.IntN(3)
	if when == 0 {
		confirm()
	}
	w.submit(start, true, func(o ...runtime.Option) runtime.Input { return runtime.Command(id, c, o...) })
	if when == 1 {
		w.sleep(300 * time.Millisecond)
		confirm()
	}
}

// passing fails the seed for an error of a read or an operator that no fault explains.
func (w *world) passing(what string, err error, also ...error) {
	for _, class := range append(also, nil, runtime.ErrTryAgain, runtime.ErrUnknownOutcome, context.DeadlineExceeded) {
		if errors.Is(err, class) {
			return
		}
	}
	w.failf("%s got an error that no fault explains: %w", what, err)
}

func (w *world) read() {
	r := &reading{account: w.anyAccount()}
	var seq journal.Seq
	floor := w.history.seen[r.account]
	node, err := w.on(func(ctx context.Context, n *runtime.Node) (err error) {
		r.balance, seq, err = account.Load(ctx, n, r.account)
		return err
	})
	w.tell("read of %s on %s: %d %v", r.account, node, seq, err)
	if w.passing("a read", err); err != nil {
		return
	}
	if seq < floor || int(seq) != r.balance.Count {
		w.failf("stale: %s read %s as %+v at sequence %d, after an answer had shown %d", node, r.account, r.balance, seq, floor)
	}
	r.answered = w.history.tick()
	w.history.see(r.account, seq)
	w.history.readings = append(w.history.readings, r)
}

func (w *world) readRow() {
	id := w.anyAccount()
	var row total
	receipt := journal.Receipt{Stream: account.Stream(id), Seq: w.history.seen[id]}
	node, err := w.on(func(ctx context.Context, n *runtime.Node) (err error) {
		row, err = totals(1).Get(ctx, n, "all", receipt)
		return err
	})
	w.tell("row after %s on %s: %v %v", id, node, row, err)
	if w.passing("reading a row", err, runtime.ErrNotFound); (err == nil || errors.Is(err, runtime.ErrNotFound)) && row.Counts[id] < int(receipt.Seq) {
		w.failf("stale: the row that %s read has %d events of %s, and the receipt was for %d", node, row.Counts[id], id, receipt.Seq)
	}
}

// service is the outside world. It remembers the first attempt for each transfer.
type service map[string]attempt

type attempt struct {
	key string
	in  screening
}

func (l *life) call(ctx context.Context, a process.Attempt, in screening) (string, error) {
	if l.thaw(); l.over.Err() != nil {
		return "", l.over.Err()
	}
	l.count("attempts of calls")
	if first, again := l.service[in.Transfer]; !again {
		l.service[in.Transfer] = attempt{a.IdempotencyKey, in}
	} else if first.key != a.IdempotencyKey || !first.in.At.Equal(in.At) {
		l.failf("transfer %s has called as %v, and then as %v", in.Transfer, first, attempt{a.IdempotencyKey, in})
	}
	if l.sleep(100 * time.Millisecond); !l.calm && l.chance(20) {
		<-ctx.Done()
	}
	if !l.calm && l.chance(5) {
		return "", errors.New("the service is busy")
	}
	return "ok", ctx.Err()
}
