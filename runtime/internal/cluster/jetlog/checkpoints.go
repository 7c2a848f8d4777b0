package jetlog

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

// transferTime bounds moving one checkpoint. Without a deadline, the client would allow five seconds.
const transferTime = 6 * time.Hour

// Upload writes a view's partition to the object store, and reads it back.
// The name is new each time, so no reader ever has an object replaced under it.
func (l *Log) Upload(ctx context.Context, v journal.View, at *storepb.Position) (*storepb.Checkpoint, error) {
	ctx, cancel := context.WithTimeout(ctx, transferTime)
	defer cancel()
	name := fmt.Sprintf("%d-%d-%s", v.Partition(), at.Seq, rand.Text())
	out, in := io.Pipe()
	written := make(chan struct{})
	go func() {
		defer close(written)
		in.CloseWithError(journal.WriteCheckpoint(ctx, in, v))
	}()
	size, err := l.put(ctx, name, out)
	out.CloseWithError(err)
	c := &storepb.Checkpoint{Object: name, Bytes: size, At: at}
	if <-written; err == nil {
		err = l.readBack(ctx, c)
	}
	if err != nil {
		_ = l.delete(ctx, name) // Otherwise Collect will.
		return nil, fmt.Errorf("writing checkpoint %s: %w", name, err)
	}
	return c, nil
}

// readBack reads an object to its end, which checks its digest. A replica that lags may not know it yet.
func (l *Log) readBack(ctx context.Context, c *storepb.Checkpoint) error {
	for tries := 0; ; tries++ {
		err := l.Download(ctx, c, func(from io.Reader) error { _, err := io.Copy(io.Discard, from); return err })
		if !errors.Is(err, jetstream.ErrObjectNotFound) || tries == 50 || !Sleep(ctx, pause) {
			return err
		}
	}
}

// Download hands read a checkpoint's bytes. It gives up on an object whose bytes stop coming.
func (l *Log) Download(ctx context.Context, c *storepb.Checkpoint, read func(io.Reader) error) error {
	ctx, cancel := context.WithTimeout(ctx, transferTime)
	defer cancel()
	stalled := time.AfterFunc(stallTime, cancel)
	defer stalled.Stop()
	object, err := l.objects.Get(polled{ctx}, c.Object)
	if err == nil {
		err = errors.Join(read(watched{object, stalled}), object.Close())
	}
	if err != nil {
		return fmt.Errorf("reading checkpoint %s: %w", c.Object, err)
	}
	return nil
}

const stallTime = 30 * time.Second

// polled always has its deadline just ahead. An object's Read looks at its context only when that deadline has
// passed, and its Close waits for the Read.
type polled struct{ context.Context }

func (polled) Deadline() (time.Time, bool) { return time.Now().Add(patience), true }

type watched struct {
	io.Reader
	stalled *time.Timer
}

func (w watched) Read(p []byte) (int, error) {
	w.stalled.Reset(stallTime)
	for {
		if n, err := w.Reader.Read(p); !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
	}
}

// Collect deletes the objects, whole or not, that are not kept and never will be: those up to the position of their
// partition's newest kept checkpoint. One that is newer may be about to be named by an entry.
func (l *Log) Collect(ctx context.Context, kept [][]*storepb.Checkpoint) error {
	names, err := l.objectNames(ctx)
	for _, name := range names {
		p, seq, ok := parseName(name)
		if !ok || int(p) >= len(kept) || len(kept[p]) == 0 {
			continue
		}
		if newest := kept[p][len(kept[p])-1]; seq <= newest.At.GetSeq() && !slices.ContainsFunc(kept[p], func(c *storepb.Checkpoint) bool { return c.Object == name }) {
			err = errors.Join(err, l.delete(ctx, name))
		}
	}
	return err
}

func parseName(name string) (p keys.Partition, seq uint64, ok bool) {
	_, err := fmt.Sscanf(name, "%d-%d-", &p, &seq)
	return p, seq, err == nil
}
