package takeovertest

import (
	"testing"

	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/runtime/internal/cluster/natstest"
)

// both has, as its methods, the tests that hold on either commit. Plain test functions are about Pebble's own log.
// To run one method: go test -run Both/jetstream/TestName.
type both struct{}

func TestBothCommits(t *testing.T) { suite.Run(t, both{}) }

func TestMain(m *testing.M) { natstest.Main(m, 12) }
