package erasuretest_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"io"
	"io/fs"
	"iter"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/examples/shop/customer"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/journal/repair"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/cluster/natstest"
)

func TestMain(m *testing.M) { natstest.Main(m, 4) }

// patience bounds a test that hangs.
const patience = 3 * time.Minute

// addressOf has nothing that repeats, so no compression would hide it from a search of the files.
func addressOf(subject string) string {
	sum := sha256.Sum256([]byte(subject))
	return base32.StdEncoding.EncodeToString(sum[:15]) + "@x"
}

func register(subject string) customer.Register {
	return customer.Register{Email: messages.NewPersonal(subject, addressOf(subject))}
}

func support() repair.Operator { return repair.Operator{Who: "support", Why: "request 7"} }

func config(dir string, files vfs.FS) runtime.Config {
	return runtime.Config{Dir: dir, FS: files, Partitions: 3, CacheBytes: 4 << 20, Calls: []process.Binding{check.Bind(checked)}}
}

// fixture is a node in a test.
type fixture struct {
	*require.Assertions
	*runtime.Node
	ctx context.Context
}

func within(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

type opener func(context.Context, runtime.App, runtime.Config) (*runtime.Node, error)

func open(t testing.TB, by opener, c runtime.Config) fixture {
	ctx := within(t)
	node, err := by(ctx, app(), c)
	require.NoError(t, err)
	t.Cleanup(func() { _ = node.Close() })
	return fixture{require.New(t), node, ctx}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func collect[T any](items iter.Seq2[T, error]) (all []T) {
	for item, err := range items {
		all = append(all, must(item, err))
	}
	return all
}

func (f fixture) register(subjects ...string) {
	var inputs []runtime.Input
	for _, subject := range subjects {
		inputs = append(inputs, runtime.Command(subject, register(subject)))
	}
	_, err := f.Submit(f.ctx, inputs...)
	f.NoError(err)
}

func (f fixture) email(subject string) email {
	state, _, err := customer.Entity.Load(f.ctx, f.Node, subject)
	f.NoError(err)
	return state.Email
}

func (f fixture) readable(subjects ...string) {
	for _, subject := range subjects {
		f.Equal(register(subject).Email, f.email(subject), subject)
	}
}

func (f fixture) eventually(what string, holds func() bool) {
	for !holds() {
		f.NoError(f.ctx.Err(), "waiting for %s", what)
		time.Sleep(10 * time.Millisecond)
	}
}

func (f fixture) announced(subject string) int {
	return len(collect(f.Forward(f.ctx, journal.Stream{Name: runtime.ErasureStream, ID: subject}, 0)))
}

// audited returns the records of an operation that has done something.
func (f fixture) audited(operation string) (records []repair.Audited) {
	for _, e := range collect(f.AuditTrail(f.ctx, 0)) {
		if e.Operation == operation && e.Outcome == "done" {
			records = append(records, e.Audited)
		}
	}
	return records
}

func (f fixture) backup() *bytes.Reader {
	var backup bytes.Buffer
	f.NoError(f.Backup(f.ctx, &backup))
	return bytes.NewReader(backup.Bytes())
}

// secret returns a subject's live key, or nil, by way of a backup. It also verifies that.
func (f fixture) secret(subject string) []byte {
	files := vfs.NewMem()
	f.NoError(runtime.Restore(f.ctx, f.backup(), "copy", files))
	_, err := runtime.Verify(f.ctx, "copy", runtime.VerifyOptions{FS: files})
	f.NoError(err)
	store := must(journal.Open("copy", journal.Options{FS: files}))
	defer func() { f.NoError(store.Close()) }()
	return must(store.Keys().Get(f.ctx, subject)).GetLive().GetSecret()
}

// holding lists the files under a path that have some bytes in them.
func holding(files vfs.FS, path string, wanted []byte) (found []string) {
	info, err := files.Stat(path)
	if err == nil && info.IsDir() {
		names, _ := files.List(path) // It may have just been removed.
		for _, name := range names {
			found = append(found, holding(files, files.PathJoin(path, name), wanted)...)
		}
		return found
	}
	if files.PathBase(path) == "LOCK" { // Closing it would free the lock.
		return nil
	}
	file, err := files.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	data, err := io.ReadAll(must(file, err))
	if bytes.Contains(must(data, errors.Join(err, file.Close())), wanted) {
		return []string{path}
	}
	return nil
}
