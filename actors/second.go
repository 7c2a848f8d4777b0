package actors

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/internal/machine"
)

// ExpireAfter returns the definition of an entity that expires once it has had no event for a time: its state
// is zero again, and its events are removed for good. A stream that is older than this setting is watched from its next event on.
func (e *Entity[S]) ExpireAfter(idle time.Duration) *Entity[S] {
	expiring := *e.machine
	if expiring.Lifetime = idle; idle <= 0 {
		expiring.Faults = append(slices.Clip(expiring.Faults), fmt.Errorf("it expires after %s, which is no time at all", idle))
	}
	return &Entity[S]{&expiring}
}

// Read returns the state of this kind of entity with the ID of the one that decides. Streams with one ID share
// a partition, so it is exact. It is loaded for each call, and is no part of the other's state. If it cannot be loaded,
// the decision fails whatever its rule returns.
func (e *Entity[S]) Read(d *Decision) S {
	out := (*machine.Output)(d)
	state, _, err := e.Load(context.Background(), out.Host().Reader(out.View), d.ID())
	out.Ok(err)
	return state
}
