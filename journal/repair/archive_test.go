package repair_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages"
)

func archive(t *testing.T) (records []journal.Record, text string) {
	for i, e := range []messages.Encoded{
		{Type: "plain", Data: []byte(`{"n":9007199254740993,"text":"\u00e9 <é>"}`)},
		{Type: "spaced", Data: []byte("{\n \"n\": 1.0 }")},
		{Type: "binary", Codec: messages.Protobuf, Data: []byte{8, 0xff, 1}},
		{Type: "empty", Codec: messages.Protobuf},
	} {
		seq := journal.Seq(i + 7)
		records = append(records, journal.Record{Encoded: e, Stream: source, Seq: seq, StartsTurn: i%2 == 0, Envelope: messages.Envelope{
			ID: journal.MessageID(source, seq), CorrelationID: "c", Time: time.Unix(1e9, int64(i)).UTC(), Metadata: map[string]string{"k": "line\nbreak"},
		}})
	}
	var file bytes.Buffer
	require.NoError(t, repair.WriteArchive(&file, source, func(yield func(journal.Record, error) bool) {
		for _, r := range records {
			yield(r, nil)
		}
	}))
	return records, file.String()
}

func readBack(text string) (records []journal.Record, _ error) {
	for r, err := range repair.ReadArchive(strings.NewReader(text), nil) {
		if err != nil {
			return nil, err
		}
		records = append(records, r)
	}
	return records, nil
}

func TestAnArchiveReadsBackToTheByteHoweverItWasSaved(t *testing.T) {
	want, text := archive(t)
	assert.Contains(t, text, `{"baton_archive":1,"stream":{"name":"s","id":"1"}}`+"\n"+`{"seq":7,"type":"plain","time":"2001-09-09T01:46:40Z","data":{"n":9007199254740993,`)
	for _, saved := range []string{text, "\uFEFF" + text, strings.ReplaceAll(text, "\n", "\r\n\r\n"), strings.TrimSpace(text)} {
		got, err := readBack(saved)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestADamagedArchiveIsAnError(t *testing.T) {
	_, text := archive(t)
	lines := strings.SplitAfter(text, "\n")
	damaged := []string{text + text, strings.Replace(text, "993", "994", 1), strings.Replace(text, lines[2], "", 1), strings.Replace(text, lines[0], "", 1)}
	for n := range len(text) - 1 {
		damaged = append(damaged, text[:n])
	}
	for _, file := range damaged {
		_, err := readBack(file)
		assert.ErrorIs(t, err, journal.ErrCorrupt, file)
	}
}
