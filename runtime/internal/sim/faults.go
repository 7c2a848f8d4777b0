package sim

import (
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// fault is something that happens to a node. It returns when it is healed.
type fault struct {
	name string
	do   func(*life)
}

// faultTime is how long a fault lasts at most. It is long enough for others to take a node's partitions.
const faultTime = 2500 * time.Millisecond

func (w *world) fault() {
	all := []fault{
		{"power loss", (*life).losePower}, {"power loss", (*life).losePower}, {"disk error", (*life).failDisk},
		{"restart", (*life).restart}, {"freeze", (*life).freeze}, {"clock jump", (*life).jumpClock},
	}
	if w.nats != nil {
		all = append(all,
			fault{"wiped disk", (*life).wipe}, fault{"disconnection", (*life).disconnect}, fault{"one-way partition", (*life).partitionOneWay},
			fault{"lost, late and repeated messages", (*life).storm}, fault{"lost, late and repeated messages", (*life).storm},
			fault{"unknown append outcomes", (*life).blurAppends}, fault{"election of the log's leader", (*life).elect},
		)
	}
	f, l := pick(w, all...), pick(w, w.machines...).life
	for ; l.over.Err() != nil; l = pick(w, w.machines...).life {
		time.Sleep(50 * time.Millisecond)
	}
	w.count("faults")
	w.count("faults: " + f.name)
	w.tell("FAULT on %s: %s", l.name, f.name)
	f.do(l)
}

// prepareNext decides how long the node will stay down, and on which build it comes back.
func (l *life) prepareNext() {
	l.downtime, l.upgraded = l.span(faultTime), l.upgraded || !l.chance(3)
}

func (l *life) losePower() {
	l.prepareNext()
	l.die(pick(l.world, 0, 0, 50, 100))
}

func (l *life) wipe() {
	l.losePower()
	l.disk = vfs.NewCrashableMem()
}

func (l *life) failDisk() {
	l.diskFails = true
	time.Sleep(time.Second + l.span(time.Second))
	l.losePower()
}

func (l *life) restart() {
	if l.prepareNext(); l.Node == nil {
		l.die(100)
		return
	}
	l.stopping = true
	_ = l.Close() // Another fault may have failed it.
}

func (l *life) freeze() {
	l.thawsAt = time.Now().Add(l.span(faultTime))
	l.wire.Set(Weather{HeldUntil: l.thawsAt}, Weather{HeldUntil: l.thawsAt})
	l.thaw()
}

func (l *life) jumpClock() {
	jump := l.span(pick(l.world, time.Second, 20*time.Second, time.Hour))
	l.skew += pick(l.world, -jump, jump, jump)
	l.furthest = max(l.furthest, l.skew)
	l.tell("the clock of %s is off by %v", l.name, l.skew)
}

func (l *life) endure(out, in Weather) {
	l.wire.Set(out, in)
	l.heal()
}

func (l *life) heal() {
	if l.sleep(faultTime); l.over.Err() == nil {
		l.wire.Mend()
	}
}

func (l *life) disconnect() {
	l.wire.Cut()
	l.heal()
}

func (l *life) partitionOneWay() {
	if l.chance(2) {
		l.endure(Weather{Lost: 100}, Weather{})
	} else {
		l.endure(Weather{}, Weather{Lost: 100})
	}
}

// storm may hit only heartbeats, which leaves two nodes that both take themselves for an owner.
func (l *life) storm() {
	weather := Weather{Lost: l.IntN(20), Late: l.IntN(20), Repeated: l.IntN(20), Only: pick(l.world, "", "", ".node.", ".tail.")}
	if l.chance(3) {
		weather = Weather{Lost: 100, Only: ".heartbeat"}
	}
	l.endure(weather, weather)
}

func (l *life) blurAppends() {
	l.endure(Weather{Lost: 10, Late: 20, Repeated: 20, Only: ".log."}, Weather{Lost: 30, Late: 10, Only: ".inbox."})
}

// elect has the log take nothing from anyone for a while.
func (l *life) elect() {
	var lives []*life
	for _, m := range l.machines {
		lives = append(lives, m.life)
		m.life.wire.Set(Election(), Weather{})
	}
	l.sleep(faultTime)
	for _, other := range lives {
		other.wire.Set(Weather{}, Weather{})
	}
}
