// Package faulttest has only tests. They run clusters of real processes on loopback, kill, freeze, wipe and
// replace their nodes under load, and check that nothing acknowledged is lost or repeated.
//
//	go test -v ./runtime/internal/cluster/faulttest
//	go test -run - -bench Stall -benchtime 5x ./runtime/internal/cluster/faulttest
//
// TestChaos and TestSoak run only when asked for, as docs/chaos.md describes.
package faulttest
