package jetlog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// unseatAfter is how long a leader must lack an entry, since one that has just been deposed does too, for a moment.
// It also spaces the requests, so that the writers that meet one damaged leader do not unseat its successor.
const unseatAfter = 2 * time.Second

// trustTime is how long after an acknowledged append the next needs no vetting. An entry that a rival has written
// since then is not yet in a file that a server has read back from its disk.
const trustTime = time.Second

var errHole = errors.New("the log's leader has lost entries")

// vet returns nil if the log's leader has every entry after a sequence. JetStream cuts a file off at a damaged message,
// and lets that replica lead all the same. It would take a writer that lacks the same entries, and so fork the partition.
func (l *Log) vet(ctx context.Context, after uint64) error {
	state, err := l.leaderState(ctx, false)
	if err == nil && state.NumDeleted > 0 { // Trimming takes only the first entries, so these are lost.
		state, err = l.leaderState(ctx, true)
	}
	if err != nil {
		return err
	}
	if lost := slices.Max(append(state.Deleted, max(state.FirstSeq, 1)-1)); lost > after {
		return fmt.Errorf("%w, up to %d", errHole, lost)
	}
	return nil
}

func (l *Log) leaderState(ctx context.Context, listDeleted bool) (jetstream.StreamState, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var info jetstream.StreamInfo
	err := Request(ctx, l.Conn, "$JS.API.STREAM.INFO."+l.Names.Log(), map[string]bool{"deleted_details": listDeleted}, &info)
	if err == nil && info.Cluster != nil && info.Cluster.Leader == "" { // Any replica answers then.
		err = errors.New("the log has no leader")
	}
	return info.State, err
}

// lacks reports whether an append has met a leader that has lost entries, or whose subject ends before a committed one.
func lacks(err error, committed uint64) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	if !ok || refusal.ErrorCode != jetstream.JSErrCodeStreamWrongLastSequence {
		return errors.Is(err, errHole)
	}
	var last uint64
	_, err = fmt.Sscanf(refusal.Description, "wrong last sequence: %d", &last)
	return err == nil && last < committed
}

// unseat has another replica lead the log. The damaged one would refuse the partition's every append.
func (l *Log) unseat(ctx context.Context, cause error) {
	if !l.unseating.Allow() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, unseatAfter)
	defer cancel()
	info, err := l.Info(ctx, l.Names.Log())
	if err != nil || info.Cluster == nil {
		return // The next refusal tries again.
	}
	err = Request(ctx, l.Conn, "$JS.API.STREAM.LEADER.STEPDOWN."+l.Names.Log(), struct{}{}, &struct{}{})
	l.Logger.Error("a replica of the log has lost a committed entry, and is asked to stop leading: replace it",
		"server", info.Cluster.Leader, "cause", cause, "error", err)
}
