package fault

import (
	"fmt"
	"runtime/debug"
)

// Panic is a recovered panic. It counts as Failed, even if its value is a rejection.
type Panic struct{ Text, Stack string }

func (p *Panic) Error() string { return p.Text }
func (p *Panic) Unwrap() error { return Failed }

func (p *Panic) code() (string, bool) { return Failed.Code, false }

// Recover turns a panic into *err. It must be deferred directly.
func Recover(err *error) {
	if v := recover(); v != nil {
		*err = &Panic{fmt.Sprint("panic: ", v), string(debug.Stack())}
	}
}
