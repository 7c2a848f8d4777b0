package broker

import (
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"sync/atomic"
)

// writeFailure matches how JetStream says that it has given up a stream, or all of them. It tells its host in no other way.
var writeFailure = regexp.MustCompile(`Critical write error|^JetStream (stream|cluster) .*critical write error|^JetStream out of .*will be DISABLED`)

// serverLog passes on a server's messages. The server's own logger would end the process on Fatalf.
type serverLog struct {
	*slog.Logger
	quiet bool
	fatal atomic.Pointer[string]
	// refusal is the last reason for which a peer would not have this server.
	refusal atomic.Pointer[string]
	hangUps atomic.Int32
	// broken ends when JetStream can no longer write.
	broken context.Context
	fail   context.CancelCauseFunc
}

func (l *serverLog) Noticef(format string, args ...any) {
	const tooOften = 6
	text := fmt.Sprintf(format, args...)
	if strings.Contains(text, "Router connection closed: Read Error") && l.hangUps.Add(1) == tooOften {
		l.refusal.CompareAndSwap(nil, new("they hang up on it, as when only they use TLS"))
	}
	l.Debug(text)
}

func (l *serverLog) Warnf(format string, args ...any) {
	l.pass(slog.LevelInfo, fmt.Sprintf(format, args...))
}
func (*serverLog) Debugf(string, ...any) {}
func (*serverLog) Tracef(string, ...any) {}

func (l *serverLog) Errorf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if strings.Contains(text, "Authorization Violation") {
		l.refusal.Store(new("its secret is not theirs"))
	} else if strings.Contains(text, "TLS route handshake error") {
		l.refusal.Store(&text)
	} else if writeFailure.MatchString(text) {
		l.fail(fmt.Errorf("NATS: %s", text))
	}
	l.pass(slog.LevelWarn, text)
}

func (l *serverLog) Fatalf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	l.fatal.Store(&text)
	l.Error(text)
}

func (l *serverLog) pass(level slog.Level, text string) {
	// The passwords are never in a file, and the node itself says when a peer is down.
	if l.quiet || strings.HasPrefix(text, "Plaintext passwords") || strings.HasPrefix(text, "Error trying to connect to route") {
		level = slog.LevelDebug
	}
	l.Log(context.Background(), level, text)
}
