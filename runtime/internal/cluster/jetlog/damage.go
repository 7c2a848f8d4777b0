package jetlog

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// unseatAfter is how long a leader must lack an entry, since one that has just been deposed does too, for a moment.
// It also spaces the requests, so that the writers that meet one damaged leader do not unseat its successor.
const unseatAfter = 2 * time.Second

// lacks reports whether an append was refused by a leader whose subject ends before a committed entry.
// JetStream cuts a file off at a damaged message, and lets that replica lead all the same.
func lacks(err error, committed uint64) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	if !ok || refusal.ErrorCode != jetstream.JSErrCodeStreamWrongLastSequence {
		return false
	}
	var last uint64
	_, err = fmt.Sscanf(refusal.Description, "wrong last sequence: %d", &last)
	return err == nil && last < committed
}

// unseat has another replica lead the log. The damaged one would refuse the partition's every append.
func (l *Log) unseat(ctx context.Context, lacking uint64) {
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
		"server", info.Cluster.Leader, "entry", lacking, "error", err)
}
