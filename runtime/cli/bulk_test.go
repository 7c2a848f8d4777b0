package cli_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/cli"
)

func item(stream string, n any) string {
	return fmt.Sprintf(`{"stream":"web","id":%q,"type":"payment.ItemAdded","data":{"order":"注文 é 🧾","item":%v}}`+"\n", stream, n)
}

// items returns the items that a stream holds, in order.
func (s shell) items(stream string) (all []string) {
	for _, r := range lines[api.Record](s, "history", "web", stream) {
		n, found := strings.CutPrefix(string(r.Data), `{"order":"注文 é 🧾","item":`)
		require.True(s.t, found, "%s", r.Data)
		all = append(all, strings.TrimSuffix(n, "}"))
	}
	return all
}

func TestAMendedFileIsPublishedOnceAndInOrder(t *testing.T) {
	s := serve(t)
	for name, bad := range map[string]string{
		"syntax":           `{"stream":"web",` + "\n",
		"refused by node":  item("refused by node", `"two"`),
		"no stream":        `{"id":"c","type":"counter.Add","data":{"by":1}}` + "\n",
		"unknown field":    `{"stream":"web","id":"x","type":"payment.Paid","order":"o"}` + "\n",
		"another encoding": `{"stream":"web","id":"caf` + "\xe9" + `","type":"payment.Paid"}` + "\n",
	} {
		before, after := item(name, 1)+"\n"+item(name, 1), item(name, 1)+item(name, 9007199254740993)
		s.fails(cli.ExitInvalid, "line 4: ", "publish", "--file", s.file(before+bad+after))
		require.Equal(t, []string{"1", "1"}, s.items(name), name)

		mended := s.file(before + item(name, 2) + after)
		for _, file := range []string{mended, mended, s.file(before + after)} {
			s.ok("publish", "--file", file)
			require.Equal(t, []string{"1", "1", "2", "1", "9007199254740993"}, s.items(name), name)
		}
	}
}

func TestAKeyMakesTheSameLinesNewEvents(t *testing.T) {
	s := serve(t)
	s.stdin = strings.Repeat(item("w", 1), api.MaxBatch+1)
	for _, key := range []string{"monday", "tuesday", "tuesday"} {
		require.JSONEq(t, `{"published":1001}`, s.ok("publish", "--file", "-", "--idempotency-key", key, "--json"))
	}
	require.Len(t, s.items("w"), 2*(api.MaxBatch+1))
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	s := serve(t)
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) func(string) string {
		return func(text string) string {
			encoded, err := unicode.UTF16(order, mark).NewEncoder().String(text)
			require.NoError(t, err)
			return encoded
		}
	}
	for name, saved := range map[string]func(string) string{
		"mark":        func(text string) string { return "\uFEFF" + text },
		"CRLF":        strings.NewReplacer("\n", "\r\n").Replace,
		"blank lines": strings.NewReplacer("\n", "\n \t\n\n").Replace,
		"no last LF":  strings.TrimSpace,
		"spaces":      strings.NewReplacer(",", " , ", "é", `\u00e9`).Replace,
		"UTF-16LE":    utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":    utf16(unicode.BigEndian, unicode.UseBOM),
	} {
		clean := item(name, 1) + item(name, 2)
		s.ok("publish", "--file", s.file(saved(clean)))
		s.ok("publish", "--file", s.file(clean))
		s.ok("publish", "web", name, "payment.ItemAdded", "@"+s.file(saved("{\n\"order\":\"注文 é 🧾\",\n\"item\":3}\n")))
		require.Equal(t, []string{"1", "2", "3"}, s.items(name), name)
	}
	s.fails(cli.ExitInvalid, "not UTF-8", "publish", "--file", s.file(utf16(unicode.LittleEndian, unicode.IgnoreBOM)(item("x", 1))))
	s.fails(cli.ExitInvalid, "not a JSON object", "publish", "--file", s.file("["+strings.TrimSpace(item("x", 1))+"]"))
	s.fails(cli.ExitInvalid, `"id" must be a string`, "publish", "--file", s.file(`{"stream":"web","id":7}`))
}

func TestALostAnswerDoesNotAdviseANewKey(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	silent := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		interrupt()
		panic(http.ErrAbortHandler)
	}))
	defer silent.Close()
	var stderr buffer
	program := shell{t: t, stdin: item("w", 1)}.program(&buffer{}, &stderr)
	require.Equal(t, cli.ExitUnknownOutcome, cli.Run(ctx, program, "publish", "--file", "-", "--url", silent.URL))
	require.Contains(t, stderr.String(), "run the same command again")
	require.NotContains(t, stderr.String(), "key")
}
