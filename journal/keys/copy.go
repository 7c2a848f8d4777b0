package keys

// Copy is the key of the partition's part in a copy of the store.
func (p Partition) Copy() string { return string(p.table('T').small(0)) }

// Change is the key of a row in the log that such a copy follows.
func (p Partition) Change(n uint64) string { return string(p.table('T').small(1).number(n)) }

// Changes is that log.
func (p Partition) Changes() Range { return p.table('T').small(1).under() }

// Copying is all that the partition keeps about a copy. No copy takes it along.
func (p Partition) Copying() Range { return p.table('T').under() }
