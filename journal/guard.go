package journal

import (
	"fmt"
	"io"
	"log/slog"
	"sync"

	"github.com/baton/baton/internal/fault"
)

// guard turns Pebble's fatal errors into a failed store, where Pebble would end the process.
//
// Pebble takes a commit for successful if Fatalf returns, so Fatalf blocks for good. After a failure
// every write to the directory blocks too. The directory can then be opened again while the
// old Pebble's goroutines still exist.
type guard struct {
	log    *slog.Logger
	lock   io.Closer
	failed chan struct{}
	once   sync.Once
	err    error
}

func (g *guard) fail(err error) { g.stop(fmt.Errorf("storage failed: %w", classify(err))) }

func (g *guard) stop(cause error) {
	g.once.Do(func() {
		g.err = cause
		close(g.failed)
	})
}

func (g *guard) error() error {
	select {
	case <-g.failed:
		return g.err
	default:
		return nil
	}
}

// run runs do on another goroutine, and returns when do does or the store fails.
func (g *guard) run(do func() error) error {
	if err := g.error(); err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() { done <- err }()
		defer fault.Recover(&err)
		err = do()
	}()
	select {
	case err := <-done:
		return err
	case <-g.failed:
		return g.err
	}
}

func (g *guard) unlock() error { return g.lock.Close() }

// Infof implements pebble.Logger.
func (g *guard) Infof(format string, args ...any) {
	g.log.Debug("pebble", "detail", fmt.Sprintf(format, args...))
}

// Errorf implements pebble.Logger.
func (g *guard) Errorf(format string, args ...any) {
	g.log.Error("pebble", "detail", fmt.Sprintf(format, args...))
}

// Fatalf implements pebble.Logger.
func (g *guard) Fatalf(format string, args ...any) {
	g.fail(fmt.Errorf(format, args...))
	select {}
}
