package httpapi

import (
	"bytes"
	"reflect"
	"slices"
	"strings"

	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/internal/wire"
)

// The parts of OpenAPI 3.1 that the description uses.
type (
	document struct {
		OpenAPI    string                          `json:"openapi"`
		Info       map[string]string               `json:"info"`
		Paths      map[string]map[string]operation `json:"paths"`
		Components components                      `json:"components"`
	}
	components struct {
		Schemas  schemas                      `json:"schemas"`
		Security map[string]map[string]string `json:"securitySchemes"`
	}
	operation struct {
		ID         string                `json:"operationId"`
		Summary    string                `json:"summary"`
		Parameters []parameter           `json:"parameters,omitzero"`
		Body       *content              `json:"requestBody,omitzero"`
		Responses  map[string]content    `json:"responses"`
		Security   []map[string][]string `json:"security"`
	}
	parameter struct {
		Name        string  `json:"name"`
		In          string  `json:"in"`
		Description string  `json:"description,omitzero"`
		Required    bool    `json:"required,omitzero"`
		Schema      *schema `json:"schema"`
	}
	content struct {
		Description string           `json:"description,omitzero"`
		Media       map[string]media `json:"content"`
	}
	media struct {
		Schema *schema `json:"schema,omitzero"`
	}
)

// describe returns the OpenAPI description of the routes, with one more for each of the app's commands and events.
func (h *Handler) describe() ([]byte, error) {
	d := document{
		OpenAPI: "3.1.0", Info: map[string]string{"title": "Baton", "version": "1"}, Paths: map[string]map[string]operation{},
		Components: components{schemas{}, map[string]map[string]string{"token": {"type": "http", "scheme": "bearer"}}},
	}
	for _, r := range h.routes {
		d.add(r, r.path, h.options.Token != "", d.requestBody(r))
	}
	for _, t := range h.node.Types() {
		template, path := h.pathOf(t)
		r := *h.routes[slices.IndexFunc(h.routes, func(r *route) bool { return r.path == template })]
		r.summary += ": " + t.Name
		d.add(&r, path, h.options.Token != "", &content{Media: map[string]media{mediaJSON: {d.Components.Schemas.message(t)}}})
	}
	text, err := wire.Marshal(d)
	return bytes.ReplaceAll(text, []byte(`"`+defsPrefix), []byte(`"#/components/schemas/`)), err
}

// pathOf returns the route that takes a message, and its path with the message's names filled in.
func (h *Handler) pathOf(t *messages.Type) (template, path string) {
	owner := h.owner(t)
	switch template = instanceCommandPath; {
	case owner == "":
		template = publishPath
	case h.names.entities[owner] != "":
		template = entityCommandPath
	}
	return template, strings.NewReplacer("{kind}", owner, "{process}", owner, "{command}", t.Name, "{event}", t.Name).Replace(template)
}

func (d document) requestBody(r *route) *content {
	message := media{&schema{Type: "object", Description: "The message's JSON."}}
	switch {
	case r.oneMessage:
		return &content{Media: map[string]media{mediaJSON: message}}
	case r.in == nil:
		return nil
	case r.in == reflect.TypeFor[cloudEvent]():
		event := d.Components.Schemas.body(r.in)
		return &content{
			Description: "In binary mode the body is the event's data, and its attributes are ce- headers.",
			Media:       map[string]media{mediaJSON: message, mediaCloudEvent: {event}, mediaCloudEvents: {&schema{Type: "array", Items: event}}},
		}
	}
	return &content{Media: map[string]media{mediaJSON: {d.Components.Schemas.body(r.in)}}}
}

func (d document) add(r *route, path string, secured bool, body *content) {
	method := strings.ToLower(r.method)
	op := operation{
		ID:      strings.TrimSuffix(notInName.ReplaceAllString(method+path, "_"), "_"),
		Summary: r.summary, Parameters: parameters(r, path), Body: body, Responses: d.responses(r),
	}
	if secured && r.access != anyone {
		op.Security = []map[string][]string{{"token": {}}}
	}
	if d.Paths[path] == nil {
		d.Paths[path] = map[string]operation{}
	}
	d.Paths[path][method] = op
}

func parameters(r *route, path string) (all []parameter) {
	for segment := range strings.SplitSeq(path, "/") {
		if strings.HasPrefix(segment, "{") {
			all = append(all, parameter{Name: strings.Trim(segment, "{}"), In: "path", Required: true, Schema: &schema{Type: "string"}})
		}
	}
	for _, p := range r.params {
		s := &schema{Type: p.kind}
		if p.kind == "array" {
			s.Items = &schema{Type: "string"}
		}
		all = append(all, parameter{Name: p.name, In: p.in, Description: p.about, Schema: s})
	}
	return all
}

func (d document) responses(r *route) map[string]content {
	success := map[string]media{r.media: {}}
	if r.out != nil {
		success = map[string]media{mediaJSON: {d.Components.Schemas.body(r.out)}}
	}
	all := map[string]content{
		"200":     {"Done.", success},
		"default": {"An error, with a stable code.", map[string]media{mediaProblem: {d.Components.Schemas.body(reflect.TypeFor[api.Error]())}}},
	}
	if slices.ContainsFunc(r.params, func(p param) bool { return p.name == "ask" }) {
		all["202"] = content{"The command is durable, and the wait ran out.", success}
	}
	return all
}
