package erasuretest_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/baton/baton/examples/shop/customer"
	"github.com/baton/baton/internal/contactpb"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/personalpb"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/runtime/internal/commit"
)

type both struct{}

func TestBothCommits(t *testing.T) { suite.Run(t, both{}) }

func start(t suite.T, changes ...func(*runtime.Config)) fixture {
	c := config(t.TempDir(), nil)
	for _, change := range changes {
		change(&c)
	}
	return open(t, t.NewSite().Open, c)
}

func (both) TestAnErasureIsAnnouncedAuditedAndListedOnce(t suite.T) {
	f := start(t)
	f.register("ada", "bob")
	request := runtime.EraseRequest{Subject: "ada", Operator: support(), Preview: true}
	preview := must(f.EraseWith(f.ctx, request))
	f.NotEmpty(preview.Key)
	f.readable("ada")

	request.Preview = false
	var erasers sync.WaitGroup
	for range 3 {
		erasers.Go(func() { must(f.EraseWith(f.ctx, request)) })
	}
	erasers.Wait()
	f.True(f.email("ada").Erased())
	f.readable("bob")
	f.Equal(1, f.announced("ada"))
	event := must(runtime.Await[*personalpb.PersonalDataErased](f.ctx, f.Node, journal.Stream{Name: runtime.ErasureStream, ID: "ada"}, 0))
	f.Equal([]string{"ada", preview.Key, "support", "request 7"}, []string{event.GetSubject(), event.GetKey(), event.GetWho(), event.GetWhy()})
	f.Equal([]repair.Audited{{Operator: support(), Operation: "erase", ID: preview.Key, Target: "ada", Outcome: "done"}}, f.audited("erase"))
	listed := collect(f.Erasures(f.ctx))
	f.Len(listed, 1)
	f.Equal(preview.Key, listed[0].Key)

	f.Empty(must(f.EraseWith(f.ctx, runtime.EraseRequest{Subject: "nobody"})).Key)
	f.Zero(f.announced("nobody"))
	f.ErrorIs(f.Erase(f.ctx, ""), runtime.ErrInvalid)
	f.ErrorIs(f.Erase(f.ctx, string(make([]byte, 513))), runtime.ErrTooLarge)
}

func (both) TestAnActorForgetsItsPlainCopy(t suite.T) {
	f := start(t)
	for _, id := range []string{"a", "b", "c", "d"} {
		must(f.Send(f.ctx, id, adopt{"ada"}))
		f.True(must(runtime.Ask[peeked](f.ctx, f.Node, id, peek{})).Readable)
	}
	f.NoError(f.Erase(f.ctx, "ada"))
	for _, id := range []string{"a", "b", "c", "d"} {
		f.False(must(runtime.Ask[peeked](f.ctx, f.Node, id, peek{})).Readable)
	}
}

func (both) TestASubjectWhoComesBackGetsANewKey(t suite.T) {
	f := start(t)
	f.register("ada")
	readBefore, request := f.email("ada"), runtime.EraseRequest{Subject: "ada", IdempotencyKey: "first"}
	first := must(f.EraseWith(f.ctx, request))
	f.register("ada")
	f.Equal(first, must(f.EraseWith(f.ctx, request)), "a repeat must leave the new key alone")
	f.readable("ada")
	old := collect(f.Forward(f.ctx, customer.Entity.Stream("ada"), 0))[0]
	f.True(must(messages.Decode[customer.Registered](old.Encoded)).Email.Erased())
	_, err := f.Send(f.ctx, "ada", customer.Register{Email: readBefore})
	f.ErrorIs(err, customer.ErrBadEmail, "what was read before the erasure is sent as erased")

	f.NotEqual(first.Key, must(f.EraseWith(f.ctx, runtime.EraseRequest{Subject: "ada"})).Key)
	f.Equal(2, f.announced("ada"))
	f.NoError(f.Settle(f.ctx))
	f.Equal(2, must(directory.Get(f.ctx, f.Node, "ada")).Erasures)
}

func (both) TestAnIdempotencyKeyWorksBeforeAnErasureAndConfirmsNoGuessAfterIt(t suite.T) {
	f, key := start(t), runtime.IdempotencyKey("k")
	guess := customer.Register{Email: messages.NewPersonal("ada", addressOf("a guess"))}
	first := must(f.Send(f.ctx, "ada", register("ada"), key))
	f.Equal(first, must(f.Send(f.ctx, "ada", register("ada"), key)))
	_, err := f.Send(f.ctx, "ada", guess, key)
	f.ErrorIs(err, runtime.ErrKeyReused)

	f.NoError(f.Erase(f.ctx, "ada"))
	f.Equal(first, must(f.Send(f.ctx, "ada", register("ada"), key)))
	f.Equal(first, must(f.Send(f.ctx, "ada", guess, key)))
	f.True(f.email("ada").Erased())
}

func (both) TestACallInFlightDoesNotBringErasedDataBack(t suite.T) {
	called, release := make(chan struct{}), make(chan struct{})
	f := start(t, func(c *runtime.Config) {
		c.Calls = []process.Binding{check.Bind(func(ctx context.Context, a process.Attempt, e email) (*contactpb.Contact, error) {
			close(called)
			<-release
			return checked(ctx, a, e)
		})}
	})
	f.NoError(f.Promote(f.ctx, v1))
	f.register("ada")
	<-called
	f.NoError(f.Erase(f.ctx, "ada"))
	close(release)
	f.NoError(f.Settle(f.ctx))
	f.Empty(must(f.Inspect(f.ctx, v1.Stream("ada"))).Calls)
	f.True(must(runtime.StateOf(f.ctx, f.Node, v1, "ada")).Checked.IsZero())
}

func (both) TestSweepsUnderLoadLoseNoKeyAndReviveNone(t suite.T) {
	f := start(t)
	var (
		writers sync.WaitGroup
		stop    atomic.Bool
		made    [4][]string
	)
	for w := range made {
		writers.Go(func() {
			for n := 0; n < 3 || !stop.Load() && n < 150; n++ {
				subject := fmt.Sprint(w, "-", n)
				must(f.Send(f.ctx, subject, register(subject)))
				if made[w] = append(made[w], subject); w == 0 && n%2 == 0 {
					must(f.EraseWith(f.ctx, runtime.EraseRequest{Subject: subject}))
				}
			}
		})
	}
	for range 3 {
		f.NoError(f.SweepKeys(f.ctx, support()))
	}
	stop.Store(true)
	writers.Wait()
	f.register("last")
	f.NoError(f.Erase(f.ctx, "last")) // It empties every cache.
	for n, subject := range made[0] {
		f.Equal(n%2 == 0, f.email(subject).Erased())
	}
	for _, subjects := range made[1:] {
		f.readable(subjects...)
	}
}

func (both) TestTheNodeSweepsADayAfterAnErasure(t suite.T) {
	clock := runtime.NewManualClock(time.Date(2030, 1, 1, 9, 0, 0, 0, time.UTC))
	f := start(t, func(c *runtime.Config) { c.Clock = clock })
	f.register("ada")
	f.NoError(f.Erase(f.ctx, "ada"))
	due := clock.Now().Add(24 * time.Hour)
	f.Equal(runtime.KeyStatus{Erased: 1, Unswept: 1, SweepDue: due}, f.KeyStatus())
	clock.Advance(24 * time.Hour)
	f.eventually("the sweep", func() bool { return f.KeyStatus() == runtime.KeyStatus{Erased: 1, LastSweep: due} })
	f.Len(f.audited("sweep-keys"), 1)
}

func (both) TestAnOlderBackupOrExportRevivesNoKeyThatIsListed(t suite.T) {
	f := start(t)
	f.register("ada", "bob", "cy", "di")
	f.NoError(errors.Join(f.Erase(f.ctx, "cy"), f.Erase(f.ctx, "ada")))
	f.register("cy", "ada")
	f.NoError(f.Settle(f.ctx))
	var export strings.Builder
	f.NoError(f.Export(f.ctx, &export))
	backup := f.backup()
	f.register("eve")
	f.NoError(errors.Join(f.Erase(f.ctx, "ada"), f.Erase(f.ctx, "di"), f.Erase(f.ctx, "eve")))
	list := collect(f.Erasures(f.ctx))

	files := vfs.NewMem()
	f.NoError(runtime.Restore(f.ctx, backup, "plain", files))
	unlisted := open(t, runtime.Open, config("plain", files))
	unlisted.readable("ada", "bob", "cy")
	secret := unlisted.secret("ada")
	f.NotEmpty(holding(files, "plain", secret))

	must(backup.Seek(0, 0))
	f.NoError(runtime.Restore(f.ctx, backup, "restored", files, list...))
	for dir, partitions := range map[string]int{"imported": 3, "spread": 5} {
		o := runtime.ImportOptions{Operator: support(), Dir: dir, FS: files, App: app(), Partitions: partitions, Erased: list}
		must(runtime.Import(f.ctx, strings.NewReader(export.String()), o))
	}
	for _, dir := range []string{"restored", "imported", "spread"} {
		f.Empty(holding(files, dir, secret))
		c := config(dir, files)
		c.Partitions = 0
		listed := open(t, runtime.Open, c)
		f.True(listed.email("ada").Erased())
		listed.readable("bob", "cy")
		f.Equal([]int{2, 1, 1, 0}, []int{listed.announced("ada"), listed.announced("cy"), listed.announced("di"), listed.announced("eve")}, dir)
		f.NoError(errors.Join(listed.AwaitProjection(f.ctx, "directory", 1), listed.Settle(f.ctx)))
		f.Equal(2, must(directory.Get(f.ctx, listed.Node, "ada")).Erasures)
		f.ElementsMatch(list, collect(listed.Erasures(f.ctx)))
		f.Nil(listed.secret("ada"))
	}
	f.ErrorIs(runtime.Restore(f.ctx, backup, "bad", files, runtime.Erasure{Subject: "ada", Key: "7"}), runtime.ErrInvalid)
}

// dying is a log that fails once a number of batches have been committed.
type dying struct {
	commit.Log
	left *atomic.Int64
	died func()
}

func (d dying) Commit(b *journal.Batch, done func(error)) {
	if d.left.Load() > 0 && (b.Empty() || d.left.Add(-1) >= 0) {
		d.Log.Commit(b, done)
		return
	}
	d.died()
	done(errors.New("the node has died"))
}

// The embedded node is also crashed at every write to its disk, in crash_test.go.
func (both) TestAnErasureEndsOnceWhicheverCommitIsTheLast(t suite.T) {
	site, c := t.NewSite(), config(t.TempDir(), nil)
	site.Size, c.Partitions = 1, 2
	for commits, finished := int64(1), false; !finished; commits++ {
		var left atomic.Int64
		ctx, died := context.WithCancel(within(t))
		mortal, subject := c, fmt.Sprint("subject-", commits)
		mortal.Wiring.Log = func(log commit.Log) commit.Log { return dying{log, &left, died} }
		left.Store(1 << 40)
		f := open(t, site.Open, mortal)
		f.register(subject)
		f.NoError(f.Settle(f.ctx))
		left.Store(commits)
		finished = f.Erase(ctx, subject) == nil
		_ = site.Close()
		died()

		f = open(t, site.Open, c)
		if f.email(subject).Erased() {
			f.eventually("the erasure to end unasked", func() bool { return f.KeyStatus().Erasing == 0 })
		} else {
			f.False(finished)
			f.NoError(f.Erase(f.ctx, subject))
		}
		f.Equal(1, f.announced(subject))
		f.Len(f.audited("erase"), int(commits))
		f.Equal(int(commits), f.KeyStatus().Unswept)
		f.Nil(f.secret(subject))
		f.NoError(site.Close())
	}
}

func TestAnErasureThatACloseCutsShortSaysSo(t *testing.T) {
	var holding atomic.Bool
	held, release := make(chan struct{}), make(chan struct{})
	f := open(t, runtime.Open, config("data", errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if (op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData) && holding.CompareAndSwap(true, false) {
			close(held)
			<-release
		}
		return nil
	}))))
	home := "c-0"
	for i := 1; keys.PartitionOf(home, f.Partitions()) != keys.Home; i++ {
		home = fmt.Sprint("c-", i)
	}
	f.register(home)
	holding.Store(true)
	var all sync.WaitGroup
	all.Go(func() { _, _ = f.Publish(f.ctx, journal.Stream{Name: "outside", ID: home}, customer.Registered{}) })
	<-held
	all.Go(func() {
		time.Sleep(50 * time.Millisecond) // Until the erasure waits to read behind that commit.
		_ = f.Close()
	})
	err := f.Erase(f.ctx, home)
	close(release)
	all.Wait()
	f.ErrorIs(err, runtime.ErrClosed)
}
