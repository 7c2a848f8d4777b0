package jetlog

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

// transferTime bounds moving one checkpoint. Without a deadline, the client would allow five seconds.
const transferTime = 6 * time.Hour

// Upload writes a view's partition to the object store, and reads it back: Put does not wait for its chunks.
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
	info, err := l.objects.Put(ctx, jetstream.ObjectMeta{Name: name}, out)
	out.CloseWithError(err)
	if <-written; err != nil {
		return nil, fmt.Errorf("writing checkpoint %s: %w", name, err)
	}
	c := &storepb.Checkpoint{Object: name, Bytes: info.Size, At: at}
	// Reading to the end checks the object's digest. A replica that lags may not know it yet.
	for tries := 0; ; tries++ {
		err = l.Download(ctx, c, func(from io.Reader) error { _, err := io.Copy(io.Discard, from); return err })
		if !errors.Is(err, jetstream.ErrObjectNotFound) || tries == 50 || !Sleep(ctx, pause) {
			return c, err
		}
	}
}

// Download hands read a checkpoint's bytes. It gives up on an object whose bytes stop coming.
func (l *Log) Download(ctx context.Context, c *storepb.Checkpoint, read func(io.Reader) error) error {
	ctx, cancel := context.WithTimeout(ctx, transferTime)
	defer cancel()
	stalled := time.AfterFunc(stallTime, cancel)
	defer stalled.Stop()
	object, err := l.objects.Get(ctx, c.Object)
	if err == nil {
		stop := context.AfterFunc(ctx, func() { _ = object.Close() })
		err = read(watched{object, stalled})
		if stop() {
			err = errors.Join(err, object.Close())
		}
	}
	if err != nil {
		return fmt.Errorf("reading checkpoint %s: %w", c.Object, err)
	}
	return nil
}

const stallTime = 30 * time.Second

type watched struct {
	io.Reader
	stalled *time.Timer
}

func (w watched) Read(p []byte) (int, error) {
	w.stalled.Reset(stallTime)
	return w.Reader.Read(p)
}

// Collect deletes the objects that are older than a partition's newest kept checkpoint and are not kept.
// One that is newer may be about to be named by an entry.
func (l *Log) Collect(ctx context.Context, kept [][]*storepb.Checkpoint) error {
	objects, err := l.objects.List(ctx)
	if errors.Is(err, jetstream.ErrNoObjectsFound) {
		return nil
	}
	for _, object := range objects {
		p, seq, ok := parseName(object.Name)
		if !ok || int(p) >= len(kept) || len(kept[p]) == 0 {
			continue
		}
		_, newest, _ := parseName(kept[p][len(kept[p])-1].Object)
		if seq < newest && !slices.ContainsFunc(kept[p], func(c *storepb.Checkpoint) bool { return c.Object == object.Name }) {
			err = errors.Join(err, l.delete(ctx, object.Name))
		}
	}
	return err
}

// delete also removes the marker that the object store keeps of a deleted object, since no name is used again.
func (l *Log) delete(ctx context.Context, name string) error {
	if err := l.objects.Delete(ctx, name); err != nil {
		return err
	}
	bucket := l.Names.checkpoints()
	stream, err := l.js.Stream(ctx, "OBJ_"+bucket)
	if err != nil {
		return err
	}
	return stream.Purge(ctx, jetstream.WithPurgeSubject("$O."+bucket+".M."+base64.URLEncoding.EncodeToString([]byte(name))))
}

func parseName(name string) (p keys.Partition, seq uint64, ok bool) {
	_, err := fmt.Sscanf(name, "%d-%d-", &p, &seq)
	return p, seq, err == nil
}
