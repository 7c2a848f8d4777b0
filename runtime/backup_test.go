package runtime_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/examples/shop"
	"github.com/baton/baton/examples/shop/checkout"
	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/examples/shop/payment"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/takeover"
)

func openShopToBackUp(t *testing.T, files vfs.FS) *runtime.Node {
	t.Helper()
	node, err := runtime.Open(t.Context(), shop.App, runtime.Config{Dir: "data", FS: files, Calls: shop.Calls()})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, node.Close()) })
	return node
}

// placeUntilStopped starts a checkout and a payment under each ID, and reports each ID once both are durable.
func placeUntilStopped(ctx context.Context, node *runtime.Node, next *atomic.Int64, placed chan<- string) error {
	for {
		id := fmt.Sprint("o-", next.Add(1))
		_, err := node.Submit(context.WithoutCancel(ctx), runtime.Command(id, checkout.Place{}),
			runtime.Event(journal.Stream{Name: "web", ID: "for-" + id}, payment.Placed{Order: id, WithinMS: 3_600_000}))
		if err != nil {
			return err
		}
		select {
		case placed <- id:
		case <-ctx.Done():
			return nil
		}
	}
}

func TestABackupUnderLoadRestoresAndFinishes(t *testing.T) {
	node := openShopToBackUp(t, vfs.NewMem())
	require.NoError(t, node.Promote(t.Context(), payment.V1))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var (
		load         errgroup.Group
		next         atomic.Int64
		placed       = make(chan string, 200)
		acknowledged []string
	)
	for range 16 {
		load.Go(func() error { return placeUntilStopped(ctx, node, &next, placed) })
	}
	var backups [3]bytes.Buffer
	for i := range backups {
		for range 250 {
			acknowledged = append(acknowledged, <-placed)
		}
		if i == 1 {
			_, err := node.Rollout(t.Context(), payment.V1ToV2, takeover.Options{})
			require.NoError(t, err)
		}
		require.NoError(t, node.Backup(t.Context(), &backups[i]))
	}
	stop()
	require.NoError(t, load.Wait())

	for i := range backups {
		files := vfs.NewMem()
		require.NoError(t, runtime.Restore(t.Context(), &backups[i], "data", files))
		_, err := runtime.Verify(t.Context(), "data", runtime.VerifyOptions{FS: files})
		require.NoError(t, err)
		finishRestoredOrders(t, openShopToBackUp(t, files), acknowledged[:250*(i+1)])
		_, err = runtime.Verify(t.Context(), "data", runtime.VerifyOptions{FS: files})
		require.NoError(t, err)
	}
}

func finishRestoredOrders(t *testing.T, node *runtime.Node, ids []string) {
	t.Helper()
	var payments []runtime.Input
	for _, id := range ids {
		payments = append(payments, runtime.Event(journal.Stream{Name: "web", ID: "for-" + id}, payment.Paid{Order: id}))
	}
	_, err := node.Submit(t.Context(), payments...)
	require.NoError(t, err)
	require.NoError(t, node.Settle(t.Context()))
	running, err := node.Count(t.Context(), runtime.Query{Process: "checkout", Status: runtime.Running})
	require.NoError(t, err)
	require.Zero(t, running)
	for _, id := range ids {
		in, err := node.Inspect(t.Context(), journal.Stream{Name: "checkout", ID: id})
		require.NoError(t, err)
		require.JSONEq(t, `{"done":3}`, string(in.State))
		shipped, _, err := counter.Entity.Load(t.Context(), node, "shipped-"+id)
		require.NoError(t, err)
		require.EqualValues(t, 1, shipped.Total, id)
	}
	require.NoError(t, node.Close())
}

// stuckBackupWriter takes nothing until it is released.
type stuckBackupWriter struct {
	entered  func()
	released chan struct{}
}

func (w stuckBackupWriter) Write(p []byte) (int, error) {
	w.entered()
	<-w.released
	return len(p), nil
}

func TestAStuckBackupHoldsUpNeitherCommitsNorClose(t *testing.T) {
	node := openShopToBackUp(t, vfs.NewMem())
	entered, result := make(chan struct{}), make(chan error)
	w := stuckBackupWriter{sync.OnceFunc(func() { close(entered) }), make(chan struct{})}
	go func() { result <- node.Backup(t.Context(), w) }()
	<-entered

	_, err := node.Send(t.Context(), "c", counter.Add{By: 1})
	require.NoError(t, err)
	require.NoError(t, node.Close())
	close(w.released)
	require.ErrorIs(t, <-result, runtime.ErrClosed)
}

type failingBackupWriter struct{ err error }

func (w failingBackupWriter) Write([]byte) (int, error) { return 0, w.err }

func TestBackupReturnsItsWritersError(t *testing.T) {
	node := openShopToBackUp(t, vfs.NewMem())
	_, err := node.Send(t.Context(), "c", checkout.Place{Payload: rand.Text()})
	require.NoError(t, err)
	full := errors.New("the disk is full")
	require.ErrorIs(t, node.Backup(t.Context(), failingBackupWriter{full}), full)
	require.NoError(t, node.Err())
}
