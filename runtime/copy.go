package runtime

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/transfer"
)

// ErrMoved is ErrTryAgain from a store that is cut over to its copy. Send the request to a node on the copy.
var ErrMoved error = fault.Moved

// CopyOptions say what copy of a store to make. Copy needs the Operator and Dir.
type CopyOptions struct {
	// Operator goes into the audit trail.
	repair.Operator
	// Dir gets the new store. It must be absent, hold nothing but a folder of archives, or hold this copy unfinished.
	Dir string
	// Partitions is the new store's number. Zero keeps the old one's.
	Partitions int
	// Transform, if set, is for the events of entities and of published streams. Instances keep their histories.
	Transform *repair.Transform
	// Archive, if set, closes the books: each entity's events go to this file, and an Initialized takes their place.
	Archive string
	// AcceptLoss lets a Transform go ahead though it has a projection built again that has folded events which are
	// truncated or archived, or though an entity's state stands for such events, which it cannot change.
	AcceptLoss bool
	// NoCutOver returns once the new store has caught up. The old one goes on logging its changes, so that
	// the same Copy without NoCutOver has little left to do.
	NoCutOver bool
	// Progress, if set, is called now and then on Copy's goroutine. It must not block.
	Progress func(CopyProgress)
	// FS is the file system of Dir and Archive. Nil is the operating system's.
	FS vfs.FS
}

// CopyProgress is how far a copy has come.
//
//	Stage                    "history", "rows", "books", "following" or "done"
//	Total, Read, Written     records in the old store, read from it, and written to the new one
//	Changed, Dropped, Moved  events that the transform has mapped or split, left out or merged away, and sent to other streams
//	BooksClosed              entities whose events are archived
//	Pause                    how long the cut-over took, from the first refusal until the new store was in its place
type CopyProgress = transfer.Progress

// CopyPreview is the CopyProgress that a copy would end with, and in Samples, the first 20 events that its
// transform does not leave as they are. Each has the Event and its Copies. With an Archive, Strands names the
// projections whose later rebuild would miss the archived events.
type CopyPreview = transfer.Preview

func (o CopyOptions) internal() (_ transfer.Options, err error) {
	for _, path := range []*string{&o.Dir, &o.Archive} {
		if *path != "" && err == nil && cmp.Or(o.FS, vfs.Default) == vfs.Default {
			*path, err = filepath.Abs(*path)
		}
	}
	return transfer.Options{
		Operator: o.Operator, Dir: o.Dir, FS: o.FS, Partitions: o.Partitions, Transform: o.Transform,
		Archive: o.Archive, AcceptLoss: o.AcceptLoss, NoCutOver: o.NoCutOver, Progress: o.Progress,
	}, err
}

// Copy builds a new store from this one while it runs, catches up, and cuts over. From then on this store, on every
// node and after a restart, answers ErrMoved to whatever would write, and starts no call or timer. Close it, and
// open a node on Dir.
//
// After an error or a crash, the same Copy goes on where it stopped. Until then, or until CancelCopy, this store
// logs its changes. Only a crash within the cut-over leaves it refusing writes meanwhile.
// A copy that could never finish, as when its transform fails, cancels itself and deletes what it has built.
func (n *Node) Copy(ctx context.Context, o CopyOptions) (CopyProgress, error) {
	options, err := o.internal()
	if err != nil {
		return CopyProgress{}, err
	}
	options.Archives = n.repairer.Archives
	var told *CopyProgress
	defer func() { n.copying.CompareAndSwap(told, nil) }()
	options.Progress = func(p CopyProgress) {
		told = &p
		if n.copying.Store(told); o.Progress != nil {
			o.Progress(p)
		}
	}
	var result CopyProgress
	err = n.engine.While(ctx, func(ctx context.Context) (err error) {
		result, err = transfer.Copy(ctx, n.engine, options)
		return err
	})
	if err != nil && n.Err() != nil {
		return result, n.Err()
	}
	return result, err
}

// PreviewCopy runs the store's events through the transform, and changes no store. It needs no Operator or Dir.
func (n *Node) PreviewCopy(ctx context.Context, o CopyOptions) (CopyPreview, error) {
	options, err := o.internal()
	if err != nil {
		return CopyPreview{}, err
	}
	var preview CopyPreview
	err = n.engine.While(ctx, func(ctx context.Context) (err error) {
		preview, err = transfer.PreviewCopy(ctx, n.engine, options)
		return err
	})
	return preview, err
}

// CancelCopy ends the copy that is under way, so that the store takes writes and logs nothing. It leaves the copy's
// directory. It returns ErrNotFound if there is no copy, and ErrConflict once the cut-over is done.
func (n *Node) CancelCopy(ctx context.Context, by repair.Operator) error {
	return transfer.Cancel(ctx, n.engine, by)
}

// CopyPhase is where a store stands with its copy.
type CopyPhase string

// The phases. A store that is CopyPaused or CopyReplaced takes no writes.
const (
	CopyNone     CopyPhase = "none"
	CopyFollowed CopyPhase = "followed"
	CopyPaused   CopyPhase = "paused"
	CopyReplaced CopyPhase = "replaced"
)

// CopyStatus is what a store knows of its copy. With CopyNone, the other fields are zero.
type CopyStatus struct {
	Phase CopyPhase
	repair.Operator
	Dir   string
	Began time.Time
	// Progress is nil unless this node is making the copy.
	Progress *CopyProgress
}

// CopyStatus says whether a copy of the store is under way, or has replaced it.
func (n *Node) CopyStatus(ctx context.Context) (CopyStatus, error) {
	s, err := transfer.Status(ctx, n.engine)
	if s == nil {
		return CopyStatus{Phase: CopyNone}, err
	}
	phases := map[storepb.Copy_Phase]CopyPhase{storepb.Copy_FOLLOWED: CopyFollowed, storepb.Copy_PAUSED: CopyPaused, storepb.Copy_REPLACED: CopyReplaced}
	return CopyStatus{phases[s.Phase], repair.Operator{Who: s.By, Why: s.Reason}, s.To, nanos.Time(s.Began), n.copying.Load()}, err
}

func (n *Node) copyWarnings(ctx context.Context) ([]string, error) {
	s, err := n.CopyStatus(ctx)
	warning := map[CopyPhase]string{
		CopyFollowed: "the store logs its changes for a copy to %s: finish that, or cancel it",
		CopyPaused:   "the store takes no writes, since it is being cut over to %s: if that has stopped, run the copy again or cancel it",
		CopyReplaced: "the store takes no writes, and its reads may be stale: its copy in %s has replaced it",
	}[s.Phase]
	if warning == "" {
		return nil, err
	}
	return []string{fmt.Sprintf(warning, s.Dir)}, err
}
