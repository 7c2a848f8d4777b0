package natsapi_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/natsapi"
)

type (
	pricedInEuros struct{ Euros int }
	pricedInCents struct{ Cents int }
)

func (pricedInEuros) MessageName() string { return "list.Priced" }
func (pricedInCents) MessageName() string { return "list.Priced2" }

func conversions() runtime.App {
	return runtime.App{
		messages.Upcast(func(e pricedInEuros) pricedInCents { return pricedInCents{e.Euros * 100} }),
		messages.Downcast(func(e pricedInCents) pricedInEuros { return pricedInEuros{e.Cents / 100} }),
	}
}

func TestAnEventIsPublishedInItsNewestFormWithTheOlderBesideIt(t *testing.T) {
	s, id := three[0].connect(t), newID()
	events := s.listen("baton.events.list."+id+".>", all()...)
	must[natsapi.Receipt](s, "publish", api.Input{Stream: "list", ID: id, Type: "list.Priced", Data: json.RawMessage(`{"Euros":2}`)})
	want := api.Message{
		Type: "list.Priced2", Data: json.RawMessage(`{"Cents":200}`),
		Older: []api.Message{{Type: "list.Priced", Data: json.RawMessage(`{"Euros":2}`)}},
	}
	e, _ := next[natsapi.Event](s, events)
	require.Equal(t, want, e.Message)
	require.Equal(t, want, must[natsapi.Page](s, "read", natsapi.Read{Stream: "list", ID: id}).Records[0].Message)
}
