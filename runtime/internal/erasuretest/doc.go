// Package erasuretest tests personal data and its erasure through a whole node, embedded and in a cluster.
package erasuretest
