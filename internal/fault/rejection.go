package fault

import "errors"

// Rejected matches every rejection.
var Rejected = errors.New("rejected") //nolint:staticcheck // It reads as fault.Rejected, like its siblings.

// Rejection is a final "no". errors.Is compares codes.
type Rejection struct{ Code, Text string }

// The rejections that Baton itself gives. Package process documents them.
var (
	NotStarted = Rejection{"baton.not_started", "the instance has not started"}
	NoRule     = Rejection{"baton.no_rule", "the instance's version has no rule for this command"}
	Started    = Rejection{"baton.started", "the instance has already started"}
	Ended      = Rejection{"baton.ended", "the instance has ended"}
	NoAnswer   = Rejection{"baton.no_answer", "the event that was asked for did not come"}
	GaveUp     = Rejection{"baton.gave_up", "the call was given up, and its effect is unknown"}
	Skipped    = Rejection{"baton.skipped", "an operator skipped the command"}
	Terminated = Rejection{"baton.terminated", "an operator terminated the instance"}
)

func (r Rejection) Error() string { return r.Text }

// Is reports whether target is a rejection with the same code.
func (r Rejection) Is(target error) bool {
	switch t := target.(type) {
	case Rejection:
		return t.Code == r.Code
	case *Rejection:
		return t.Code == r.Code
	}
	return target == Rejected
}

// As lets errors.As find a rejection both as a value and as a pointer.
func (r Rejection) As(target any) bool {
	switch t := target.(type) {
	case *Rejection:
		*t = r
	case **Rejection:
		*t = &r
	default:
		return false
	}
	return true
}
