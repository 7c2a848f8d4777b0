package main

// kept returns the seeds that have found a fault. Every run begins with them.
func kept() []uint64 { return nil }
