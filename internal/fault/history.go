package fault

// The errors of reading history.
var (
	Building  = &Error{"try_again.building", "the projection is still being built; try again"}
	Stopped   = &Error{"conflict.stopped", "the projection has stopped at an event that it failed on"}
	Truncated = &Error{"conflict.truncated", "the events that this state needs have been truncated"}
)
