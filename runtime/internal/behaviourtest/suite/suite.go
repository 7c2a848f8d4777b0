// Package suite runs one source of tests against both commits: Pebble's own log, and JetStream.
package suite

import (
	"reflect"
	"strings"
	"testing"

	"github.com/baton/baton/runtime/internal/cluster/natstest"
)

// replicas is how many nats-server processes there are. Each has a replica of every stream.
const replicas = 3

// T is a test, with the commit that it runs on.
type T struct {
	*testing.T
	// nats is nil for the embedded commit.
	nats *natstest.Servers
}

// Embedded is for a test that is about Pebble's own log, and so has no meaning on JetStream.
func Embedded(t *testing.T) T { return T{T: t} }

// Run runs a subtest on the same commit.
func (t T) Run(name string, test func(T)) bool {
	return t.T.Run(name, func(sub *testing.T) { test(T{sub, t.nats}) })
}

// Run runs each method TestXxx(T) of tests twice: as embedded/TestXxx and as jetstream/TestXxx.
func Run(t *testing.T, tests any) {
	t.Run("embedded", func(t *testing.T) { Embedded(t).runAll(reflect.ValueOf(tests)) })
	t.Run("jetstream", func(t *testing.T) { T{t, natstest.Start(t, replicas)}.runAll(reflect.ValueOf(tests)) })
}

func (t T) runAll(tests reflect.Value) {
	for method, test := range tests.Methods() {
		if strings.HasPrefix(method.Name, "Test") {
			t.Run(method.Name, func(t T) {
				t.Parallel()
				test.Interface().(func(T))(t)
			})
		}
	}
}
