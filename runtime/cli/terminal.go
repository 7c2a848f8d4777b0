package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/baton/baton/internal/fault"
)

// unknownTotal makes a bar that only counts.
const unknownTotal = -1

// destructive gives a command the flag that answers confirm.
func (s *session) destructive(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVarP(&s.yes, "yes", "y", false, "do not ask first")
	return cmd
}

// confirm returns nil once a person has agreed to what a sentence describes.
func (s *session) confirm(consequence string) error {
	switch {
	case s.yes:
		return nil
	case !s.CanAsk:
		return fault.Invalid.Errorf("%s There is no terminal to ask on: give --yes to go ahead", escape(consequence))
	}
	fmt.Fprintf(s.Stderr, "%s Go ahead? [y/N] ", escape(consequence))
	answer, err := bufio.NewReader(s.Stdin).ReadString('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return errors.New("nothing was done")
	}
	return nil
}

// bar returns a progress bar, which shows only on a terminal, and a function that removes it.
func (s *session) bar(title string, total int64, inBytes bool) (*progressbar.ProgressBar, func()) {
	to := io.Discard
	if s.ShowProgress {
		to = s.Stderr
	}
	if total <= 0 {
		total = unknownTotal
	}
	bar := progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(to), progressbar.OptionSetDescription(title), progressbar.OptionShowBytes(inBytes), progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetWidth(24), progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionClearOnFinish())
	return bar, func() { _ = bar.Finish() }
}

// meter counts what is written to it on a bar. A bar that cannot be drawn, or is overrun, fails no work.
type meter struct{ bar *progressbar.ProgressBar }

func (m meter) Write(p []byte) (int, error) {
	_ = m.bar.Add(len(p))
	return len(p), nil
}
