package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
)

// The exit codes.
const (
	ExitOK             = 0
	ExitFailed         = 1
	ExitInvalid        = 2
	ExitNotFound       = 3
	ExitRejected       = 4
	ExitConflict       = 5
	ExitTryAgain       = 6
	ExitUnknownOutcome = 7
	ExitCorrupt        = 8
	ExitInterrupted    = 130
)

const exitCodesHelp = `Exit codes: 0 done, 1 failed, 2 bad usage or input, 3 not found, 4 rejected, 5 conflict,
6 try again, 7 outcome unknown, 8 damaged data, 130 interrupted.`

// failure is an error of a command that has run.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

func (s *session) conclude(cmd *cobra.Command, err error) int {
	if err == nil {
		return ExitOK
	}
	for line := range strings.SplitSeq(strings.TrimSpace(err.Error()), "\n") {
		if line = strings.TrimSpace(line); line != "" {
			fmt.Fprintf(s.Stderr, "%s: %s\n", s.Name, escape(line))
		}
	}
	if _, ran := errors.AsType[failure](err); !ran {
		fmt.Fprintf(s.Stderr, "Usage: %s\nRun '%s --help' for more.\n", cmd.UseLine(), cmd.CommandPath())
		return ExitInvalid
	}
	return exitCode(err)
}

// exitCode gives an error that has several kinds the code of the one that matters most.
func exitCode(err error) int {
	for _, kind := range []struct {
		err  error
		code int
	}{
		{runtime.ErrCorrupt, ExitCorrupt}, {runtime.ErrUnknownOutcome, ExitUnknownOutcome}, {context.Canceled, ExitInterrupted},
		{messages.ErrRejected, ExitRejected}, {runtime.ErrInvalid, ExitInvalid}, {runtime.ErrConflict, ExitConflict},
		{runtime.ErrNotFound, ExitNotFound}, {fs.ErrNotExist, ExitNotFound},
		{runtime.ErrTryAgain, ExitTryAgain}, {context.DeadlineExceeded, ExitTryAgain},
	} {
		if errors.Is(err, kind.err) {
			return kind.code
		}
	}
	return ExitFailed
}
