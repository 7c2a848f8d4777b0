package dispatch

import (
	"sync/atomic"

	"github.com/baton/baton/internal/nanos"
)

// Alarm wakes a worker at a time. Only that worker may set it.
type Alarm struct {
	Clock Clock
	Wake  func()

	at   int64
	stop func()
	rung *atomic.Bool
}

// Set moves the alarm. nanos.Never turns it off.
func (a *Alarm) Set(at int64) {
	if a.stop != nil {
		if at == a.at && !a.rung.Load() {
			return
		}
		a.stop()
		a.stop = nil
	}
	if at == nanos.Never {
		return
	}
	rung := new(atomic.Bool)
	a.at, a.rung = at, rung
	a.stop = a.Clock.At(nanos.Time(at), func() {
		rung.Store(true)
		a.Wake()
	})
}
