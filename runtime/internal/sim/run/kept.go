package main

// kept returns the seeds that have found a fault. Every run begins with them.
func kept() []uint64 {
	return []uint64{
		1,    // Pebble ended the process when it could not sync a directory, or begin a log.
		5,    // A node that had missed an erasure sealed a new value under the destroyed key.
		16,   // A read never returned after a failed write to the manifest.
		1069, // A late heartbeat of a node's last run passed for a twin.
		1400, // An erasure that a closing node cut short returned a bare context.Canceled.
		1450, // Two opposed rollouts both ran, and passed an instance to and fro until the stack overflowed.
		2007, // A command that was repeated during an erasure passed for another.
		2029, // A checkpoint's download could not be cancelled.
		7474, // An owner's failed disk ended a subscription on another node.
	}
}
