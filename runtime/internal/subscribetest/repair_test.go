package subscribetest

import (
	"fmt"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/examples/shop/customer"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/runtime/subscription"
)

func (both) TestARepairsCopiesAreMarked(t suite.T) {
	f, noPears := start(t), repair.Define("no-pears", repair.Drop(func(pear) bool { return true }))
	f.reopen(append(app(), noPears))
	f.send("x", write{Letters: "apa"})
	c := f.subscribe(subscription.Options{Filter: subscription.Filter{Streams: []string{"basket"}}})
	require.False(t, c.history()[0].Copied)
	change := repair.Replacement{Transform: noPears, Streams: []journal.Stream{{Name: "basket", ID: "x"}}, InPlace: true}
	must(must(f.Repair(f.ctx, repair.Request{Operator: repair.Operator{Who: "test", Why: "no pears"}}, repair.List(change))).Wait(f.ctx))
	f.send("x", write{Letters: "p"})
	var got []string
	seen := subscription.Seen{Last: 3}
	for _, e := range c.take(4) {
		got = append(got, fmt.Sprint(e.Type, " ", e.Copied))
		require.Equal(t, subscription.Next, seen.Take(e.Link()))
	}
	require.Equal(t, []string{"baton.StreamRewritten true", "fruit.Apple true", "fruit.Apple true", "fruit.Pear false"}, got)
}

func (both) TestPersonalFieldsArePlainUntilTheyAreErased(t suite.T) {
	f := start(t)
	f.reopen(append(app(), customer.Entity))
	f.send("c", customer.Register{Email: messages.NewPersonal("c", "ada@example.com")})
	email := func() (string, bool) {
		e := f.subscribe(subscription.Options{Filter: subscription.Filter{Streams: []string{"customer"}}}).history()[0]
		return must(messages.Decode[customer.Registered](e.Encoded)).Email.Get()
	}
	address, _ := email()
	require.Equal(t, "ada@example.com", address)
	erasures := f.subscribe(subscription.Options{Filter: subscription.Filter{Types: []string{"baton.PersonalDataErased"}}})
	require.NoError(t, f.Erase(f.ctx, "c"))
	require.Equal(t, []string{"$erasures/c:0>1"}, links(erasures.take(1)))
	_, readable := email()
	require.False(t, readable)
}

func (both) TestAStoreThatIsCutOverCanStillBeReadToItsEnd(t suite.T) {
	f := start(t)
	require.NoError(t, f.CreateSubscription(f.ctx, "mail", apples, subscription.Start))
	f.send("x", write{Letters: "aa"})
	must(f.Copy(f.ctx, runtime.CopyOptions{Operator: repair.Operator{Who: "test", Why: "a move"}, Dir: "copy", FS: vfs.NewMem()}))
	c := f.subscribe(mail)
	require.Len(t, c.history(), 2)
	require.ErrorIs(t, f.Acknowledge(f.ctx, "mail", c.position), runtime.ErrMoved)
}
