package engine

import (
	"context"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/commit"
	"github.com/baton/baton/runtime/internal/delivery"
	"github.com/baton/baton/runtime/internal/partition"
)

// Cluster is the way into a cluster. Package cluster makes one.
type Cluster interface {
	// Join opens the node's store as a member's, and returns it with the function that connects an engine.
	// A new node first runs check on the running cluster.
	Join(ctx context.Context, dir string, o journal.Options, check Check) (*journal.Store, func(*Engine) Fabric, error)
}

// Fabric runs a node's partitions, and takes requests and reads to whichever node owns theirs.
type Fabric interface {
	// Submit sees to it that a call is answered. Abandon says that nobody waits for it any more.
	Submit(keys.Partition, *partition.Call)
	Abandon(keys.Partition, *partition.Call)
	// Read runs read on a view of everything in a partition that was acknowledged before, and of nothing that is not durable.
	Read(ctx context.Context, p keys.Partition, read func(journal.View) error) error
	// ReadAll is Read for all partitions, with no message between two of them in neither view or taken and not sent.
	ReadAll(ctx context.Context, read func([]journal.View) error) error
	// Progressed tells the rollout driver, wherever it runs, of a partition's progress.
	Progressed(rollout string, p keys.Partition)
	// Spread returns when every node that is up has the latest documents that this one knows of.
	Spread(ctx context.Context) error
	// Settle returns when nothing is due on any node.
	Settle(ctx context.Context) error
	// Local returns the partitions that this node owns.
	Local() []*partition.Partition
	// Builds returns the node's name and those of all members. An embedded node has neither.
	Builds() (self string, members []string)

	// Connect begins the work of the fabric itself.
	Connect() error
	// Start lets the partitions take up their work. Until then they serve only reads and documents.
	Start()
	// Leave hands the node's partitions to others, while it still runs.
	Leave()
	// Close frees what the fabric holds, once the partitions are closed.
	Close()
}

// embedded is the fabric of a node that owns every partition.
type embedded struct {
	engine     *Engine
	partitions []*partition.Partition
}

func newEmbedded(e *Engine) Fabric {
	f, log := &embedded{engine: e}, commit.NewLocal(e.Store, e.Dispatcher)
	for _, p := range e.Store.AllPartitions() {
		f.partitions = append(f.partitions, e.NewPartition(p, log, f, e.Dispatcher))
	}
	return f
}

func (f *embedded) Submit(p keys.Partition, c *partition.Call)  { f.partitions[p].Submit(c) }
func (f *embedded) Abandon(p keys.Partition, c *partition.Call) { f.partitions[p].Abandon(c) }
func (f *embedded) Carry(p *storepb.Parcel)                     { f.partitions[p.To].Receive(p) }
func (f *embedded) Acknowledge(a delivery.Ack)                  { f.partitions[a.Sender].Acknowledged(a) }
func (f *embedded) Progressed(rollout string, p keys.Partition) {
	f.engine.Driver.Progressed(rollout, p)
}
func (f *embedded) Settle(ctx context.Context) error { return f.engine.SettleHere(ctx) }
func (f *embedded) Local() []*partition.Partition    { return f.partitions }
func (*embedded) Builds() (string, []string)         { return "", nil }
func (*embedded) Connect() error                     { return nil }
func (*embedded) Leave()                             {}
func (*embedded) Close()                             {}

func (f *embedded) Read(ctx context.Context, p keys.Partition, read func(journal.View) error) error {
	return f.engine.Store.Read(ctx, p, read)
}

func (f *embedded) ReadAll(ctx context.Context, read func([]journal.View) error) error {
	return f.engine.Store.ReadAll(ctx, read)
}

func (*embedded) Spread(context.Context) error { return nil }

func (f *embedded) Start() {
	for _, p := range f.partitions {
		p.Start()
	}
	f.engine.Driver.Start()
}

// Admin is what the fabric of a cluster can do beyond that of an embedded node.
type Admin interface {
	// Survey returns the node's name, the placement, and the last heartbeat of each node that is up.
	Survey() (self string, table *storepb.Placement, up map[string]*storepb.Heartbeat)
	// Quorate reports whether enough nodes are up for the log to commit.
	Quorate() bool
	Streams(ctx context.Context) ([]StreamStatus, error)
	Drain(ctx context.Context, name string, drain bool) error
	Remove(ctx context.Context, name string) error
}

// StreamStatus is one of a cluster's JetStream streams.
type StreamStatus struct {
	Name  string
	Bytes uint64
	// Leader, Current and Behind name the NATS servers that have it.
	Leader          string
	Current, Behind []string
}
