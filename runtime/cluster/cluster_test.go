package cluster_test

import (
	"context"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/runtime"
)

func TestAnyNodeServesAnyStreamThroughStopsAndRestarts(t *testing.T) {
	s := newSite(t).found()
	for _, name := range founders() {
		s.count(name)
	}
	s.counted("n2", 3)
	s.stop("n1")
	s.count("n2")
	s.start("n1")
	s.awaitBalance(founders()...)
	s.counted("n1", 4)
	s.stop(founders()...)
	s.start(founders()...)
	s.count("n3")
	s.counted("n2", 5)
	s.settle("n1")
}

func TestCloseLeavesNoGoroutine(t *testing.T) {
	s := newSite(t)
	// Every goroutine that the nodes start inherits the label.
	pprof.Do(s.ctx, pprof.Labels("site", s.dir), func(context.Context) { s.found() })
	left := func() (stacks []string) {
		var profile strings.Builder
		s.NoError(pprof.Lookup("goroutine").WriteTo(&profile, 1))
		return slices.DeleteFunc(strings.Split(profile.String(), "\n\n"), func(stack string) bool { return !strings.Contains(stack, s.dir) })
	}
	ids := numbered("j", 12)
	s.command("n1", ids, Open{"work"})
	waited := background(func() error { return s.node("n2").Wait(s.ctx, job(ids[0])) })
	s.count("n2")
	s.counted("n3", 1)
	s.NotEmpty(left())

	s.close()
	s.ErrorIs(waited(), runtime.ErrClosed)
	defer func() { s.Empty(left()) }()
	s.eventually("the goroutines to end", func() bool { return len(left()) == 0 })
}
