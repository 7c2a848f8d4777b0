package jetlog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/time/rate"

	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
)

// Names is a cluster's namespace, from which its subjects and streams take their names.
type Names string

// Subject returns one of the cluster's subjects.
func (n Names) Subject(tokens ...string) string { return string(n) + "." + strings.Join(tokens, ".") }

// Log is the name of the log's stream.
func (n Names) Log() string { return string(n) + "_log" }

func (n Names) placement() string   { return string(n) + "_placement" }
func (n Names) checkpoints() string { return string(n) + "_checkpoints" }

// Streams lists the log's stream, and those behind the two buckets.
func (n Names) Streams() []string {
	return []string{n.Log(), "KV_" + n.placement(), n.objects()}
}

const placementKey = "placement"

// Log is a cluster's streams: the log, the checkpoints and the placement.
type Log struct {
	Conn  *nats.Conn
	Names Names
	// Reads carries Read, and is Conn unless it is replaced. A server reads its disk on the connection's own loop,
	// so whatever else is sent there waits meanwhile.
	Reads *nats.Conn
	// Logger discards, unless it is replaced.
	Logger *slog.Logger

	js        jetstream.JetStream
	stream    jetstream.Stream
	objects   jetstream.ObjectStore
	placement jetstream.KeyValue
	readTimes [math.MaxUint8 + 1]atomic.Int64
	unseating *rate.Limiter
	// acked is, for each partition, how long after opened the last append that was acknowledged had been sent.
	opened time.Time
	acked  [math.MaxUint8 + 1]atomic.Int64
}

func (l *Log) subject(p keys.Partition) string { return l.Names.Subject("log", strconv.Itoa(int(p))) }

// Create makes a cluster's streams. Those that exist are left as they are.
func Create(ctx context.Context, conn *nats.Conn, n Names, replicas int) error {
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	_, err = js.CreateStream(ctx, jetstream.StreamConfig{
		Name: n.Log(), Subjects: []string{n.Subject("log", "*")}, Replicas: replicas, Storage: jetstream.FileStorage,
		AllowDirect: true, DenyDelete: true,
		RePublish: &jetstream.RePublish{Source: n.Subject("log", ">"), Destination: n.Subject("tail", ">")},
	})
	if err != nil && !errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		return err
	}
	if _, err = js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: n.checkpoints(), Replicas: replicas}); err != nil && !errors.Is(err, jetstream.ErrBucketExists) {
		return err
	}
	if _, err = js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: n.placement(), Replicas: replicas}); errors.Is(err, jetstream.ErrBucketExists) {
		return nil
	}
	return err
}

// ErrNoStreams means that NATS does not have a cluster's streams.
var ErrNoStreams = errors.New("NATS does not have the cluster's streams")

// Open finds a cluster's streams.
func Open(ctx context.Context, conn *nats.Conn, n Names) (l *Log, err error) {
	l = &Log{Conn: conn, Names: n, Reads: conn, Logger: slog.New(slog.DiscardHandler), unseating: rate.NewLimiter(rate.Every(unseatAfter), 1)}
	l.opened = time.Now()
	if l.js, err = jetstream.New(conn); err != nil {
		return nil, err
	}
	if l.stream, err = l.js.Stream(ctx, n.Log()); err == nil {
		if l.objects, err = l.js.ObjectStore(ctx, n.checkpoints()); err == nil {
			l.placement, err = l.js.KeyValue(ctx, n.placement())
		}
	}
	if errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, jetstream.ErrBucketNotFound) {
		return nil, ErrNoStreams
	}
	return l, err
}

// Placement returns the stored placement, or one shortly before it. It is nil if there is none.
func (l *Log) Placement(ctx context.Context) (*storepb.Placement, error) {
	entry, err := l.placement.Get(ctx, placementKey)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	p := &storepb.Placement{}
	err = p.UnmarshalVT(entry.Value())
	p.Revision = entry.Revision()
	return p, err
}

// Place stores a placement if the stored one still has its revision, and gives it the new revision.
func (l *Log) Place(ctx context.Context, p *storepb.Placement) error {
	value, err := p.MarshalVT()
	if err != nil {
		return err
	}
	revision, err := l.placement.Update(ctx, placementKey, value, p.Revision)
	if err == nil {
		p.Revision = revision
	}
	return err
}

// Fence commits something new on every stream, and in JetStream's own group. It lets a wiped node rejoin:
// that node has forgotten its votes, and must not be able to elect a replica that lags.
func (l *Log) Fence(ctx context.Context, token string) error {
	info, err := l.Info(ctx, l.Names.Log())
	if err != nil {
		return err
	}
	info.Config.Description = "last fenced for " + token
	if _, err := l.js.UpdateStream(ctx, info.Config); err != nil {
		return fmt.Errorf("JetStream's own group: %w", err)
	}
	if _, err := l.js.Publish(ctx, l.Names.Subject("log", "fence"), []byte(token)); err != nil {
		return fmt.Errorf("the log: %w", err)
	}
	if _, err := l.placement.PutString(ctx, "fence", token); err != nil {
		return fmt.Errorf("the placement: %w", err)
	}
	if _, err := l.js.Publish(ctx, l.Names.chunks("fence"), []byte(token)); err != nil {
		return fmt.Errorf("the checkpoints: %w", err)
	}
	return l.fenceKeys(ctx)
}

// Info returns the state and the replicas of one of the cluster's streams.
func (l *Log) Info(ctx context.Context, name string) (*jetstream.StreamInfo, error) {
	stream, err := l.js.Stream(ctx, name)
	if err != nil {
		return nil, err
	}
	return stream.CachedInfo(), nil
}

// Current reports whether a replica keeps up. JetStream's own flag is off whenever an entry is on its way.
func Current(r *jetstream.PeerInfo) bool {
	return !r.Offline && (r.Current || r.Active > 0 && r.Active < 2*time.Second && r.Lag < 64)
}

// Trim deletes every partition's entries before a sequence, in one purge. Purging subject by subject stalls all writes.
func (l *Log) Trim(ctx context.Context, before uint64) error {
	return l.stream.Purge(ctx, jetstream.WithPurgeSequence(before))
}
