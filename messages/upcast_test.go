package messages_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/formspb"
	"github.com/baton/baton/messages"
)

type (
	weighed1 struct{ Kilos int64 }
	weighed3 struct{ Milligrams int64 }
)

func (weighed1) MessageName() string { return "scale.Weighed" }
func (weighed3) MessageName() string { return "scale.Weighed3" }

func toGrams(w weighed1) *formspb.Weighed      { return &formspb.Weighed{Grams: w.Kilos * 1000} }
func toMilligrams(w *formspb.Weighed) weighed3 { return weighed3{w.GetGrams() * 1000} }
func backToGrams(w weighed3) *formspb.Weighed  { return &formspb.Weighed{Grams: w.Milligrams / 1000} }
func backToKilos(w *formspb.Weighed) weighed1  { return weighed1{w.GetGrams() / 1000} }

func contextOf(t testing.TB, conversions ...*messages.Conversion) *messages.Context {
	c := messages.NewContext()
	for _, step := range conversions {
		require.NoError(t, c.Add(step))
	}
	return c
}

func jsonOf(c *messages.Context, name, text string) messages.Encoded {
	return c.Bind(messages.Encoded{Type: name, Data: []byte(text)})
}

func TestUpcastsChainAcrossCodecsAndRenames(t *testing.T) {
	c := contextOf(t, messages.Upcast(toMilligrams), messages.Rename[weighed1]("scale.Read"), messages.Upcast(toGrams))
	require.ElementsMatch(t, []string{"scale.Weighed3", "forms.Weighed", "scale.Weighed", "scale.Read"}, c.Forms("scale.Weighed"))
	stored := jsonOf(c, "scale.Read", `{"Kilos":2}`)

	newest, err := c.Upcast(stored)
	require.NoError(t, err)
	require.Equal(t, jsonOf(c, "scale.Weighed3", `{"Milligrams":2000000}`), newest)
	first, err := messages.Decode[weighed1](stored)
	require.NoError(t, err)
	second, err := messages.Decode[*formspb.Weighed](stored)
	require.NoError(t, err)
	third, err := messages.Decode[weighed3](stored)
	require.NoError(t, err)
	require.Equal(t, []int64{2, 2000, 2_000_000}, []int64{first.Kilos, second.GetGrams(), third.Milligrams})

	_, err = messages.Decode[weighed1](newest)
	require.ErrorContains(t, err, "a scale.Weighed3 cannot be read as a scale.Weighed", "it would decode, as zero")
}

func TestAFailedUpcastLeavesTheMessageAsItWas(t *testing.T) {
	c := contextOf(t, messages.Upcast(toGrams), messages.Upcast(func(*formspb.Weighed) weighed3 { panic(messages.Reject("no", "no")) }))
	stored := jsonOf(c, "scale.Weighed", `{"Kilos":2}`)
	got, err := c.Upcast(stored)
	require.ErrorIs(t, err, fault.Failed)
	require.False(t, fault.IsRejection(err))
	require.ErrorContains(t, err, "upcast from forms.Weighed to scale.Weighed3")
	require.Equal(t, stored, got)
}

func TestDowncastsChainFromTheNewestForm(t *testing.T) {
	c := contextOf(t, messages.Upcast(toGrams), messages.Upcast(toMilligrams), messages.Downcast(backToKilos), messages.Downcast(backToGrams))
	stored := jsonOf(c, "scale.Weighed3", `{"Milligrams":3000000}`)
	forms, err := c.OlderForms(stored)
	require.NoError(t, err)
	require.Len(t, forms, 2)
	require.Equal(t, "forms.Weighed", forms[0].Type)
	require.Equal(t, jsonOf(c, "scale.Weighed", `{"Kilos":3}`), forms[1])
	first, err := messages.Decode[weighed1](stored)
	require.NoError(t, err)
	require.Equal(t, weighed1{3}, first)
}

func BenchmarkDecode(b *testing.B) {
	chain := contextOf(b, messages.Upcast(toGrams), messages.Upcast(toMilligrams))
	for name, e := range map[string]messages.Encoded{
		"newest":      jsonOf(chain, "scale.Weighed3", `{"Milligrams":2}`),
		"no context":  jsonOf(nil, "scale.Weighed3", `{"Milligrams":2}`),
		"two upcasts": jsonOf(chain, "scale.Weighed", `{"Kilos":2}`),
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := messages.Decode[weighed3](e); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
