package runtime

import "github.com/baton/baton/internal/fault"

// A node's errors, told apart with errors.Is. Beside these there are rejections (messages.ErrRejected), which are final.
var (
	// ErrInvalid means that the input is wrong. Nothing was written, and trying again will not help.
	ErrInvalid error = fault.Invalid
	// ErrTooLarge is ErrInvalid for input past one of the Limits.
	ErrTooLarge error = fault.TooLarge
	// ErrUnknownType is ErrInvalid for a value that is not a message, or a command that nothing takes.
	ErrUnknownType error = fault.UnknownType
	// ErrDefinition is ErrInvalid for an app with faults.
	ErrDefinition error = fault.Definition

	// ErrNotFound means that there is no such instance, process, timer, problem or rollout.
	ErrNotFound error = fault.NotFound

	// ErrConflict means that the request does not fit the present state. Nothing was written.
	ErrConflict error = fault.Conflict
	// ErrWrongSeq is ErrConflict for a stream that is not where Expect said.
	ErrWrongSeq error = fault.WrongSeq
	// ErrKeyReused is ErrConflict for an idempotency key that came with another message before.
	ErrKeyReused error = fault.KeyReused
	// ErrIncompatible is ErrConflict for a build that cannot serve what the store holds.
	ErrIncompatible error = fault.Incompatible
	// ErrHalted is ErrConflict for a rollout that is paused or stopped.
	ErrHalted error = fault.Halted

	// ErrTryAgain means that nothing was done, and that the same request may succeed later.
	ErrTryAgain error = fault.TryAgain
	// ErrBusy is ErrTryAgain from a node that is at capacity.
	ErrBusy error = fault.Busy
	// ErrParked is ErrTryAgain from an instance that is parked, or on a retired version.
	ErrParked error = fault.Parked
	// ErrUnavailable is ErrTryAgain from a cluster that has lost its quorum, or whose nodes do not all have a definition yet.
	ErrUnavailable error = fault.Unavailable
	// ErrClosed is ErrTryAgain from a node that has stopped.
	ErrClosed error = fault.Closed

	// ErrUnknownOutcome means that the request may or may not take effect. The same IdempotencyKey
	// gets the first answer, or tries afresh.
	ErrUnknownOutcome error = fault.UnknownOutcome

	// ErrFailed means that a rule panicked or returned an error that is no rejection. Its turn was discarded.
	ErrFailed error = fault.Failed
	// ErrCorrupt means that stored data is damaged.
	ErrCorrupt error = fault.Corrupt
)
