package faulttest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/client"
	"github.com/baton/baton/runtime/internal/cluster/faulttest/testdata/app"
)

// clientsPerNode each make one attempt of one operation at a time, at their own node, whatever has become of it.
const clientsPerNode = 3

// operation is a read of a tally, or the adding of a mark, with what its client was told.
type operation struct {
	tally, mark string
	// expect is the sequence that a mark is conditional on, if any.
	expect *uint64
	// seq is what was read, or where the mark is. It is 0 for a mark that was refused for its condition.
	seq uint64
	err error

	client    int
	call, end time.Duration
}

// step is the model of a tally, whose state is its sequence.
func (o operation) step(state uint64) (legal bool, next uint64) {
	switch {
	case o.mark == "":
		return o.seq == state, state
	case o.expect != nil && *o.expect != state:
		return o.seq == 0, state
	}
	return o.seq == state+1, state + 1
}

func (o operation) String() string {
	switch {
	case o.mark == "":
		return fmt.Sprint("read ", o.seq)
	case o.expect == nil:
		return fmt.Sprint("add as ", o.seq)
	}
	return fmt.Sprint("add at ", *o.expect, " as ", o.seq)
}

// history is what several clients have done to one tally in each partition.
type history struct {
	stop    context.CancelFunc
	clients sync.WaitGroup
	began   time.Time

	mu         sync.Mutex
	operations map[string][]operation // By tally.
}

func (c *cluster) recordHistory(l *load, seed uint64) *history {
	recording, stop := context.WithCancel(l.ctx)
	h := &history{stop: stop, began: time.Now(), operations: map[string][]operation{}}
	for i := range clientsPerNode * len(c.members) {
		via, random := c.direct(c.members[i/clientsPerNode]), rand.New(rand.NewPCG(seed, uint64(i)))
		h.clients.Go(func() {
			seen := map[string]uint64{}
			for n := 0; recording.Err() == nil; n++ {
				o := operation{client: i, tally: tallyIn(keys.Partition(random.IntN(partitions)), l.name+"-shared")}
				switch random.IntN(4) {
				case 0:
					o.expect = new(seen[o.tally])
					fallthrough
				case 1:
					o.mark = fmt.Sprint(l.name, " ", i, " ", n)
				}
				seen[o.tally] = max(seen[o.tally], h.perform(l.ctx, via, o))
				time.Sleep(pause / 2)
			}
		})
	}
	return h
}

func (h *history) perform(ctx context.Context, via *client.Client, o operation) (seq uint64) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if o.call = time.Since(h.began); o.mark == "" {
		entity, err := via.Entity(ctx, tallyStream(o.tally))
		if o.seq = entity.Seq; !errors.Is(err, runtime.ErrNotFound) {
			o.err = err
		}
	} else {
		var options []client.Option
		if o.expect != nil {
			options = append(options, client.Expect(*o.expect))
		}
		receipt, err := via.Send(ctx, o.tally, app.Add{Mark: o.mark}, options...)
		if o.seq = receipt.Seq; !errors.Is(err, runtime.ErrWrongSeq) {
			o.err = err
		}
	}
	o.end = time.Since(h.began)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.operations[o.tally] = append(h.operations[o.tally], o)
	return o.seq
}

// checkHistory requires each tally's operations to be linearizable, and returns how many there were.
func (c *cluster) checkHistory(h *history) (count int) {
	h.stop()
	h.clients.Wait()
	model := porcupine.Model{
		Init:              func() any { return uint64(0) },
		Step:              func(state, o, _ any) (bool, any) { return o.(operation).step(state.(uint64)) },
		DescribeOperation: func(o, _ any) string { return o.(operation).String() },
	}
	for tally, operations := range h.operations {
		known := c.resolve(operations, readTally(c.ctx, c.tb, c.any, tally))
		if result, info := porcupine.CheckOperationsVerbose(model, known, time.Minute); result != porcupine.Ok {
			picture := filepath.Join(c.tb.ArtifactDir(), tally+".html")
			require.NoError(c.tb, porcupine.VisualizePath(model, info, picture))
			require.FailNow(c.tb, "a history is not linearizable", "Porcupine says %s: see %s", result, picture)
		}
		count += len(known)
	}
	return count
}

// resolve gives a mark whose outcome was unknown the one that it has had, at any time after its call. It leaves out what had no effect and told nothing.
func (c *cluster) resolve(operations []operation, stored map[string]uint64) (known []porcupine.Operation) {
	for _, o := range operations {
		if errors.Is(o.err, runtime.ErrUnknownOutcome) && stored[o.mark] != 0 {
			o.seq, o.err, o.end = stored[o.mark], nil, math.MaxInt64
		}
		if o.mark != "" {
			require.Equal(c.tb, o.seq, stored[o.mark], "the place of the mark %q, whose error was %v", o.mark, o.err)
		}
		if o.err == nil {
			known = append(known, porcupine.Operation{ClientId: o.client, Input: o, Call: int64(o.call), Return: int64(o.end)})
		}
	}
	return known
}
