package httpapi

import (
	"context"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime/api"
)

func index(*request) (api.Index, error) {
	return api.Index{Name: "baton", OpenAPI: "openapi.json"}, nil
}

func probe(check func() error) func(*request) (api.Probe, error) {
	return func(*request) (api.Probe, error) { return api.Probe{Status: "ok"}, check() }
}

func (h *Handler) health(q *request) (api.Health, error) {
	warnings, err := h.node.Health(q.ctx)
	return api.Health{Warnings: warnings}, err
}

func (h *Handler) app(*request) (api.App, error) {
	return api.App{
		Definitions: each(h.node.App(), messages.Definition.Describe), Partitions: h.node.Partitions(),
		Messages: each(h.node.Types(), func(t *messages.Type) api.MessageType { return api.MessageType{Name: t.Name, Owner: h.owner(t)} }),
	}, nil
}

// owner returns the entity or process that takes one of the app's types, or "" for an event.
func (h *Handler) owner(t *messages.Type) string {
	_, owner, _ := h.node.FindType(t.Name)
	return owner
}

func (h *Handler) metrics(q *request) error {
	q.limitWrite(time.Now().Add(h.options.Timeout))
	h.options.Metrics.ServeHTTP(q.w, q.r.WithContext(q.ctx))
	return nil
}

func (h *Handler) serveOpenAPI(q *request) error {
	text, err := h.openAPI()
	if err == nil {
		q.reply(http.StatusOK, mediaJSON, slices.Clip(text))
	}
	return err
}

func (h *Handler) backup(q *request) error { return h.download(q, mediaBinary, h.node.Backup) }

// download sends the whole store, to one client at a time.
func (h *Handler) download(q *request, media string, write func(context.Context, io.Writer) error) error {
	if !h.backups.TryAcquire(1) {
		return fault.Busy.Errorf("another backup or export is running; try again when it is done")
	}
	defer h.backups.Release(1)
	return q.streamAs(media, func() error {
		if q.r.Method == http.MethodHead {
			return nil
		}
		return write(q.ctx, q)
	})
}
