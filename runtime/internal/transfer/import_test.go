package transfer_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/baton/baton/examples/shop"
	"github.com/baton/baton/examples/shop/shoppb"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
)

func (w *world) importOptions(partitions int) runtime.ImportOptions {
	return runtime.ImportOptions{Operator: operator, Dir: "new", FS: w.fs, Partitions: partitions, App: testApp}
}

func (w *world) importText(text string, partitions int) error {
	_, err := runtime.Import(w.ctx, strings.NewReader(text), w.importOptions(partitions))
	return err
}

func (w *world) exportClosed(dir string) string {
	var text bytes.Buffer
	require.NoError(w, runtime.Export(w.ctx, dir, w.fs, &text))
	return text.String()
}

func filledExport(t testing.TB) string {
	w := newWorld(t)
	n := w.open("old")
	w.fill(n)
	require.NoError(t, n.Close())
	return w.exportClosed("old")
}

func (both) TestAnExportKeepsWhatIsRunning(t suite.T) {
	want := undisturbed(t, 0)
	w := newWorld(t)
	old := w.openOld(t.NewSite())
	w.fill(old)
	text, now := w.export(old), w.clock.Now()
	assert.Contains(t, text, `"records":[{"type":"t.Deposited","data":{"Cents":10}},`, "it is readable")
	for line := range strings.Lines(text) {
		assert.True(t, !strings.Contains(line, "value_base64") || strings.Contains(line, `"row":"projection_mark"`), line)
	}
	for _, partitions := range []int{0, 7} {
		w.fs, w.clock, w.bankUp = vfs.NewMem(), runtime.NewManualClock(now), false
		require.NoError(t, w.importText(text, partitions))
		assert.Equal(t, w.rowsOf(text), w.rowsOf(w.exportClosed("new")))
		n := w.openVerified("new")
		w.finish(n)
		assert.Equal(t, want, w.outcome(n))
		w.requireOneKeyEach()
		trail := collect(w, n.AuditTrail(w.ctx, 0))
		assert.Equal(t, "import", trail[len(trail)-1].Operation)
	}
}

const foreign = `{"stream":"account","id":"a","type":"t.Deposited","data":{"Cents":5,"Order":"o-1"},"time":"2019-05-01T12:00:00+02:00","seq":1}
{"stream":"other","id":"é/1","type":"Unknown","data":{ "a": [1, 2] },"correlation_id":"c","causation_id":"d","metadata":{"k":"v"},"time":"2019-05-01T12:00:00Z"}
{"stream":"account","id":"a","type":"t.Registered","data":{"Email":"ada@example.com"},"time":"2020-01-01 00:00:00.5+00"}
`

func TestEventsOfAnotherStoreAreHistory(t *testing.T) {
	w := newWorld(t)
	require.NoError(t, w.importText(foreign, 0))
	assert.NotContains(t, w.exportClosed("new"), "ada@example.com", "personal fields are sealed")
	n := w.openVerified("new")
	w.pass(n, 0)
	b, seq, err := account.Load(w.ctx, n, "a")
	require.NoError(t, err)
	email, _ := b.Email.Get()
	assert.Equal(t, "5 ada@example.com 2", fmt.Sprint(b.Cents, " ", email, " ", seq))
	assert.Equal(t, map[string]int{"a": 5}, w.totals(n))
	assert.Empty(t, w.history(n, "order", "o-1"), "no process reacts")
	assert.Equal(t, time.Date(2019, 5, 1, 10, 0, 0, 0, time.UTC), w.records(n, "account", "a")[0].Time)
	other := must(n.Correlated(w.ctx, "c"))[0]
	assert.Equal(t, `other/é/1/1 d v {"a":[1,2]}`, fmt.Sprint(other.ID, " ", other.CausationID, " ", other.Metadata["k"], " ", string(other.Data)))
}

func TestAProtobufEventComesAsJSONOrAsBytes(t *testing.T) {
	w := newWorld(t)
	o := w.importOptions(0)
	o.App = shop.App
	_, err := runtime.Import(w.ctx, strings.NewReader(`{"stream":"order","id":"o","type":"shop.OrderPlaced","data":{"orderId":"o"}}
{"stream":"order","id":"o","type":"shop.OrderPlaced","data_base64":"CgFv"}`), o)
	require.NoError(t, err)
	text := w.exportClosed("new")
	w.fs = vfs.NewMem()
	require.NoError(t, w.importText(text, 0))
	n, err := runtime.Open(w.ctx, nil, w.config("new"))
	require.NoError(t, err)
	records := w.records(n, "order", "o")
	require.Len(t, records, 2)
	for _, r := range records {
		assert.Equal(t, "o", must(messages.Decode[*shoppb.OrderPlaced](r.Encoded)).GetOrderId())
	}
	require.NoError(t, n.Close())
}

func TestHowAFileIsSavedChangesNothing(t *testing.T) {
	for _, clean := range []string{filledExport(t), strings.Join(strings.SplitAfter(foreign, "\n")[:2], "")} {
		var want []string
		for _, saved := range []string{
			clean, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), "\n \t\n" + strings.ReplaceAll(clean, "\n", "\n\r\n") + "\n\n",
			strings.TrimSpace(clean), must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		} {
			w := newWorld(t)
			_, err := runtime.Import(w.ctx, iotest.HalfReader(strings.NewReader(saved)), w.importOptions(0))
			require.NoError(t, err)
			if got := w.rowsOf(w.exportClosed("new")); want == nil {
				want = got
			} else {
				assert.Equal(t, want, got)
			}
		}
	}
}

func TestABadImportNamesItsLineAndLeavesNothing(t *testing.T) {
	whole := slices.Collect(strings.Lines(filledExport(t)))
	find := func(part string) int {
		return slices.IndexFunc(whole, func(line string) bool { return strings.Contains(line, part) })
	}
	with := func(i int, lines ...string) string {
		return strings.Join(slices.Concat(whole[:i], lines, whole[i+1:]), "")
	}
	edited := func(i int, from, to string) string { return with(i, strings.Replace(whole[i], from, to, 1)) }
	event := func(from, to string) string { return "\r\n" + strings.Replace(foreign, from, to, 1) }
	turn, due, last := find(`"id":"a-0","seq":3`), find(`"queue":"timers"`), len(whole)-1
	for _, c := range []struct {
		file  string
		line  int
		cause string
		is    error
	}{
		{strings.Join(whole[:40], ""), 40, "cut off", nil},
		{strings.Join(whole[:40], "") + whole[40][:30], 41, "cut off in the middle", nil},
		{strings.Join(whole[1:], ""), 1, "does not begin", nil},
		{with(due), last, "was written with", nil},
		{with(turn), turn + 1, "goes from sequence 2 to 4", nil},
		{with(turn, whole[turn], whole[turn]), turn + 2, "repeats", nil},
		{with(due, whole[turn]), due + 1, "out of order", nil},
		{with(last, whole[last], whole[1]), last + 2, "after the end", nil},
		{edited(turn, `"turn"`, `"tern"`), turn + 1, `no rows named "tern"`, nil},
		{edited(turn, `"records"`, `"record"`), turn + 1, `"/record" has no meaning`, nil},
		{edited(turn, `"time":"`, `"time":"x`), turn + 1, "is not a time", nil},
		{edited(turn, `"stream"`, `"partition":9,"stream"`), turn + 1, "no partition 9", nil},
		{edited(0, `"version":1`, `"version":2`), 1, "newer build", journal.ErrNewerFormat},
		{edited(due, `"at":"2`, `"at":"1`), due + 1, "1678 to 2262", nil},
		{edited(due, `"kind":"`, `"kind":"x`), due + 1, "not one of its values", nil},
		{edited(find(`"version":1,"state"`), `"version":1,`, `"version":2,`), 0, "disagree with each other", nil},
		{edited(find(`"data":{"Cents":10}`), `{"Cents":10}`, `{"Cents":"ten"}`), 0, "does not fit", nil},
		{event(`"t.Deposited"`, `"t.Depositted"`), 2, "has no rule", nil},
		{event(`2019-05-01T12:00:00Z`, `2219-05-01T12:00:00Z`), 3, "in the future", nil},
		{`{"baton_archive":1}`, 1, "is an archive", nil},
		{"BATON BACKUP\n\x00\x01", 1, "is a backup", nil},
		{" \n", 0, "empty", nil},
		{"[\n" + foreign, 1, "one object on each line", nil},
		{event("é", "\xe9"), 3, "not UTF-8", nil},
		{event(`"seq":1`, `"seq":2`), 2, `it is event 1`, nil},
		{event(`"seq":1`, `"seq":0`), 2, `counts from 1`, nil},
		{event(`"data"`, `"payload"`), 2, `"payload" has no meaning`, nil},
		{event(`"id":"a"`, `"id":7`), 2, "put it in quotes", nil},
		{event(`+02:00`, ``), 2, "with its zone", nil},
		{event(`"Cents":5`, `"Euros":5`), 2, `no field "Euros"`, nil},
		{event(`"other"`, `"order"`), 3, "only Baton writes", nil},
		{event(`"Unknown"`, `"baton.Cancelled"`), 3, "only a repair", nil},
		{event(`"Unknown"`, `"t.Note"`), 3, "is a command", nil},
		{event(`"é/1"`, `"`+strings.Repeat("x", 513)+`"`), 3, "Limits.ID", runtime.ErrTooLarge},
		{event(`"v"`, `"`+strings.Repeat("x", 513)+`"`), 3, "Limits.ID", runtime.ErrTooLarge},
		{event(`[1, 2]`, `"`+strings.Repeat("x", 1<<20)+`"`), 3, "Limits.Message", runtime.ErrTooLarge},
		{event(`[1, 2]`, strings.Repeat("[", 101)+strings.Repeat("]", 101)), 3, "Limits.Nesting", runtime.ErrTooLarge},
	} {
		w := newWorld(t)
		err := w.importText(c.file, 0)
		if c.is == nil {
			c.is = runtime.ErrInvalid
		}
		assert.ErrorIs(t, err, c.is, c.cause)
		if assert.ErrorContains(t, err, c.cause); c.line > 0 {
			assert.ErrorContains(t, err, fmt.Sprintf("line %d: ", c.line))
		}
		assert.Empty(t, must(w.fs.List("")), c.cause)
	}
}

type endless struct{ read int }

func (e *endless) Read(p []byte) (int, error) {
	e.read += len(p)
	return copy(p, bytes.Repeat([]byte("x"), len(p))), nil
}

func TestAnImportStopsAtALimitOrAFailure(t *testing.T) {
	w, line := newWorld(t), &endless{}
	_, err := runtime.Import(w.ctx, line, w.importOptions(0))
	assert.ErrorIs(t, err, runtime.ErrTooLarge)
	assert.LessOrEqual(t, line.read, 17<<20)

	broken := errors.New("the disk has gone")
	_, err = runtime.Import(w.ctx, io.MultiReader(strings.NewReader(foreign), iotest.ErrReader(broken)), w.importOptions(0))
	assert.ErrorIs(t, err, broken)

	ctx, cancel := context.WithCancel(w.ctx)
	cancel()
	_, err = runtime.Import(ctx, strings.NewReader(foreign), w.importOptions(0))
	assert.ErrorIs(t, err, context.Canceled)
	assert.Empty(t, must(w.fs.List("")))
}

func TestAnUnknownTableIsNeverLeftBehind(t *testing.T) {
	w := newWorld(t)
	store := must(journal.Open("old", journal.Options{FS: w.fs, Partitions: 4}))
	batch := &journal.Batch{}
	batch.Put("\x02?new", nil)
	require.NoError(t, errors.Join(store.Commit(batch), store.Close()))
	assert.ErrorIs(t, runtime.Export(w.ctx, "old", w.fs, io.Discard), journal.ErrNewerFormat)
	old := w.open("old")
	for _, partitions := range []int{0, 2} {
		_, err := old.Copy(w.ctx, w.options(partitions))
		assert.ErrorIs(t, err, journal.ErrNewerFormat)
		require.NoError(t, old.CancelCopy(w.ctx, operator))
	}
}

// Whatever the file, an import makes a store that passes its check, or says what is wrong and leaves nothing.
func FuzzImport(f *testing.F) {
	f.Add(foreign, uint8(0))
	f.Add(filledExport(f), uint8(3))
	f.Add(`{"baton":"export","version":1,"format":1,"store":"s","partitions":1}
{"row":"parcel","partition":0,"peer":0,"number":1,"value":{"to":300,"messages":[{}]}}
{"end":1}`, uint8(2))
	f.Fuzz(func(t *testing.T, text string, partitions uint8) {
		w := newWorld(t)
		if err := w.importText(text, int(partitions%4)); err != nil {
			require.Empty(t, must(w.fs.List("")))
			return
		}
		_, err := runtime.Verify(w.ctx, "new", runtime.VerifyOptions{FS: w.fs})
		require.NoError(t, err)
	})
}
