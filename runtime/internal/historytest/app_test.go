package historytest

import (
	"slices"
	"strconv"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/projection"
	"github.com/baton/baton/runtime"
)

type (
	// Book adds an entry to an account for each amount, in one turn.
	Book struct {
		Tag     string
		Amounts []int
	}
	Booked struct {
		Tag    string
		Amount int
	}
	// Carry begins a new period from the present total.
	Carry   struct{}
	Carried struct{ Total int }
	Clear   struct{}
	Cleared struct{}
)

func (Book) MessageName() string    { return "test.Book" }
func (Booked) MessageName() string  { return "test.Booked" }
func (Carry) MessageName() string   { return "test.Carry" }
func (Carried) MessageName() string { return "test.Carried" }
func (Clear) MessageName() string   { return "test.Clear" }
func (Cleared) MessageName() string { return "test.Cleared" }

// balance depends on every event since the origin, and on their order.
type balance struct {
	Total, Entries int
	Digest         uint32
	ByTag          map[string]int
}

func (b *balance) booked(e Booked) {
	if b.ByTag == nil {
		b.ByTag = map[string]int{}
	}
	b.Total, b.Entries, b.Digest = b.Total+e.Amount, b.Entries+1, 31*b.Digest+uint32(e.Amount)
	b.ByTag[e.Tag] += e.Amount
}

func book[S any](_ S, d *actors.Decision, c Book) error {
	for _, amount := range c.Amounts {
		d.Emit(Booked{c.Tag, amount})
	}
	return nil
}

func account(more ...actors.Rule[balance]) *actors.Entity[balance] {
	return actors.Define("account", append(more,
		actors.Decide(book[balance]), actors.Apply((*balance).booked),
		actors.Decide(func(b balance, d *actors.Decision, _ Carry) error { d.Emit(Carried{b.Total}); return nil }),
		actors.Origin(func(e Carried) balance { return balance{Total: e.Total} }),
		actors.Decide(func(_ balance, d *actors.Decision, _ Clear) error { d.Emit(Cleared{}); return nil }),
	)...)
}

func stream(id string) journal.Stream { return journal.Stream{Name: "account", ID: id} }

// sum is a row that many streams feed. Digests shows the order within each.
type sum struct {
	Total, Entries int
	Digests        map[string]uint32
}

func (s *sum) add(e Booked, at projection.At) {
	if s.Digests == nil {
		s.Digests = map[string]uint32{}
	}
	s.Total, s.Entries = s.Total+e.Amount, s.Entries+1
	s.Digests[at.Stream.ID] = 31*s.Digests[at.Stream.ID] + uint32(e.Amount) + uint32(at.Seq)
}

func tagOf(e Booked, _ projection.At) string { return e.Tag }

func byTag(version int) *projection.View[sum] {
	return projection.Define("by-tag", version, projection.OnAt(tagOf, (*sum).add))
}

// perAccount has two rows for each event, and forgets an account that is cleared.
func perAccount(version int) *projection.View[sum] {
	return projection.Define("per-account", version,
		projection.OnAt(projection.ByStream[Booked], (*sum).add),
		projection.OnAt(func(e Booked, _ projection.At) string { return "amount/" + strconv.Itoa(e.Amount) }, (*sum).add),
		projection.Remove[sum](projection.ByStream[Cleared]),
	)
}

func ones(n int) []int { return slices.Repeat([]int{1}, n) }

func entry(id, tag string, amounts ...int) runtime.Input {
	return runtime.Command(id, Book{tag, amounts})
}
