package messages_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/formspb"
	"github.com/baton/baton/messages"
)

type (
	boxed struct {
		origin
		ID      string        `json:"id" baton:"required"`
		Carrier string        `baton:"default=post, tracked"`
		Tries   *int          `baton:"default=3"`
		Within  time.Duration `baton:"default=1m"`
		Since   time.Time     `baton:"default=2020-01-01T00:00:00Z"`
		Tags    []string      `baton:"default=[\"new\"]"`
		Size    size
		Lines   []line
		Extras  map[string]line
		Gift    *line
		Inner   *boxed
	}
	origin struct {
		Depot string `baton:"default=north"`
	}
	size struct {
		Unit string `baton:"default=cm"`
	}
	line struct {
		SKU   string `baton:"required"`
		Count int    `baton:"default=1"`
	}
)

func (boxed) MessageName() string { return "depot.Boxed" }

func TestAnAbsentFieldReadsAsItsDefault(t *testing.T) {
	text := `{"id":"b","Lines":[{"SKU":"a"},{"SKU":"b","Count":0}],"Extras":{"x":{"SKU":"c"}},"Gift":{"SKU":"d"}}`
	want := boxed{
		origin: origin{"north"}, ID: "b", Carrier: "post, tracked", Tries: new(3), Within: time.Minute, Since: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC),
		Tags: []string{"new"}, Size: size{"cm"}, Lines: []line{{"a", 1}, {"b", 0}}, Extras: map[string]line{"x": {"c", 1}}, Gift: &line{"d", 1},
	}
	for _, c := range []*messages.Context{nil, messages.NewContext()} {
		got, err := messages.Decode[boxed](jsonOf(c, "depot.Boxed", `{"Removed":1,`+text[1:]))
		require.NoError(t, err)
		require.Equal(t, want, got)

		e, err := c.Encode(boxed{ID: "b"})
		require.NoError(t, err)
		got, err = messages.Decode[boxed](e)
		require.NoError(t, err)
		require.Equal(t, boxed{ID: "b"}, got, "a zero that was stored stays zero")
	}
	parsed, err := messages.TypeOf[boxed]().ParseJSON([]byte(text))
	require.NoError(t, err)
	require.Equal(t, want, parsed)
}

func TestAnUnsetProtobufFieldReadsAsItsDefault(t *testing.T) {
	read := func(stored proto.Message) string {
		e, err := messages.Encode(stored)
		require.NoError(t, err)
		e.Type = "forms.Parcel"
		got, err := messages.Decode[*formspb.Parcel](e)
		require.NoError(t, err)
		return protojson.Format(got)
	}
	require.JSONEq(t, `{"id":"p","priority":3,"carrier":"post","insured":true,"speed":"FAST","within":"60s"}`, read(&formspb.Bare{Id: "p", Gone: 1}))
	require.JSONEq(t, `{"id":"p","priority":0,"carrier":"","insured":false,"speed":"FAST","within":"60s",
		"items":[{"sku":"a","count":1}],"extras":{"x":{"sku":"b","count":1}},"labels":{"k":"v"}}`,
		read(&formspb.Parcel{
			Id: "p", Priority: new(int32(0)), Carrier: new(""), Insured: new(false), Labels: map[string]string{"k": "v"},
			Items: []*formspb.Item{{Sku: "a"}}, Extras: map[string]*formspb.Item{"x": {Sku: "b"}},
		}))
}

func TestRequiredFieldsAreCheckedOnInput(t *testing.T) {
	for want, message := range map[string]any{
		"depot.Boxed lacks its required field id":            boxed{},
		"depot.Boxed lacks its required field Lines[1].SKU":  boxed{ID: "b", Lines: []line{{SKU: "a"}, {}}},
		"depot.Boxed lacks its required field Extras{}.SKU":  &boxed{ID: "b", Extras: map[string]line{"x": {}}},
		"depot.Boxed lacks its required field Inner.id":      boxed{ID: "b", Inner: &boxed{}},
		"forms.Parcel lacks its required field id":           &formspb.Parcel{},
		"forms.Parcel lacks its required field items[0].sku": &formspb.Parcel{Id: "p", Items: []*formspb.Item{{}}},
		"forms.Parcel lacks its required field extras{}.sku": &formspb.Parcel{Id: "p", Extras: map[string]*formspb.Item{"x": {}}},
		"forms.Parcel lacks its required field gift.sku":     &formspb.Parcel{Id: "p", Gift: &formspb.Item{}},
	} {
		_, err := messages.NewContext().Encode(message)
		require.ErrorIs(t, err, fault.Invalid)
		require.EqualError(t, err, want)
	}
}

func TestRequiredFieldsAreCheckedOnRead(t *testing.T) {
	_, err := messages.Decode[boxed](jsonOf(nil, "depot.Boxed", `{"id":"b","Gift":{"Count":2}}`))
	require.ErrorIs(t, err, fault.Failed)
	require.EqualError(t, err, "depot.Boxed lacks its required field Gift.SKU")
	_, err = messages.Decode[*formspb.Parcel](messages.Encoded{Type: "forms.Parcel", Codec: messages.Protobuf})
	require.EqualError(t, err, "forms.Parcel lacks its required field id")

	state, err := messages.Marshal(nil, &boxed{})
	require.NoError(t, err)
	_, err = messages.Decode[boxed](state)
	require.NoError(t, err, "state starts from zero, whatever its type")
}

func TestWrongMarksAreFaultsOfTheType(t *testing.T) {
	type mismarked struct {
		Typo    int            `baton:"needed"`
		Word    int            `baton:"default=three"`
		Omitted int            `json:",omitempty" baton:"default=3"`
		Map     map[string]int `baton:"default={}"`
	}
	_, structFaults := messages.TypeOf[[]mismarked]().Shape()
	_, protoFaults := messages.TypeOf[*formspb.Mismarked]().Shape()
	for _, want := range []string{
		`Typo has the tag baton:"needed"`, `Word has the default "three"`, "Omitted has a default and is left out", "Map has a default, which does not fit a map",
		"implicit has a default, and a zero would be read as that", `word has the default "three"`, "email is personal",
	} {
		require.ErrorContains(t, errors.Join(append(structFaults, protoFaults...)...), want)
	}
}
