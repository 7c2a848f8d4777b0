package keys

// All is every key of the partition.
func (p Partition) All() Range { return Under(string([]byte{byte(p)})) }

// Turn is the key of the turn whose last record has this sequence.
func (p Partition) Turn(s Stream, last uint64) string {
	return string(p.table('t').stream(s).number(last))
}

// Turns is a stream's turns.
func (p Partition) Turns(s Stream) Range { return p.table('t').stream(s).under() }

// Head is the key of a stream's head.
func (p Partition) Head(s Stream) string { return string(p.table('h').stream(s)) }

// Heads is the heads of the streams with one name. The ID follows.
func (p Partition) Heads(name string) Range { return p.table('h').text(name).under() }

// AllHeads is every head. The stream follows.
func (p Partition) AllHeads() Range { return p.table('h').under() }

// Feed is the key of the batch whose last record has this position.
func (p Partition) Feed(last uint64) string { return string(p.table('f').number(last)) }

// Feeds is the feed.
func (p Partition) Feeds() Range { return p.table('f').under() }

// Correlated marks where a stream's records begin to carry a correlation ID.
func (p Partition) Correlated(id string, s Stream, first uint64) string {
	return string(p.table('c').text(id).stream(s).number(first))
}

// Correlations is the marks of one correlation ID. The stream and the sequence follow.
func (p Partition) Correlations(id string) Range { return p.table('c').text(id).under() }

// Pending is the key of a timer, call, claim or watcher that did not fit in the head.
func (p Partition) Pending(s Stream, kind uint8, name, tag string) string {
	return string(p.table('p').stream(s).small(kind).text(name).text(tag))
}

// Pendings is a stream's pending rows of one kind.
func (p Partition) Pendings(s Stream, kind uint8) Range {
	return p.table('p').stream(s).small(kind).under()
}

// InboxRow is the key of a message that waits for a stream.
func (p Partition) InboxRow(s Stream, n uint64) string {
	return string(p.table('i').stream(s).number(n))
}

// Inbox is a stream's waiting messages, in order of arrival.
func (p Partition) Inbox(s Stream) Range { return p.table('i').stream(s).under() }

// Child links an instance to one that it started.
func (p Partition) Child(parent, child Stream) string {
	return string(p.table('y').stream(parent).stream(child))
}

// Children is an instance's children. The child follows.
func (p Partition) Children(parent Stream) Range { return p.table('y').stream(parent).under() }

// Due is the key of a message that a queue delivers at a time.
func (p Partition) Due(queue string, at int64, s Stream, n uint64) string {
	return string(p.table('d').text(queue).time(at).stream(s).number(n))
}

// DueAt sorts before the rows of a queue that are due at this time or later.
func (p Partition) DueAt(queue string, at int64) string {
	return string(p.table('d').text(queue).time(at))
}

// Queue is one due queue. The time follows.
func (p Partition) Queue(queue string) Range { return p.table('d').text(queue).under() }

// Queues is all due queues. The queue's name follows.
func (p Partition) Queues() Range { return p.table('d').under() }

// Calling marks an instance that has attempts in flight.
func (p Partition) Calling(s Stream) string { return string(p.table('b').stream(s)) }

// AllCalling is those marks. The stream follows.
func (p Partition) AllCalling() Range { return p.table('b').under() }

// List is one of the three indexes of a version's instances.
type List uint8

// A parked instance is in both Live and Parked, so that parking moves none behind a rollout's cursor.
const (
	Live List = iota
	Parked
	Ended
)

// Version names a process version.
type Version struct {
	Process string
	Number  uint32
}

func (k key) version(v Version) key { return k.text(v.Process).number(uint64(v.Number)) }

// Listed is the key of an instance in an index. With an empty ID it sorts before all that started at that time.
func (p Partition) Listed(v Version, list List, started int64, id string) string {
	return string(p.table('x').version(v).small(uint8(list)).time(started).text(id))
}

// Index is one index of a version. The start time and the ID follow.
func (p Partition) Index(v Version, list List) Range {
	return p.table('x').version(v).small(uint8(list)).under()
}

// ListedID returns the ID in a key of an index.
func ListedID(index Range, key string) string {
	fields := index.Rest(key)
	fields.Time()
	return fields.Text()
}

// Counts is the key of a version's tally.
func (p Partition) Counts(v Version) string { return string(p.table('n').version(v)) }

// Remembered is the key of an idempotency key's answer.
func (p Partition) Remembered(s Stream, idempotencyKey string) string {
	return string(p.table('k').stream(s).text(idempotencyKey))
}

// Parcel is the key of a parcel that its receiver has not acknowledged.
func (p Partition) Parcel(to Partition, n uint64) string {
	return string(p.table('o').small(uint8(to)).number(n))
}

// Outbox is all such parcels, in order for each receiver.
func (p Partition) Outbox() Range { return p.table('o').under() }

// Acknowledged holds the number of the last parcel that a partition has acknowledged.
func (p Partition) Acknowledged(to Partition) string { return string(p.table('a').small(uint8(to))) }

// Received holds the number of the last parcel taken from a partition.
func (p Partition) Received(from Partition) string { return string(p.table('m').small(uint8(from))) }

// Problem is the key of a listed problem.
func (p Partition) Problem(n uint64) string { return string(p.table('q').number(n)) }

// Problems is the listed problems, oldest first.
func (p Partition) Problems() Range { return p.table('q').under() }

// LastProblem holds the last number given to a problem.
func (p Partition) LastProblem() string { return string(p.table('l')) }

// Progress is the key of the partition's part in a rollout.
func (p Partition) Progress(rollout string) string { return string(p.table('g').text(rollout)) }

// Offer is the key of what a rollout did with an instance.
func (p Partition) Offer(rollout, id string) string {
	return string(p.table('r').text(rollout).text(id))
}

// Offers is a rollout's offers. The instance's ID follows.
func (p Partition) Offers(rollout string) Range { return p.table('r').text(rollout).under() }

// Home is the partition that keeps the store-wide documents.
const Home Partition = 0

// Document is the key of a rollout, or with an empty name, of the catalog.
func Document(name string) string { return string(Home.table('D').text(name)) }

// Documents is the catalog and the rollouts.
func Documents() Range { return Home.table('D').under() }
