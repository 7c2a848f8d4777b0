package natsapi_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/natsapi"
)

func TestAPersonalFieldIsPlainUntilItIsErased(t *testing.T) {
	const plain = `{"email":"ada@example.org"}`
	s, id := three[0].connect(t), newID()
	events := s.listen("baton.events.customer."+id+".>", all()...)
	require.JSONEq(t, plain, string(s.send(api.Input{ID: id, Type: "customer.Register", Data: []byte(plain)}).Events[0].Data))
	published, _ := next[natsapi.Event](s, events)
	require.JSONEq(t, plain, string(published.Data))

	require.NoError(t, three[1].node.Erase(t.Context(), id))
	require.JSONEq(t, `{"email":null}`, string(must[natsapi.Page](s, "read", natsapi.Read{Stream: "customer", ID: id}).Records[0].Data))
}
