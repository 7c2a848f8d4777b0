package lines_test

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/runtime/internal/transfer/lines"
	"github.com/baton/baton/runtime/internal/transfer/table"
)

// export returns the export of one inbox row.
func export(t testing.TB, id string, value []byte) (key, text string) {
	var out bytes.Buffer
	w, key := lines.NewWriter(&out, &storepb.Format{Version: 1, Partitions: 2, StoreId: "s"}), keys.Partition(1).InboxRow(keys.Stream{Name: "n", ID: id}, 1<<56+1)
	require.NoError(t, errors.Join(w.Row(table.NewSet()['i'], key, value), w.End()))
	return key, out.String()
}

func message(t testing.TB, payload string) []byte {
	value, err := (&storepb.Message{
		Kind: storepb.Message_TIMER, Record: &storepb.Record{Data: []byte(payload), Due: -1 << 63, Tag: payload}, Id: 1<<64 - 1, Expect: new(uint64),
		Metadata: map[string]string{"a": "<\n>", "": ""}, Keys: [][]byte{{0xff}, {}}, Expires: 1<<63 - 1,
	}).MarshalVT()
	require.NoError(t, err)
	return value
}

// A payload's bytes decide a call's idempotency key, so not one may change.
func FuzzARowComesBackAsItWas(f *testing.F) {
	for _, payload := range []string{`{"b":1.0,"a":"\u00e9\/<"}`, `{ "a": 1 }`, `{"a":1,"a":2}`, "null", "\"\xff\"", "\"\u2028\"", "1\n", "\x08\x01", ""} {
		f.Add(payload, message(f, payload))
	}
	f.Add("id", []byte("\xf8\x7f\x01"))
	f.Add("id", []byte("\x08\x7f"))
	f.Fuzz(func(t *testing.T, id string, value []byte) {
		key, text := export(t, id, value)
		require.Equal(t, 3, strings.Count(text, "\n"))
		r := lines.NewReader(strings.NewReader(text), 1<<10)
		_, err := r.Next()
		require.NoError(t, err)
		line, err := r.Next()
		require.NoError(t, err, text)
		require.Equal(t, key, line.Key.String())
		want, got := &storepb.Message{}, &storepb.Message{}
		if !bytes.Equal(value, line.Value) {
			require.NoError(t, errors.Join(want.UnmarshalVT(value), got.UnmarshalVT(line.Value)))
			require.True(t, proto.Equal(want, got), text)
		}
	})
}

func FuzzTheReaderTakesOrRefuses(f *testing.F) {
	_, text := export(f, "id", message(f, `{"a":[1]}`))
	for _, seed := range []string{
		text, text[:len(text)/2], "\ufeff\r\n" + text, "null", "\xff\xfe{\x00}\x00", strings.Repeat("[", 2000),
		`{"stream":"s","id":"1","type":"T","data":{},"seq":1,"time":"2030-01-01T00:00:00Z","metadata":{"k":"v"}}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for r := lines.NewReader(strings.NewReader(text), 1<<10); ; {
			line, err := r.Next()
			if err != nil {
				require.True(t, errors.Is(err, io.EOF) || errors.Is(err, fault.Invalid) || errors.Is(err, fault.NewerFormat), err)
				return
			} else if line.Key.Table != nil {
				_, err := line.Key.Parse(line.Key.String(), nil)
				require.NoError(t, err)
			}
		}
	})
}
