package runtime

import (
	"context"
	"time"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/process"
)

// Observer sees what a node does, for metrics and traces. Its methods are called from many goroutines at once.
// They must be quick, must not change what they are given, and must not call the node.
type Observer interface {
	// Committed is told of each partition's batch once it is durable: its turns, its size, and how long the commit took.
	Committed(turns []journal.Turn, bytes int, took time.Duration)
	// Attempting is told before an attempt of a call. It returns the attempt's context, and a function
	// that is called with the error that the attempt returns.
	Attempting(ctx context.Context, call string, attempt process.Attempt) (context.Context, func(error))
}

// Stats is a node's load at one moment.
type Stats struct {
	// ActiveActors counts the actors in memory.
	ActiveActors int
	// AdmittedBytes is the part of Config.AdmitBytes that is in use.
	AdmittedBytes int64
	// DiskBytes is the size of the store.
	DiskBytes int64
}

// Stats returns the node's load. It is zero once the node has stopped.
func (n *Node) Stats() Stats {
	if n.Err() != nil {
		return Stats{}
	}
	return Stats{n.engine.ActiveActors(), n.engine.AdmittedBytes(), n.engine.Store.DiskBytes()}
}
