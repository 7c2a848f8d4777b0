package keys

// Amendment is the key of what replaces or cancels an event. At sequence zero it says which of two histories counts.
func (p Partition) Amendment(s Stream, seq uint64) string {
	return string(p.table('A').stream(s).number(seq))
}

// Amendments is a stream's amendments.
func (p Partition) Amendments(s Stream) Range { return p.table('A').stream(s).under() }

// AllAmendments is every amendment. The stream and the sequence follow.
func (p Partition) AllAmendments() Range { return p.table('A').under() }

// repairs begins a key of the table of repairs, whose kinds of row have a second letter.
func (p Partition) repairs(kind byte) key { return p.table('R').small(kind) }

// Repair is the key of a repair.
func Repair(number uint64) string { return string(Home.repairs('r').number(number)) }

// Repairs is all repairs, oldest first.
func Repairs() Range { return Home.repairs('r').under() }

// OpenRepair marks a repair that has work left.
func OpenRepair(number uint64) string { return string(Home.repairs('o').number(number)) }

// OpenRepairs is those marks.
func OpenRepairs() Range { return Home.repairs('o').under() }

// RepairKey holds the number of the repair that has an idempotency key.
func RepairKey(key string) string { return string(Home.repairs('k').text(key)) }

// Change is the key of the part of a repair that begins with a stream.
func Change(repair uint64, first Stream) string {
	return string(Home.repairs('c').number(repair).stream(first))
}

// Changes is a repair's changes.
func Changes(repair uint64) Range { return Home.repairs('c').number(repair).under() }

// Work names what one change of a repair does to one stream.
type Work struct {
	Repair         uint64
	Change, Stream Stream
}

func (k key) work(w Work) key { return k.number(w.Repair).stream(w.Change).stream(w.Stream) }

// Work reads a Work.
func (f *Fields) Work() Work { return Work{f.Number(), f.Stream(), f.Stream()} }

// Work is the key of how far a change has come with a stream.
func (p Partition) Work(w Work) string { return string(p.repairs('w').work(w)) }

// Staged is the key of a turn of copies that is not yet in its stream.
func (p Partition) Staged(w Work, attempt, turn uint64) string {
	return string(p.repairs('s').work(w).number(attempt).number(turn))
}

// Staging is the staged turns of all attempts.
func (p Partition) Staging(w Work) Range { return p.repairs('s').work(w).under() }

// AllStaged is every staged turn. The Work follows.
func (p Partition) AllStaged() Range { return p.repairs('s').under() }

// Loss marks that events of a type have been removed.
func (p Partition) Loss(eventType string) string { return string(p.repairs('l').text(eventType)) }

// Losses is those marks. The type follows.
func (p Partition) Losses() Range { return p.repairs('l').under() }
