package harness

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/bench/report"
)

// StateV1 is the state of version 1 of the takeover's process.
type StateV1 struct {
	Order, Reservation string
	Deadline           time.Time
}

// StateV2 is the state of version 2.
type StateV2 struct {
	Order    string
	Holds    []string
	Deadline time.Time
}

// Convert is the state change that a move makes.
func (s StateV1) Convert() StateV2 {
	return StateV2{Order: s.Order, Holds: []string{s.Reservation}, Deadline: s.Deadline}
}

// Ledger records the calls that the takeover's instances make. Its methods are those calls' bodies.
type Ledger struct {
	payWithin time.Duration
	orders    []order

	// These count orders, not calls. An order is settled once it has reached version 2 or ended.
	reserved, settled, ended atomic.Int64
	// strangers counts calls for orders that were never started.
	strangers atomic.Int64
}

// order is what happened to one instance.
type order struct {
	mu                             sync.Mutex
	reserves, fraudChecks, endings int
	stateLost                      bool
	deadline, endedAt              time.Time
	endedOn                        int
	shipped                        bool
}

func newLedger(s Settings) *Ledger {
	l := &Ledger{payWithin: s.PayWithin}
	if s.Workload == report.Takeover {
		l.orders = make([]order, s.Instances)
	}
	return l
}

// Reserve is version 1's first call. It returns the state to keep, with the timer's deadline.
func (l *Ledger) Reserve(id string) StateV1 {
	state := StateV1{Order: id, Reservation: reservation(id), Deadline: time.Now().Add(l.payWithin).Round(0)}
	l.note(id, func(o *order) {
		o.deadline = state.Deadline
		if o.reserves++; o.reserves == 1 {
			l.reserved.Add(1)
		}
	})
	return state
}

// Fraud is the call that version 2 adds. An instance makes it once, as soon as it has been moved.
func (l *Ledger) Fraud(state StateV2) {
	l.note(state.Order, func(o *order) {
		l.settle(o)
		o.fraudChecks++
		if !slices.Contains(state.Holds, reservation(state.Order)) {
			o.stateLost = true
		}
	})
}

// Finish is the last call of either version: the order is shipped if it was paid, or has expired.
func (l *Ledger) Finish(id string, version int, paid bool) {
	l.note(id, func(o *order) {
		l.settle(o)
		o.endedAt, o.endedOn, o.shipped = time.Now(), version, paid
		if o.endings++; o.endings == 1 {
			l.ended.Add(1)
		}
	})
}

func reservation(id string) string { return "hold-" + id }

func (l *Ledger) settle(o *order) {
	if o.fraudChecks+o.endings == 0 {
		l.settled.Add(1)
	}
}

func (l *Ledger) note(id string, change func(o *order)) {
	i, err := strconv.Atoi(strings.TrimPrefix(id, orderPrefix))
	if err != nil || i < 0 || i >= len(l.orders) {
		l.strangers.Add(1)
		return
	}
	o := &l.orders[i]
	o.mu.Lock()
	defer o.mu.Unlock()
	change(o)
}

// check returns an error for each kind of fault, with a count and one order that shows it.
func (l *Ledger) check(slack time.Duration) error {
	faulty := map[string][]int{}
	for i := range l.orders {
		if fault := l.orders[i].fault(fateOf(i), slack); fault != "" {
			faulty[fault] = append(faulty[fault], i)
		}
	}
	var problems []error
	for fault, orders := range faulty {
		problems = append(problems, fmt.Errorf("%w: %d of %d instances %s, such as %s",
			ErrWrong, len(orders), len(l.orders), fault, orderID(orders[0])))
	}
	if n := l.strangers.Load(); n > 0 {
		problems = append(problems, fmt.Errorf("%w: %d calls named an unknown order", ErrWrong, n))
	}
	return errors.Join(problems...)
}

// fault says what went wrong with the order, or is empty.
func (o *order) fault(fate fate, slack time.Duration) string {
	const rounding = 10 * time.Millisecond // Runtimes keep deadlines in whole milliseconds.
	o.mu.Lock()
	defer o.mu.Unlock()
	late := o.endedAt.Sub(o.deadline)
	switch {
	case o.endings == 0:
		return "never ended"
	case o.reserves > 1 || o.fraudChecks > 1 || o.endings > 1:
		return "repeated a call"
	case o.stateLost:
		return "lost their state"
	case fate != neverPaid && !o.shipped:
		return "lost their payment"
	case fate == neverPaid && o.shipped:
		return "shipped unpaid"
	case fate != paidDuringMove && o.endedOn != 2:
		return "were not moved"
	case o.endedOn == 2 && o.fraudChecks == 0:
		return "skipped the fraud check"
	case fate == neverPaid && (late < -rounding || late > slack):
		return "did not expire at their deadline"
	default:
		return ""
	}
}
