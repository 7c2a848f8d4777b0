package runtimetest_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/internal/formspb"
	"github.com/baton/baton/journal/projection"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/runtimetest"
)

// billed and billed2 are messages with any fields, under Body.
type (
	billed[T any]  struct{ Body T }
	billed2[T any] struct{ Body T }
)

func (billed[T]) MessageName() string  { return "till.Billed" }
func (billed2[T]) MessageName() string { return "till.Billed2" }

type bill struct {
	Cents int32
	Note  string `baton:"default=none"`
}

func till[E any](more ...messages.Definition) runtime.App {
	return append(runtime.App{actors.Define("till", actors.Apply(func(*struct{}, E) {}))}, more...)
}

// lock locks each app in turn, and returns the file.
func lock(t *testing.T, apps ...runtime.App) string {
	file := filepath.Join(t.TempDir(), "testdata", "schema.lock")
	for _, app := range apps {
		runtimetest.LockSchema(t, app, file)
	}
	return file
}

// refusal returns why an app does not fit a lock, which must stay as it is.
func refusal(t *testing.T, file string, app runtime.App, more ...any) string {
	before := textOf(t, file)
	failure := failureOf(t, func(t testing.TB) { runtimetest.LockSchema(t, app, file, more...) })
	require.Equal(t, before, textOf(t, file))
	return failure
}

func textOf(t *testing.T, file string) string {
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	return string(text)
}

func TestTheLockTakesCompatibleChanges(t *testing.T) {
	type needy struct {
		SKU string `baton:"required"`
	}
	for name, app := range map[string]runtime.App{
		"an added field, a wider number, a pointer, a Go name and an optional part with a required field": till[billed[struct {
			Amount *int64 `json:"Cents"`
			Note   string `baton:"default=none"`
			Dock   string `baton:"default=north"`
			Gift   *needy
			Lines  []needy
		}]](),
		"a removed field": till[billed[struct{ Cents int32 }]](),
		"a rename":        till[billed2[bill]](messages.Rename[billed2[bill]]("till.Billed")),
		"an upcast":       till[billed2[string]](messages.Upcast(func(billed[bill]) billed2[string] { return billed2[string]{} })),
		"another state":   {actors.Define("till", actors.Apply(func(*[]int, billed[bill]) {}))},
	} {
		t.Run(name, func(t *testing.T) {
			require.NotEqual(t, textOf(t, lock(t, till[billed[bill]]())), textOf(t, lock(t, till[billed[bill]](), app)))
		})
	}
}

func TestTheLockFailsOnABreakingChange(t *testing.T) {
	for want, app := range map[string]runtime.App{
		"Body.Cents is gone and Body.Amount is new, which looks like a rename": till[billed[struct {
			Amount int32
			Note   string `baton:"default=none"`
		}]](),
		"Body.Cents was int32 and is string":   till[billed[struct{ Cents string }]](),
		"Body.Cents was int32 and is int16":    till[billed[struct{ Cents int16 }]](),
		"Body.Cents was int32 and is uint64":   till[billed[struct{ Cents uint64 }]](),
		"Body was object and is list. Restore": till[billed[[]bill]](),
		`Body.Note had the default "none" and has zero`: till[billed[struct {
			Cents int32
			Note  string
		}]](),
		"Body.Cents is newly required": till[billed[struct {
			Cents int32 `baton:"required"`
		}]](),
		"Body.Dock.Name is newly required": till[billed[struct {
			bill
			Dock struct {
				Name string `baton:"required"`
			}
		}]](),
		"message till.Billed: it is gone from the app, and has no upcast": till[billed2[bill]](),
		"message till.Billed: Body was object and is string":              till[billed2[string]](messages.Rename[billed2[string]]("till.Billed")),
	} {
		failure := refusal(t, lock(t, till[billed[bill]]()), app)
		require.Contains(t, failure, want)
		require.Contains(t, failure, "messages.Upcast", "it says what to do")
	}
}

func TestTheLockRemembersARemovedField(t *testing.T) {
	first, without := till[billed[struct{ Cents int32 }]](), till[billed[struct{}]]()
	require.Contains(t, refusal(t, lock(t, first, without), till[billed[struct{ Cents string }]]()), "Body.Cents was int32 and is string")
	lock(t, first, without, till[billed[struct{ Other string }]]())
	lock(t, first, without, first)
}

func stores[State, Result, Row any]() runtime.App {
	return runtime.App{
		process.Define("pay", 1, process.OnCall(process.NewCall[string, Result]("charge", process.Retry{}), func(*State, *process.Step, Result, error) {})),
		projection.Define("takings", 1, projection.OnAt(projection.ByStream, func(*Row, billed[bill], projection.At) {})),
	}
}

func TestTheLockCoversStatesCallsAndRows(t *testing.T) {
	type (
		one   struct{ A int }
		two   struct{ A, B int }
		other struct{ A time.Time }
	)
	lock(t, stores[one, one, one](), stores[two, two, one]())
	failure := refusal(t, lock(t, stores[two, one, one]()), stores[one, other, two]())
	for _, want := range []string{
		"process pay 1 state: B is gone. Restore it, and make the change in a new version with a takeover plan",
		"call charge result: A was int64 and is time", "projection takings 1 row: B is new",
	} {
		require.Contains(t, failure, want)
	}
}

func TestTheLockKnowsProtobufFieldsByNumberAndName(t *testing.T) {
	file := filepath.Join(t.TempDir(), "schema.lock")
	runtimetest.LockSchema(t, nil, file, &formspb.Item{})
	text := textOf(t, file)
	require.Contains(t, text, "\nmessage forms.Item: protobuf\n  1: string, named sku, required\n  2: int32, named count, default \"1\"\n")
	for want, earlier := range map[string]*strings.Replacer{
		"code (field 1) is renamed to sku":                   strings.NewReplacer("sku", "code"),
		"count (field 2) was sint32 and is int32":            strings.NewReplacer("int32", "sint32"),
		"count (field 3) is gone and count (field 2) is new": strings.NewReplacer("  2:", "  3:"),
		"count (field 2[]) is gone":                          strings.NewReplacer("  2:", "  2[]:"),
		"1{personal} is gone":                                strings.NewReplacer("  2:", "  1{personal}: personal\n  2:"),
		"sku (field 1) is newly required":                    strings.NewReplacer(", required", ""),
	} {
		require.NoError(t, os.WriteFile(file, []byte(earlier.Replace(text)), 0o600))
		require.Contains(t, refusal(t, file, nil, &formspb.Item{}), want)
	}
}

func TestALockReadsTheSameHoweverItWasSaved(t *testing.T) {
	type odd struct {
		Spaced map[string][]int `json:"a b: c"`
		Quoted string           `json:"#é" baton:"default=\"x\", required"`
		Secret messages.Personal[bill]
	}
	file, fired := filepath.Join(t.TempDir(), "schema.lock"), process.NewCall[[]odd, string]("mail", process.Retry{})
	runtimetest.LockSchema(t, till[billed[odd]](), file, fired)
	clean := textOf(t, file)
	require.Contains(t, clean, "\ncall mail input: list\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for _, saved := range []string{
		clean, wide, "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"), strings.TrimSpace(strings.ReplaceAll(clean, "\n  ", " \n\n\t")),
	} {
		require.NoError(t, os.WriteFile(file, []byte(saved), 0o600))
		runtimetest.LockSchema(t, till[billed[odd]](), file, fired)
		require.Equal(t, saved, textOf(t, file), "a current lock is left as it is")
		require.Contains(t, refusal(t, file, till[billed[string]](), fired), "Body was object and is string")
	}

	require.NoError(t, os.WriteFile(file, []byte("\n<<<<<<< HEAD\n"+clean), 0o600))
	require.Contains(t, refusal(t, file, till[billed[odd]]()), `line 2 is no heading or field, or repeats one: "<<<<<<< HEAD"`)
}

func TestTheLockRefusesAQuotedNumberAndAnArrayOfAnotherLength(t *testing.T) {
	type (
		plain  struct{ Cents int64 }
		quoted struct {
			Cents int64 `json:",string"`
		}
	)
	for _, change := range [][2]runtime.App{
		{till[billed[plain]](), till[billed[quoted]]()}, {till[billed[quoted]](), till[billed[plain]]()},
		{till[billed[[]int]](), till[billed[[2]int]]()}, {till[billed[[3]int]](), till[billed[[2]int]]()},
	} {
		require.Contains(t, refusal(t, lock(t, change[0], change[0]), change[1]), "Body")
	}
}
