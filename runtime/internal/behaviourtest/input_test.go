package behaviourtest

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/keys"
	"github.com/baton/baton/messages/storepb"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/behaviourtest/suite"
	"github.com/baton/baton/takeover"
)

type (
	nested struct{ Value json.RawMessage }
	lossy  struct{ Shown, hidden int }
	twin   struct{ ID string }
)

func (nested) MessageName() string { return "test.Nested" }
func (lossy) MessageName() string  { return "test.Lossy" }
func (twin) MessageName() string   { return "test.Note" }

func (both) TestBadInputNamesItsCauseAndWritesNothing(t suite.T) {
	d := newDisk()
	f := script{}.start(t, on(d))
	f.settle()
	before, long := d.syncs.Load(), strings.Repeat("x", 513)
	deep := nested{json.RawMessage(strings.Repeat("[", 100) + strings.Repeat("]", 100))}
	for _, c := range []struct {
		input runtime.Input
		class error
		cause string
	}{
		{runtime.Command("a", 42), runtime.ErrUnknownType, "int is not a message"},
		{runtime.Command("a", nil), runtime.ErrUnknownType, "not a message"},
		{runtime.Command("a", (*Add)(nil)), runtime.ErrInvalid, "nil pointer"},
		{runtime.Command("a", Done{}), runtime.ErrUnknownType, "test.Done"},
		{runtime.Command("", Add{}), runtime.ErrInvalid, "ID is empty"},
		{runtime.Command(long, Add{}), runtime.ErrTooLarge, "Limits.ID"},
		{runtime.Command("\xff", Add{}), runtime.ErrInvalid, "UTF-8"},
		{runtime.Command("a", Add{"\xff"}), runtime.ErrInvalid, "UTF-8"},
		{runtime.Command("a", Add{strings.Repeat("x", 1<<20)}), runtime.ErrTooLarge, "Limits.Message"},
		{runtime.Command("a", Add{}, runtime.IdempotencyKey("")), runtime.ErrInvalid, "idempotency key is empty"},
		{runtime.Command("a", Add{}, runtime.CorrelationID(long)), runtime.ErrTooLarge, "correlation ID"},
		{runtime.Command("a", Add{}, runtime.Metadata(map[string]string{"k": long})), runtime.ErrTooLarge, "metadata k"},
		{runtime.Command("a", Add{}, runtime.UntilEnded()), runtime.ErrInvalid, "UntilEnded"},
		{runtime.Command("a", Add{}, runtime.Expect(3)), runtime.ErrWrongSeq, "sequence 0, not 3"},
		{runtime.Event(outside(), deep), runtime.ErrTooLarge, "Limits.Nesting"},
		{runtime.Event(outside(), lossy{hidden: 1}), runtime.ErrInvalid, "hidden is unexported"},
		{runtime.Event(outside(), "text"), runtime.ErrUnknownType, "string is not a message"},
		{runtime.Event(journal.Stream{ID: "a"}, Done{}), runtime.ErrInvalid, "name is empty"},
	} {
		_, err := f.Submit(f.ctx, c.input)
		assert.ErrorIs(t, err, c.class, c.cause)
		assert.ErrorContains(t, err, c.cause)
	}
	f.settle()
	assert.Equal(t, before, d.syncs.Load())
	assert.Empty(t, f.everything())
	f.send(long[1:], Add{"at the limit"})
}

func (both) TestOpenNamesEveryFaultAtOnceAndWritesNothing(t suite.T) {
	s, ignore := script{}, func(*texts, *process.Step, string, error) {}
	v1, v2 := s.version(1, process.On(Extra.id, s.extra)), s.version(2, process.On(Extra.id, s.extra).By(charge))
	odd := process.Define("odd", 0,
		process.OnCommand(func(*texts, *process.Step, Add) error { return nil }),
		process.StartOn(Extra.id, s.extra).NoHold(),
		process.OnTimer(alarm, func(*texts, *process.Step) {}).By(charge),
		process.On(func(e twin) string { return e.ID }, func(*texts, *process.Step, twin) {}),
		process.On(func(int) string { return "" }, func(*texts, *process.Step, int) {}),
		process.OnCall(process.NewCall[string, string]("unbound", process.Retry{}), ignore),
		process.OnCall(process.NewAsk[Done, Done]("lonely"), func(*texts, *process.Step, Done, error) {}),
	)
	f := prepare(t, runtime.App{
		list, list, nil, v1, v1, v2, odd, keep(v1, v2), keep(v1, v2), keep(v1, odd), keep(v2, s.version(3)),
		takeover.Define(v2, v1, nil), actors.Define[lossy]("bad name"), actors.Define[texts]("flow"),
		process.NewSchedule("nightly", "61 * * * *", "UTC", func(time.Time) (string, Do) { return "", Do{} }),
	})
	err := f.open()
	require.ErrorIs(t, err, runtime.ErrDefinition)
	for _, fault := range []string{
		"entity list: it is in the app twice", "definition 3: it is nil", "process flow 1: it is in the app twice",
		"versions count from 1", "command test.Add: both list and odd take it", "NoHold fits only", "By fits only",
		"message test.Note: both", "int is not a message", "call unbound: it has a rule but no code", "ask lonely: no entity or process",
		"disagree on the key (By) of event test.Extra", "a pair of versions has one plan", "the two are different processes",
		"flow 3 is not in the app", "adopt function is nil", `"bad name" is not a valid name`, "hidden is unexported",
		"an entity has this name too", "is not a cron expression",
	} {
		assert.ErrorContains(t, err, fault)
	}
	_, err = f.config.FS.Stat(f.config.Dir)
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func (both) TestOpenRefusesABuildThatCannotServeTheStore(t suite.T) {
	f := start(t, runtime.App{list, orders[order](1)})
	f.publish(Placed{"a"}, Placed{"b"})
	require.NoError(t, f.Close())
	for cause, app := range map[string]runtime.App{
		"order 1: it has 2 live instances":   {list, orders[order](2)},
		"order 1: new instances start on it": {list, process.Define[order]("order", 1), orders[order](2)},
		"Item is gone":                       {list, orders[basket](1)},
	} {
		f.app = app
		err := f.open()
		require.ErrorIs(t, err, runtime.ErrIncompatible)
		require.ErrorContains(t, err, cause)
	}
	f.app = runtime.App{list, orders[order](1)}
	require.NoError(t, f.open())
	f.advance(time.Hour)
	f.depot("a", "cancel")
}

func TestOpenRefusesANewerFormat(t *testing.T) {
	f := prepare(suite.Embedded(t), runtime.App{list})
	store, err := journal.Open(f.config.Dir, journal.Options{FS: f.config.FS})
	require.NoError(t, err)
	format, err := (&storepb.Format{Version: journal.FormatVersion + 1}).MarshalVT()
	require.NoError(t, err)
	var batch journal.Batch
	batch.Put(keys.Format, format)
	require.NoError(t, store.Commit(&batch))
	require.NoError(t, store.Close())

	err = f.open()
	assert.ErrorIs(t, err, journal.ErrNewerFormat)
	assert.ErrorContains(t, err, "run a newer build")
}

func inDir(dir string) setting { return func(c *runtime.Config) { c.FS, c.Dir = nil, dir } }

func TestOpenRefusesADirectoryInUse(t *testing.T) {
	const variable = "BEHAVIOUR_TEST_DIR_IN_USE"
	refused := func(dir string) {
		err := prepare(suite.Embedded(t), runtime.App{list}, inDir(dir)).open()
		require.ErrorIs(t, err, journal.ErrInUse)
		require.ErrorContains(t, err, dir)
	}
	if dir := os.Getenv(variable); dir != "" { // This is the other process.
		refused(dir)
		return
	}
	dir, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	f := start(suite.Embedded(t), runtime.App{list}, inDir(dir))
	require.NoError(t, os.Symlink(dir, link))
	refused(dir)
	refused(link)

	t.Setenv(variable, dir) // The refusals above must not have dropped the lock.
	output, err := exec.CommandContext(f.ctx, os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v").CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Contains(t, string(output), "--- PASS")
	f.send("l", Add{"x"})
	f.restart(0)
	assert.Equal(t, []string{"x"}, f.listed("l"))
}
