package keys

// AllTurns is every turn. The stream and the last sequence follow.
func (p Partition) AllTurns() Range { return p.table('t').under() }

// NamedTurns is the turns of the streams with one name.
func (p Partition) NamedTurns(name string) Range { return p.table('t').text(name).under() }

// Snapshot is the key of an entity's state after a sequence.
func (p Partition) Snapshot(s Stream, seq uint64) string {
	return string(p.table('s').stream(s).number(seq))
}

// Snapshots is a stream's snapshots, oldest first.
func (p Partition) Snapshots(s Stream) Range { return p.table('s').stream(s).under() }

// AllSnapshots is every snapshot. The stream and the sequence follow.
func (p Partition) AllSnapshots() Range { return p.table('s').under() }

// Swept holds a hash of the definitions that the partition's snapshots have been checked against.
// It stands among the marks, where no generation has the number.
func (p Partition) Swept() string { return p.Mark(0, 0) }

// Cursor is the key of how far the partition has handed its events to a generation of a projection.
func (p Partition) Cursor(generation uint64) string { return string(p.table('v').number(generation)) }

// Cursors is the partition's cursors.
func (p Partition) Cursors() Range { return p.table('v').under() }

// Mark is the key of the last event from a source that the partition has folded into a generation's rows.
func (p Partition) Mark(generation uint64, source Partition) string {
	return string(p.table('u').number(generation).small(uint8(source)))
}

// Marks is a generation's marks.
func (p Partition) Marks(generation uint64) Range { return p.table('u').number(generation).under() }

// Row is the key of a projection's row. Its own key comes last and has no length, so that rows sort by it.
func (p Partition) Row(generation uint64, row string) string {
	return string(append(p.table('w').number(generation), row...))
}

// Rows is a generation's rows whose keys start with a prefix.
func (p Partition) Rows(generation uint64, prefix string) Range {
	return Under(p.Row(generation, prefix))
}

// Invalidated marks a stream whose events have been copied to others, so that a rebuild passes over it.
func (p Partition) Invalidated(s Stream) string { return string(p.table('V').stream(s)) }

// AllInvalidated is those marks. The stream follows.
func (p Partition) AllInvalidated() Range { return p.table('V').under() }
