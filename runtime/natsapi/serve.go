package natsapi

import (
	"bytes"
	"context"
	"net/http"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime/internal/wire"
)

const (
	// requestOverhead is what a request costs in memory, beside its bytes.
	requestOverhead = 4 << 10
	// maxPages bounds the pages that are in memory until they are sent. Other reads queue.
	maxPages = 16
	// headerRoom is the part of NATS's payload limit that is kept for a reply's headers.
	headerRoom = 128
)

// admit runs on the subscription's goroutine, so it must not wait.
func (s *Server) admit(m *nats.Msg) {
	if m.Reply != "" && !mayReplyTo(m.Reply) {
		s.warn("a request over NATS was ignored: its reply subject must be under _INBOX, in at most 256 bytes of ASCII with no wildcard")
		return
	}
	cost := int64(m.Size() + requestOverhead)
	if !s.requestBytes.TryAcquire(cost) {
		s.reply(m, refusal(fault.Busy))
		return
	}
	s.inFlight.Go(func() {
		defer s.requestBytes.Release(cost)
		if err := s.serve(m); err != nil {
			s.reply(m, refusal(err))
		}
	})
}

func (s *Server) serve(m *nats.Msg) error {
	c, err := translate(strings.TrimPrefix(m.Subject, s.namespace+".api."), m)
	if err != nil {
		return err
	}
	if c.paged {
		queueing, cancel := context.WithTimeout(context.Background(), s.options.Timeout/4)
		defer cancel()
		if s.pages.Acquire(queueing, 1) != nil {
			return fault.Busy
		}
		defer s.pages.Release(1)
	}
	// The handler sets the time-out. Nothing goes to this address: it only satisfies the handler's check of the host.
	r, err := http.NewRequestWithContext(context.Background(), c.method, "http://localhost"+c.target, bytes.NewReader(c.body))
	if err != nil {
		return fault.Invalid.Errorf("the request is not valid: %w", err)
	}
	r.Header = c.header
	a := &answer{header: http.Header{}, status: http.StatusOK}
	s.handler.ServeHTTP(a, r)
	s.reply(m, c.fit(a, int(s.conn.MaxPayload())-headerRoom))
	return nil
}

// reply sends nothing of the request's but its reply subject, which admit has checked.
func (s *Server) reply(m *nats.Msg, a *answer) {
	if m.Reply == "" {
		if a.failed() {
			s.warn("a request over NATS failed, and has no reply subject", "status", a.status)
		}
		return
	}
	out := &nats.Msg{Subject: m.Reply, Data: a.body}
	if a.failed() {
		out.Header = nats.Header{HeaderErrorCode: {strconv.Itoa(a.status)}, HeaderError: {http.StatusText(a.status)}}
	}
	if err := s.conn.PublishMsg(out); err != nil {
		s.warn("a reply over NATS was not sent", "error", err)
	}
}

func (s *Server) warn(text string, args ...any) {
	s.seldom.Do(func() { s.options.Logger.Warn(text, args...) })
}

// answer is an http.ResponseWriter that keeps what it is given.
type answer struct {
	header http.Header
	status int
	body   []byte
}

func (a *answer) Header() http.Header    { return a.header }
func (a *answer) WriteHeader(status int) { a.status = status }
func (a *answer) failed() bool           { return a.status >= http.StatusBadRequest }

func (a *answer) Write(text []byte) (int, error) {
	a.body = append(a.body, text...)
	return len(text), nil
}

func refusal(err error) *answer {
	e := wire.Problem(err)
	shortenError(e)
	text, _ := wire.Marshal(e) // It holds only strings and numbers.
	return &answer{status: e.Status, body: text}
}
