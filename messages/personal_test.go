package messages_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/baton/baton/internal/contactpb"
	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keyring"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/messages/storepb"
)

const adasAddress = "ada@example.org"

type home struct {
	Street string
	Note   messages.Personal[string]
}

type profile struct {
	Customer string
	Email    messages.Personal[string]
	Home     messages.Personal[home]              `subject:"Customer"`
	Aliases  map[string]messages.Personal[string] `subject:"Customer"`
	Born     *messages.Personal[time.Time]
	Unset    messages.Personal[int] `json:",omitzero"`
}

func (profile) MessageName() string { return "test.Profile" }

func adasProfile() profile {
	return profile{
		Customer: "ada", Email: messages.NewPersonal("ada", adasAddress),
		Home:    messages.NewPersonal("ada", home{"Ockham Park", messages.NewPersonal("bob", "a neighbour")}),
		Aliases: map[string]messages.Personal[string]{"bob": messages.NewPersonal("bob", "Bobby")},
		Born:    new(messages.NewPersonal("ada", time.Date(1815, 12, 10, 0, 0, 0, 0, time.UTC))),
	}
}

// vault is a codec context on a real key store.
type vault struct {
	*messages.Context
	t    *testing.T
	ring *keyring.Ring
}

func newVault(t *testing.T) vault {
	store, err := journal.Open("data", journal.Options{FS: vfs.NewMem()})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	ring := keyring.New(store.Keys())
	return vault{new(messages.Context).WithKeys(ring), t, ring}
}

func (v vault) erase(subject string) {
	row, err := v.ring.Store.Get(v.t.Context(), subject)
	require.NoError(v.t, err)
	require.NoError(v.t, journal.LoadKeys(v.t.Context(), v.ring.Store, &storepb.SubjectKeys{Subject: subject, Destroyed: []*storepb.SubjectKeys_Destroyed{{Id: row.Live.Id}}}))
	v.ring.Learn(&storepb.Erasures{Begun: v.ring.Erasures() + 1})
}

func (v vault) store(message any) messages.Encoded {
	e, err := v.Encode(message)
	require.NoError(v.t, err)
	return e
}

func (v vault) shown(show func([]byte) ([]byte, error), text []byte) string {
	text, err := show(text)
	require.NoError(v.t, err)
	return string(text)
}

func readBack[T any](t *testing.T, e messages.Encoded) T {
	value, err := messages.Decode[T](e)
	require.NoError(t, err)
	return value
}

func TestAPersonalValueIsStoredSealedAndEqualsItsRoundTrip(t *testing.T) {
	v := newVault(t)
	e := v.store(adasProfile())
	for _, plain := range []string{adasAddress, "Ockham", "neighbour", "Bobby", "1815-12"} {
		require.NotContains(t, string(e.Data), plain)
	}
	back := readBack[profile](t, e)
	require.Equal(t, adasProfile(), back)
	require.Equal(t, e.Data, v.store(back).Data)
	require.Equal(t, e.Data, v.store(adasProfile()).Data, "a repeated message must hash alike")
}

func TestAnErasedValueStaysErasedWhenItsSubjectComesBack(t *testing.T) {
	v := newVault(t)
	e := v.store(adasProfile())
	readBefore := readBack[profile](t, e)
	v.erase("ada")
	returned := readBack[profile](t, v.store(adasProfile()))
	require.Equal(t, adasProfile(), returned)

	for _, again := range []messages.Encoded{e, v.store(readBefore), v.store(readBack[profile](t, e))} {
		p := readBack[profile](t, again)
		address, ok := p.Email.Get()
		require.True(t, !ok && address == "" && p.Email.Erased() && p.Home.Erased() && p.Born.Erased())
		require.Equal(t, "ada", p.Email.Subject())
		require.Equal(t, adasProfile().Aliases, p.Aliases, "another subject's")
		require.False(t, p.Unset.Erased())
	}
}

func TestWhatIsMadeFromAPinnedValueIsErasedWithIt(t *testing.T) {
	v := newVault(t)
	input := v.store(&contactpb.Contact{CustomerId: "ada", Email: adasAddress}).Pin()
	contact := readBack[*contactpb.Contact](t, input)
	v.erase("ada")
	result, err := input.Context().Encode(contact)
	require.NoError(t, err)
	require.Empty(t, readBack[*contactpb.Contact](t, result).GetEmail())
}

func TestAKeyThatIsUnknownOrAValueThatIsDamagedIsNoErasure(t *testing.T) {
	v, other := newVault(t), newVault(t)
	e := v.store(profile{Email: messages.NewPersonal("ada", adasAddress)})
	other.store(adasProfile())
	_, err := messages.Decode[profile](other.Bind(e))
	require.ErrorIs(t, err, messages.ErrKeyMissing)
	require.Equal(t, string(e.Data), other.shown(other.Reveal, e.Data))
	_, err = messages.Decode[profile](messages.Encoded{Data: e.Data})
	require.ErrorIs(t, err, fault.Failed)
	require.Equal(t, adasProfile().Email, readBack[profile](t, other.store(readBack[profile](t, e))).Email, "a value that has been read can move")

	at := bytes.Index(e.Data, []byte(`$"`)) - 8
	e.Data[at] = map[bool]byte{true: 'B', false: 'A'}[e.Data[at] == 'A']
	_, err = messages.Decode[profile](e)
	require.ErrorIs(t, err, fault.Corrupt)
}

func TestAPersonalValuePrintsRedacted(t *testing.T) {
	p := adasProfile()
	hidden := struct{ email messages.Personal[string] }{p.Email}
	var out bytes.Buffer
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%x", "%d"} {
		fmt.Fprintf(&out, verb+verb+verb, p, &p.Email, hidden)
	}
	slog.New(slog.NewJSONHandler(&out, nil)).Info("", "email", p.Email, "profile", p)
	slog.New(slog.NewTextHandler(&out, nil)).Info("", "email", p.Email, "profile", p)
	require.NoError(t, json.NewEncoder(&out).Encode(p))
	_, err := messages.Decode[struct{ Email messages.Personal[time.Time] }](newVault(t).store(p))
	require.Error(t, err)
	fmt.Fprint(&out, err)

	require.Contains(t, out.String(), messages.RedactedText)
	for _, plain := range []string{adasAddress, fmt.Sprintf("%x", adasAddress), "Ockham", "Bobby", "1815-12"} {
		require.NotContains(t, out.String(), plain)
	}
}

func TestRevealAndMaskNeedNoTypes(t *testing.T) {
	v, p := newVault(t), adasProfile()
	stored := v.store(p).Data
	require.JSONEq(t, `{"Customer":"ada","Email":"ada@example.org","Home":{"Street":"Ockham Park","Note":"a neighbour"},
		"Aliases":{"bob":"Bobby"},"Born":"1815-12-10T00:00:00Z"}`, v.shown(v.Reveal, stored))
	v.erase("ada")
	require.JSONEq(t, `{"Customer":"ada","Email":null,"Home":null,"Aliases":{"bob":"Bobby"},"Born":null}`, v.shown(v.Reveal, stored))
	require.JSONEq(t, `{"Customer":"ada","Email":"[erased]","Home":"[erased]","Aliases":{"bob":"[personal]"},"Born":"[erased]"}`, v.shown(v.Mask, stored))

	var members struct{ Aliases map[string]string }
	require.NoError(t, json.Unmarshal(stored, &members))
	sealed := members.Aliases["bob"]
	lookalikes, err := json.Marshal(map[string][]string{sealed: {
		"$personal:", "$personal:$", "$personal:AAAAAAAAAAABYQ$", "$personal:AAAAAAAAAAAA$", "$personal:AAAAAAAAAAD_____$", `"` + sealed, sealed + `"`, sealed + " and more", sealed + "no.Such",
	}})
	require.NoError(t, err)
	require.Equal(t, string(lookalikes), v.shown(v.Reveal, lookalikes))
}

func TestAPlainValueFromOutsideGetsItsSubject(t *testing.T) {
	v := newVault(t)
	kind, err := messages.MessageType[profile]()
	require.NoError(t, err)
	parse := func(text string) profile {
		message, err := kind.ParseJSON([]byte(text))
		require.NoError(t, err)
		return v.Attribute(message, "order-1").(profile)
	}
	require.Equal(t, profile{
		Customer: "ada", Email: messages.NewPersonal("order-1", "a"), Home: messages.NewPersonal("ada", home{"b", messages.NewPersonal("ada", "c")}),
		Aliases: map[string]messages.Personal[string]{"x": messages.NewPersonal("ada", "d"), "y": messages.NewPersonal("bob", "e")},
	}, parse(`{"customer":"ada","email":"a","home":{"street":"b","note":"c"},"aliases":{"x":"d","y":{"$subject":"bob","$value":"e"}},"born":null}`))
	sent, err := messages.PlainJSON(adasProfile())
	require.NoError(t, err)
	require.Equal(t, adasProfile(), parse(string(sent.Data)))

	_, err = v.Encode(parse(`{"home":{}}`))
	require.ErrorIs(t, err, fault.Invalid, "its subject's field is empty")
	for _, text := range []string{`{"email":1}`, `{"email":"[personal]"}`, `{"home":{"road":""}}`, string(v.store(adasProfile()).Data)} {
		_, err := kind.ParseJSON([]byte(text))
		require.ErrorIs(t, err, fault.Invalid, text)
	}
}

func TestPersonalProtobufFieldsAreSealedAtAnyDepthAndReadAsUnsetOnceErased(t *testing.T) {
	v := newVault(t)
	ada := &contactpb.Contact{CustomerId: "ada", Email: adasAddress, Address: &contactpb.Address{Street: "Ockham Park"}, Phones: []int64{1, 2}, Plan: "gold"}
	bob := &contactpb.Contact{CustomerId: "bob", Email: "bob@example.org"}
	book := &contactpb.Book{Owner: ada, Friends: []*contactpb.Contact{bob, ada}, ByRank: map[int32]*contactpb.Contact{1: bob}}
	e := v.store(book)
	require.Equal(t, adasAddress, ada.GetEmail(), "encoding leaves the message alone")
	require.NotRegexp(t, "example.org|Ockham", string(e.Data))
	require.True(t, proto.Equal(book, readBack[*contactpb.Book](t, e)))
	require.Equal(t, e.Data, v.store(book).Data)

	text, err := messages.TypeOf[*contactpb.Book]().JSON(e)
	require.NoError(t, err)
	plain, err := messages.PlainJSON(book)
	require.NoError(t, err)
	require.JSONEq(t, string(plain.Data), v.shown(v.Reveal, text))
	require.NotRegexp(t, `example.org|Ockham|\$personal`, v.shown(v.Mask, text))

	v.erase("ada")
	left := &contactpb.Contact{CustomerId: "ada", Plan: "gold"}
	book.Owner, book.Friends[1] = left, left
	require.True(t, proto.Equal(book, readBack[*contactpb.Book](t, e)))
}

type ownJSON struct{ Email messages.Personal[string] }

func (o ownJSON) MarshalJSON() ([]byte, error) { return json.Marshal(o.Email) }

func TestPersonalDataThatCouldNotBeSealedIsRefused(t *testing.T) {
	for _, kind := range []*messages.Type{
		messages.TypeOf[ownJSON](), messages.TypeOf[*contactpb.Unowned](),
		messages.TypeOf[struct{ messages.Personal[string] }](),
		messages.TypeOf[struct{ Call messages.Personal[func()] }](),
		messages.TypeOf[struct {
			Email messages.Personal[string] `subject:"Nobody"`
		}](),
	} {
		_, faults := kind.Shape()
		require.Len(t, faults, 1, kind.Go)
	}
	v, contact := newVault(t), &contactpb.Contact{CustomerId: "ada", Email: adasAddress}
	packed, err := anypb.New(contact)
	require.NoError(t, err)
	for _, message := range []any{&contactpb.Book{Extra: packed}, &contactpb.Contact{Email: adasAddress}, profile{Email: messages.NewPersonal("", adasAddress)}} {
		_, err := v.Encode(message)
		require.ErrorIs(t, err, fault.Invalid)
	}
	for _, message := range []any{contact, adasProfile()} {
		_, err := messages.Encode(message)
		require.ErrorIs(t, err, fault.Invalid, "outside a node there are no keys")
	}
}

func TestMakingAFieldPersonalChangesItsShape(t *testing.T) {
	plain, _ := messages.TypeOf[struct{ Email string }]().Shape()
	personal, _ := messages.TypeOf[struct{ Email messages.Personal[string] }]().Shape()
	number, _ := messages.TypeOf[struct{ Email messages.Personal[int] }]().Shape()
	require.NotEmpty(t, plain.Losses(personal))
	require.NotEmpty(t, personal.Losses(plain))
	require.NotEmpty(t, personal.Losses(number))
}

// The stored form must open for good.
func TestASealedValueKeepsItsForm(t *testing.T) {
	v := newVault(t)
	require.NoError(t, journal.LoadKeys(t.Context(), v.ring.Store, &storepb.SubjectKeys{
		Subject: "ada", Live: &storepb.SubjectKeys_Live{Id: 7, Secret: bytes.Repeat([]byte("0123456789abcdefg"), 4)[:messages.SecretSize]},
	}))
	email := messages.NewPersonal("ada", adasAddress)
	e, err := messages.Marshal(v.Context, &email)
	require.NoError(t, err)
	require.Equal(t, `"$personal:AAAAAAAAAAcDYWRh1g57pWXRiSTV78gor91SXTVmL0MVWQnnGehCEdRwQBIuWFvwH0hCKKTQ_RorCB9lFernqsNiiTNYR-6p$"`, string(e.Data))
	const start = "\n\x03ada\xfa\xff\xff\xff\x0fl\x02$personal:AAAAAAAAAAcDYWRh"
	require.Equal(t, start, string(v.store(&contactpb.Contact{CustomerId: "ada", Email: adasAddress}).Data[:len(start)]))
}

type oneKey struct{ key *messages.Key }

func (k oneKey) Current(string) (*messages.Key, error)      { return k.key, nil }
func (k oneKey) Find(string, uint64) (*messages.Key, error) { return k.key, nil }

// An idempotency key compares personal values only where their keys are the same.
func TestAValueThatComesDuringAnErasureCountsAsUnderAnotherKey(t *testing.T) {
	split := func(key *messages.Key) (rest, keys []byte) {
		e, err := new(messages.Context).WithKeys(oneKey{key}).Encode(profile{Email: messages.NewPersonal("ada", adasAddress)})
		require.NoError(t, err)
		return messages.SplitSealed(e.Data)
	}
	live, err := messages.NewKey(7, make([]byte, messages.SecretSize))
	require.NoError(t, err)
	restBefore, keysBefore := split(live)
	restDuring, keysDuring := split(&messages.Key{ID: 7})
	require.Equal(t, restBefore, restDuring)
	require.NotEqual(t, keysBefore, keysDuring)
}
