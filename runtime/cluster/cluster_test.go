package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnyNodeServesAnyStreamThroughStopsAndRestarts(t *testing.T) {
	s := newSite(t)
	s.start(founders()...)
	s.await("n1", balanced(3))
	for _, name := range founders() {
		s.count(name)
	}
	s.requireCounted("n2", 3)
	s.stop("n1")
	s.count("n2")
	s.start("n1")
	s.await("n1", balanced(3))
	s.requireCounted("n1", 4)
	s.stop(founders()...)
	s.start(founders()...)
	s.count("n3")
	s.requireCounted("n2", 5)
	require.NoError(t, s.node("n1").Settle(s.ctx))
}
