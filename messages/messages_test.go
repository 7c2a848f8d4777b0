package messages_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/baton/baton/messages"
)

type sample struct {
	Text  string `json:"text,omitempty"`
	Big   int64
	Wait  time.Duration
	At    time.Time
	Map   map[string]int
	List  []int
	Bytes []byte
}

func (sample) MessageName() string { return "test.Sample" }

func TestAStructIsStoredAsJSONUnderItsName(t *testing.T) {
	value := sample{Big: 1<<63 - 1, Wait: time.Second, At: time.Date(2030, 1, 1, 9, 0, 0, 1, time.UTC), Map: map[string]int{"b": 2, "a": 1}, Bytes: []byte{1}}
	e, err := messages.Encode(value)
	require.NoError(t, err)
	assert.Equal(t, messages.Encoded{Type: "test.Sample", Codec: 0, Data: []byte(
		`{"Big":9223372036854775807,"Wait":1000000000,"At":"2030-01-01T09:00:00.000000001Z","Map":{"a":1,"b":2},"List":null,"Bytes":"AQ=="}`)}, e)
	back, err := messages.Decode[sample](e)
	require.NoError(t, err)
	assert.Equal(t, value, back)

	narrower, err := messages.Decode[struct{ Wait time.Duration }](e)
	require.NoError(t, err)
	assert.Equal(t, time.Second, narrower.Wait)
	_, err = messages.Decode[*durationpb.Duration](e)
	assert.ErrorContains(t, err, "another codec")
}

func TestAProtobufMessageIsStoredUnderItsFullName(t *testing.T) {
	e, err := messages.Encode(durationpb.New(3 * time.Second))
	require.NoError(t, err)
	assert.Equal(t, messages.Encoded{Type: "google.protobuf.Duration", Codec: 1, Data: []byte{8, 3}}, e)
	back, err := messages.Decode[*durationpb.Duration](e)
	require.NoError(t, err)
	assert.EqualValues(t, 3, back.Seconds)
	text, err := messages.TypeOf[*durationpb.Duration]().JSON(e)
	require.NoError(t, err)
	assert.JSONEq(t, `"3s"`, string(text))
	_, err = messages.Decode[sample](e)
	assert.ErrorContains(t, err, "another codec")
}

func TestOutsideJSONMustFitItsType(t *testing.T) {
	parse := messages.TypeOf[sample]().ParseJSON
	value, err := parse([]byte(`{"big":1}`))
	require.NoError(t, err)
	assert.Equal(t, sample{Big: 1}, value)
	for _, text := range []string{`{"Bug":1}`, `{"Big":"1"}`, `{"Big":1,"Big":2}`, `{} {}`, ``} {
		_, err := parse([]byte(text))
		assert.Error(t, err, text)
	}
}

func TestCheckName(t *testing.T) {
	for _, name := range []string{"a", "shop.v1.Order_placed-2", strings.Repeat("a", 200)} {
		assert.NoError(t, messages.CheckName(name))
	}
	for _, name := range []string{"", "1a", "$a", "a/b", "a b", "ä", strings.Repeat("a", 201)} {
		assert.Error(t, messages.CheckName(name), name)
	}
}

func TestNestingCountsLevelsAndNotBrackets(t *testing.T) {
	for text, deeper := range map[string]bool{`[[1]]`: false, `[{"a":[]}]`: true, `[[],[],[]]`: false, `["[[[{{{"]`: false} {
		assert.Equal(t, deeper, messages.Encoded{Data: []byte(text)}.NestsDeeperThan(2), text)
	}
}

func shapeOf[T any](t *testing.T) messages.Shape {
	shape, faults := messages.TypeOf[T]().Shape()
	require.Empty(t, faults)
	return shape
}

func TestAShapeKnowsWhatAChangeWouldLose(t *testing.T) {
	type before struct{ Count, Price, Gone int }
	type inner struct{ Gone int }
	type compatible struct {
		inner
		Renamed *int `json:"Count"`
		Price   float64
		Added   []compatible
		Skipped chan int `json:"-"`
	}
	type lossy struct {
		Count string
		Price int
	}
	assert.Empty(t, shapeOf[before](t).Losses(shapeOf[compatible](t)))
	assert.Equal(t, []string{"$.Count was integer and is string", "$.Gone is gone"}, shapeOf[before](t).Losses(shapeOf[lossy](t)))
	assert.Equal(t, messages.Shape{"$": "protobuf", "$.1": "int64", "$.2": "int32"}, shapeOf[*durationpb.Duration](t))
}

func TestAShapeNamesWhatCannotBeStored(t *testing.T) {
	_, faults := messages.TypeOf[struct {
		Items []struct{ hidden int }
		Err   error
		Do    func()
		Proto *durationpb.Duration
	}]().Shape()
	for _, want := range []string{"Items[].hidden is unexported", "Err has type error", "Do has type func()", "Proto is a protobuf message"} {
		assert.ErrorContains(t, errors.Join(faults...), want)
	}
}
