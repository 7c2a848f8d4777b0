package faulttest

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime/client"
	"github.com/baton/baton/runtime/internal/cluster/faulttest/testdata/app"
)

var (
	chaosRounds = flag.Int("rounds", 0, "how many rounds TestChaos runs; with none it is skipped")
	chaosSeed   = flag.Uint64("seed", 0, "the seed of TestChaos's faults and workloads; 0 draws one")
	chaosFaults = flag.String("faults", "", "the comma-separated faults of TestChaos; empty is all")
)

// round is one fault, struck under load.
type round struct {
	*cluster
	load   *load
	random *rand.Rand
	victim *node
}

type chaosFault struct {
	name   string
	strike func(round)
}

func allFaults() []chaosFault {
	return []chaosFault{
		{"kill", func(r round) { r.victim.kill(); r.outlast(); r.start(r.victim) }},
		{"kill-all", func(r round) { killAll(r.cluster, r.load) }},
		{"freeze", func(r round) { r.victim.freeze(r.tb); r.outlast(); r.victim.thaw(r.tb) }},
		{"wipe", func(r round) { wipeAndRestart(r.cluster, r.victim) }},
		{"isolate", func(r round) { r.partition(r.outward(), r.inward()) }},
		{"mute", func(r round) { r.partition(r.outward()) }},
		{"deafen", func(r round) { r.partition(r.inward()) }},
		{"cut-link", round.cutLink},
		{"full-disk", round.fillDisk},
		{"flip-log", round.flipLogBit},
		{"flip-pebble", round.flipPebbleBit},
	}
}

func chosenFaults(t *testing.T) (chosen []chaosFault) {
	faults := allFaults()
	if *chaosFaults == "" {
		return faults
	}
	for name := range strings.SplitSeq(*chaosFaults, ",") {
		i := slices.IndexFunc(faults, func(f chaosFault) bool { return f.name == name })
		require.GreaterOrEqual(t, i, 0, "no fault is named %q: docs/chaos.md lists them", name)
		chosen = append(chosen, faults[i])
	}
	return chosen
}

func TestChaos(t *testing.T) {
	if *chaosRounds <= 0 {
		t.Skip("make chaos runs this")
	}
	faults := chosenFaults(t)
	isolated(t, func(binary string) {
		seed := *chaosSeed
		if seed == 0 {
			seed = rand.Uint64()
		}
		t.Logf("to repeat these faults: make chaos SEED=%d ROUNDS=%d FAULTS=%s", seed, *chaosRounds, *chaosFaults)
		c := newBankCluster(t, binary)
		c.giveHosts()
		c.found()
		c.playChaos(t, faults, rand.New(rand.NewPCG(seed, 0)))
	})
}

func newBankCluster(t *testing.T, binary string, flags ...string) *cluster {
	c := newCluster(t, binary, 0, flags...)
	for _, n := range c.nodes {
		n.build = app.WithBank
	}
	return c
}

// playChaos deals the faults like a deck of cards, so that each comes before any comes again.
func (c *cluster) playChaos(t *testing.T, faults []chaosFault, random *rand.Rand) {
	handoffs := 0
	for i := range *chaosRounds {
		if i%len(faults) == 0 {
			random.Shuffle(len(faults), func(a, b int) { faults[a], faults[b] = faults[b], faults[a] })
		}
		fault, own := faults[i%len(faults)], rand.New(rand.NewPCG(random.Uint64(), 0))
		if !t.Run(fmt.Sprint(i+1, " ", fault.name), func(t *testing.T) { handoffs += c.playRound(t, fault, own) }) {
			return
		}
	}
	require.Positive(t, handoffs, "no transfer was taken over")
	c.enter(t)
	c.verifiedCopy()
}

// playRound strikes the log's leader half of the time. The load enters at the other nodes, and the history's clients at all.
func (c *cluster) playRound(t *testing.T, fault chaosFault, random *rand.Rand) (handoffs int) {
	c.enterFor(t, 5*time.Minute)
	leader := c.logLeader()
	r := round{cluster: c, random: random, victim: leader}
	if choice := random.IntN(4); choice < 2 {
		r.victim = c.others(leader)[choice]
	}
	t.Logf("the victim is %s, and %s leads the log", r.victim.name, leader.name)
	l := c.underLoad(c.connect(client.Options{}, c.others(r.victim)...), func(l *load) {
		b, h := openBank(l, random.Uint64()), c.recordHistory(l, random.Uint64())
		r.load = l
		r.linger(3 * time.Second)
		fault.strike(r)
		c.awaitWhole()
		c.awaitProgress(l)
		operations := c.checkHistory(h)
		c.closeBank(b)
		handoffs = b.handoffs
		t.Logf("%d linearizable operations, %d transfers, %d handoffs", operations, len(b.transfers), handoffs)
	})
	t.Logf("longest stall %s", l.stall.Round(time.Millisecond))
	return handoffs
}

// linger lets up to so much time pass.
func (r round) linger(most time.Duration) { time.Sleep(time.Duration(r.random.Int64N(int64(most)))) }

// outlast requires the cluster to go on while a fault lasts, and then lets it last a little longer.
func (r round) outlast() {
	r.awaitProgress(r.load)
	r.linger(5 * time.Second)
}

func (r round) outward() path { return path{[]*node{r.victim}, r.others(r.victim)} }
func (r round) inward() path  { return path{r.others(r.victim), []*node{r.victim}} }

func (r round) partition(paths ...path) {
	defer r.drop(paths...)()
	r.outlast()
}

// cutLink parts two nodes that both still reach the third.
func (r round) cutLink() {
	one, other := []*node{r.victim}, []*node{r.others(r.victim)[r.random.IntN(2)]}
	defer r.drop([]path{{one, other}, {other, one}}[:1+r.random.IntN(2)]...)()
	r.outlast()
	r.linger(5 * time.Second) // JetStream's elections come later.
	r.awaitProgress(r.load)
}
