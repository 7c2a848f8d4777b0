package partition

import (
	"container/list"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/baton/baton/internal/nanos"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/claims"
	"github.com/baton/baton/runtime/internal/entity"
	"github.com/baton/baton/runtime/internal/instance"
	"github.com/baton/baton/runtime/internal/schedule"
	"github.com/baton/baton/runtime/internal/turn"
)

const maxVacant = 64

// activeSet is a partition's actors. They are loaded on demand, and passivated when idle or when the set is full.
// An actor can go at any time, since the partition's writer shows the next one all that it wrote.
type activeSet struct {
	p        *Partition
	byStream map[journal.Stream]*resident
	// byUse has the most recently used first.
	byUse *list.List
	bytes int
	turns uint64
	// erasures is how many had begun before any of the actors was loaded.
	erasures uint64
	// sweep is when idle actors are next looked for.
	sweep    int64
	props    *actor.Props
	spawning **resident
	// vacant is actors whose streams have been passivated. Giving one another stream costs far less than a stop and a spawn.
	vacant []*resident
}

// resident is one protoactor-go actor.
type resident struct {
	stream   journal.Stream
	behavior turn.Actor
	pid      *actor.PID
	place    *list.Element
	used     int64
	weight   int
	result   turn.Result
}

// Receive implements actor.Actor.
func (r *resident) Receive(ctx actor.Context) {
	if m, ok := ctx.Message().(*storepb.Message); ok {
		r.result = r.behavior.Receive(m)
	}
}

// inline is a mailbox that delivers on the sender's goroutine. The partition is the only sender, and is itself
// the queue, so an actor needs none and passivation can lose nothing.
type inline struct{ to actor.MessageInvoker }

func (m *inline) PostUserMessage(message any)                                  { m.to.InvokeUserMessage(message) }
func (m *inline) PostSystemMessage(message any)                                { m.to.InvokeSystemMessage(message) }
func (m *inline) RegisterHandlers(to actor.MessageInvoker, _ actor.Dispatcher) { m.to = to }
func (*inline) Start()                                                         {}
func (*inline) UserMessageCount() int                                          { return 0 }

func newActiveSet(p *Partition) activeSet {
	spawning := new(*resident)
	props := actor.PropsFromProducer(func() actor.Actor { return *spawning }, actor.WithMailbox(func() actor.Mailbox { return &inline{} }))
	return activeSet{p: p, byStream: map[journal.Stream]*resident{}, byUse: list.New(), sweep: nanos.Never, props: props, spawning: spawning}
}

// tell gives a stream's actor one turn.
func (s *activeSet) tell(m *storepb.Message) turn.Result {
	s.forgetErased()
	stream := turn.Stream(m.To)
	r := s.byStream[stream]
	if r == nil {
		behavior := s.load(stream)
		r = s.spawn()
		r.stream, r.behavior, r.place = stream, behavior, s.byUse.PushFront(r)
		s.byStream[stream] = r
	}
	s.turns++
	s.p.Actors.Root.Send(r.pid, m)
	result, weight := r.result, r.behavior.Weight()
	r.result, r.used = turn.Result{}, s.p.env.Now
	s.bytes, r.weight = s.bytes+weight-r.weight, weight
	if s.byUse.MoveToFront(r.place); weight < 0 {
		s.passivate(r)
	}
	for s.byUse.Len() > s.p.MaxActive || s.byUse.Len() > 1 && s.bytes > s.p.MaxActiveBytes {
		s.passivate(s.oldest())
	}
	return result
}

func (s *activeSet) spawn() (r *resident) {
	if n := len(s.vacant); n > 0 {
		r, s.vacant = s.vacant[n-1], s.vacant[:n-1]
		return r
	}
	r = &resident{}
	*s.spawning = r
	r.pid = s.p.Actors.Root.Spawn(s.props)
	return r
}

func (s *activeSet) load(stream journal.Stream) turn.Actor {
	env := &s.p.env
	if family := env.App.Families[stream.Name]; family != nil {
		return instance.Load(env, family, stream)
	}
	if family, key, ok := turn.ParseKeyStream(stream.Name); ok {
		return claims.Load(env, env.App.Families[family], key, stream)
	}
	if stream.Name == turn.ScheduleStream {
		return schedule.Load(env, stream)
	}
	return entity.Load(env, env.App.Entities[stream.Name], stream)
}

func (s *activeSet) oldest() *resident { return s.byUse.Back().Value.(*resident) }

func (s *activeSet) passivate(r *resident) {
	s.byUse.Remove(r.place)
	s.bytes -= r.weight
	delete(s.byStream, r.stream)
	if *r = (resident{pid: r.pid}); len(s.vacant) < maxVacant {
		s.vacant = append(s.vacant, r)
	} else {
		s.p.Actors.Root.Stop(r.pid)
	}
}

// stop ends every actor.
func (s *activeSet) stop() {
	for s.byUse.Len() > 0 {
		s.passivate(s.oldest())
	}
	for _, r := range s.vacant {
		s.p.Actors.Root.Stop(r.pid)
	}
	s.vacant = nil
}

// passivateIdle passivates those that have not been used since the sweep before, and returns the time of the next.
func (s *activeSet) passivateIdle() int64 {
	s.forgetErased()
	now := s.p.env.Now
	if now >= s.sweep {
		for s.byUse.Len() > 0 && nanos.Add(s.oldest().used, s.p.PassivateAfter) <= now {
			s.passivate(s.oldest())
		}
		s.sweep = nanos.Never
	}
	if s.sweep == nanos.Never && s.byUse.Len() > 0 {
		s.sweep = nanos.Add(now, s.p.PassivateAfter)
	}
	return s.sweep
}

// forgetErased passivates every actor once an erasure has begun, since any state may hold a plain copy.
func (s *activeSet) forgetErased() {
	if begun := s.p.Catalog.Load().Erasures().GetBegun(); begun != s.erasures {
		for s.erasures = begun; s.byUse.Len() > 0; {
			s.passivate(s.oldest())
		}
	}
}
