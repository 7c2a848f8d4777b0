package runtimetest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"google.golang.org/protobuf/proto"

	"github.com/baton/baton/internal/machine"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/internal/app"
	"github.com/baton/baton/runtime/internal/schemalock"
)

// LockSchema records the fields of the app's messages, states, calls and projection rows in a file, which belongs in
// version control. It writes a compatible change to the file. On a breaking one it fails, and says what to do.
//
// The app knows only the types that its rules name. For the rest, pass an example of each event that no rule takes,
// and each call that is only fired.
func LockSchema(t testing.TB, definitions runtime.App, file string, more ...any) {
	t.Helper()
	now, err := schemaOf(definitions, more)
	if err != nil {
		t.Fatalf("LockSchema: %v", err)
	}
	locked, err := readLock(file)
	if err != nil {
		t.Fatalf("LockSchema: cannot read %s: %v", file, err)
	}
	next, breaks := schemalock.Update(locked, now)
	if len(breaks) > 0 {
		t.Fatalf("LockSchema: these changes would break what is stored:\n%s\nTo accept one, because no store holds the old form, delete its lines from %s.",
			strings.Join(breaks, "\n"), file)
	}
	if locked != nil && next.String() == locked.String() {
		return
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o777), os.WriteFile(file, []byte(next.String()), 0o666)); err != nil {
		t.Fatalf("LockSchema: %v", err)
	}
	t.Logf("LockSchema: wrote %s: commit it", file)
}

func schemaOf(definitions runtime.App, more []any) (schemalock.Schema, error) {
	compiled, err := app.Compile(definitions, nil, machine.WithDefaults(machine.Limits{}), true)
	if err != nil {
		return nil, err
	}
	var types []*messages.Type
	for i, example := range more {
		if c, ok := example.(interface{ Machine() *machine.Call }); ok {
			compiled.Calls[c.Machine().Name] = c.Machine()
			continue
		}
		name, err := messages.Name(example)
		if err != nil {
			return nil, fmt.Errorf("example %d: %w", i+1, err)
		}
		t := &messages.Type{Name: name, Go: reflect.TypeOf(example)}
		if _, ok := example.(proto.Message); ok {
			t.Codec = messages.Protobuf
		}
		types = append(types, t)
	}
	return schemalock.Of(compiled, types...), nil
}

// readLock returns nil if there is no file yet.
func readLock(file string) (schemalock.Schema, error) {
	saved, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(saved))
	if err != nil {
		return nil, err
	}
	return schemalock.Parse(text)
}
