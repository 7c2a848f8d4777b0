package subscribetest

import (
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/runtime/subscription"
)

var mail = subscription.Options{Name: "mail"}

func (both) TestANamedSubscriptionGoesOnFromItsAcknowledgement(t suite.T) {
	f := start(t)
	require.ErrorIs(t, f.refusal(mail), runtime.ErrNotFound)
	f.send("a", write{Letters: "a"})
	require.NoError(t, f.CreateSubscription(f.ctx, "mail", apples, subscription.Now))
	require.NoError(t, f.CreateSubscription(f.ctx, "all", subscription.Filter{}, subscription.Start))
	f.send("a", write{Letters: "aapa"})
	events := f.subscribe(mail).history()
	require.Equal(t, []string{"basket/a:1>2", "basket/a:2>3", "basket/a:3>5"}, links(events))
	require.NoError(t, f.Acknowledge(f.ctx, "mail", events[1].After))
	require.NoError(t, f.Acknowledge(f.ctx, "mail", events[0].After))

	f.reopen(app())
	require.NoError(t, f.CreateSubscription(f.ctx, "mail", apples, subscription.Now))
	require.ErrorIs(t, f.CreateSubscription(f.ctx, "mail", subscription.Filter{}, subscription.Now), runtime.ErrConflict)
	require.Equal(t, []string{"basket/a:3>5"}, links(f.subscribe(mail).history()))
	all := must(f.Subscriptions(f.ctx))
	require.Len(t, all, 2)
	require.Equal(t, runtime.Subscription{Name: "mail", Filter: apples, Position: events[1].After, Lag: 2, Changed: all[1].Changed}, all[1])
	require.EqualValues(t, 5, all[0].Lag)
}

func (both) TestAResetOrADeletionVoidsThePositionsHandedOut(t suite.T) {
	f := start(t)
	f.send("a", write{Letters: "aa"})
	require.NoError(t, f.CreateSubscription(f.ctx, "mail", apples, subscription.Start))
	requireVoid := func(position subscription.Position) {
		t.Helper()
		require.ErrorIs(t, f.Acknowledge(f.ctx, "mail", position), runtime.ErrConflict)
		require.ErrorIs(t, f.refusal(subscription.Options{Name: "mail", After: position}), runtime.ErrConflict)
	}
	events := f.subscribe(mail).history()
	requireVoid(f.subscribe(subscription.Options{After: events[0].After}).history()[0].After)
	require.ErrorIs(t, f.Acknowledge(f.ctx, "mail", subscription.Now), runtime.ErrInvalid)

	for to, want := range map[subscription.Position]int{subscription.Now: 0, subscription.Start: 2, events[0].After: 1} {
		require.NoError(t, f.ResetSubscription(f.ctx, "mail", to))
		requireVoid(events[1].After)
		require.Len(t, f.subscribe(mail).history(), want)
	}

	last := must(f.Subscription(f.ctx, "mail")).Position
	require.NoError(t, f.DeleteSubscription(f.ctx, "mail"))
	for _, err := range []error{f.DeleteSubscription(f.ctx, "mail"), f.Acknowledge(f.ctx, "mail", last), f.ResetSubscription(f.ctx, "mail", last)} {
		require.ErrorIs(t, err, runtime.ErrNotFound)
	}
	require.NoError(t, f.CreateSubscription(f.ctx, "mail", apples, subscription.Start))
	requireVoid(last)
}

func TestWhatWasDeliveredOrAcknowledgedSurvivesAPowerCut(t *testing.T) {
	files := vfs.NewCrashableMem()
	f := startWith(suite.Embedded(t), runtime.Config{Dir: "store", FS: files, Partitions: 4})
	require.NoError(t, f.CreateSubscription(f.ctx, "mail", apples, subscription.Start))
	written := make(chan struct{})
	defer func() { <-written }()
	go func() {
		defer close(written)
		for range 200 {
			_, _ = f.Send(f.ctx, "a", write{Letters: "a"}) // If one fails, the subscriber waits in vain.
		}
	}()
	afterCut := func() *fixture {
		return startWith(suite.Embedded(t), runtime.Config{Dir: "store", FS: files.CrashClone(vfs.CrashCloneCfg{})})
	}
	c := f.subscribe(subscription.Options{Name: "mail", Limit: 20})
	for range 4 {
		c.take(1)
		require.NoError(t, afterCut().refusal(subscription.Options{After: c.position}))
		require.NoError(t, f.Acknowledge(f.ctx, "mail", c.position))
		cut := afterCut()
		require.Equal(t, c.position, must(cut.Subscription(f.ctx, "mail")).Position)
	}
}
