//go:build unix

package main

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheBinaryTakesAnOrderThroughATakeover(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "baton")
	out, err := exec.Command("go", "build", "-o", binary, ".").CombinedOutput()
	require.NoError(t, err, "%s", out)

	for doc, run := range map[string]func(n node, words []string) string{"http.md": node.curl, "node.md": node.baton} {
		t.Run("as "+doc+" shows", func(t *testing.T) {
			n := start(t, binary)
			var transcript string
			for _, words := range example(t, doc, "payment.Placed") {
				transcript += run(n, words)
			}
			require.Regexp(t, `(?s)payment.Placed.*EndYourselfDueToTakeover.*TakeoverRequested.*TakeoverCompleted.*payment.Paid.*Ended`, transcript)
			require.Regexp(t, `version +payment 2\nstatus +ended`, n.command("inspect", "payment", "o-1"))
			require.Contains(t, n.command("inspect", "counter", "shipped-o-1"), `{"total":1}`)
			n.stop()
			require.Contains(t, n.command("verify"), ": 0 faults")
		})
	}
}

func TestAnEmbeddedNodeLinksNoServerOrCommandLine(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", "../../runtime").Output()
	require.NoError(t, err)
	require.Contains(t, string(out), "baton/journal\n")
	require.Empty(t, regexp.MustCompile(`(?m)^.*(baton/runtime/(api|httpapi|client|cli|telemetry)$|spf13/cobra|otlptrace)`).FindAllString(string(out), -1))
}

// example returns the commands of the first shell block of a page that holds a text, each split into its words.
func example(t *testing.T, page, text string) (commands [][]string) {
	t.Helper()
	doc, err := os.ReadFile(filepath.Join("..", "..", "docs", page))
	require.NoError(t, err)
	block := regexp.MustCompile("```sh\n([^`]*" + text + "[^`]*)```").FindSubmatch(doc)
	require.NotNil(t, block)
	for line := range strings.Lines(strings.ReplaceAll(string(block[1]), "\\\n", "")) {
		var words []string
		for _, m := range regexp.MustCompile(`#.*|'([^']*)'|"([^"]*)"|(\S+)`).FindAllStringSubmatch(line, -1) {
			if word := m[1] + m[2] + m[3]; word != "" {
				words = append(words, word)
			}
		}
		if words != nil {
			commands = append(commands, words)
		}
	}
	return commands
}

type node struct {
	t                 *testing.T
	binary, data, url string
	process           *exec.Cmd
	logs              *bufio.Reader
}

func start(t *testing.T, binary string) node {
	t.Helper()
	n := node{t: t, binary: binary, data: filepath.Join(t.TempDir(), "data")}
	n.process = exec.CommandContext(t.Context(), binary, "serve", "--data", n.data, "--http", "127.0.0.1:0")
	n.process.Env = []string{}
	logs, err := n.process.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, n.process.Start())
	for n.logs = bufio.NewReader(logs); n.url == ""; {
		line, err := n.logs.ReadString('\n')
		require.NoError(t, err)
		n.url = regexp.MustCompile(`http://127.0.0.1:\d+`).FindString(line)
	}
	return n
}

func (n node) stop() {
	require.NoError(n.t, n.process.Process.Signal(syscall.SIGTERM))
	logs, err := io.ReadAll(n.logs)
	require.NoError(n.t, err)
	require.NoError(n.t, n.process.Wait(), "%s", logs)
	require.Contains(n.t, string(logs), "msg=stopped")
}

func (n node) command(args ...string) string {
	cmd := exec.CommandContext(n.t.Context(), n.binary, args...)
	cmd.Env = []string{"BATON_URL=" + n.url, "BATON_DATA=" + n.data}
	out, err := cmd.CombinedOutput()
	require.NoError(n.t, err, "%v: %s", args, out)
	return string(out)
}

func (n node) baton(words []string) string {
	require.Equal(n.t, "baton", words[0])
	return n.command(words[1:]...)
}

// curl makes the request that curl makes of a URL followed by -H and -d options.
func (n node) curl(words []string) string {
	require.Equal(n.t, "curl", words[0])
	r, err := http.NewRequestWithContext(n.t.Context(), http.MethodGet, strings.Replace(words[1], "$URL", n.url, 1), nil)
	require.NoError(n.t, err)
	for options := words[2:]; len(options) > 0; options = options[2:] {
		if name, value, _ := strings.Cut(options[1], ": "); options[0] == "-H" {
			r.Header.Set(name, value)
			continue
		}
		require.Equal(n.t, "-d", options[0])
		r.Method, r.Body, r.ContentLength = http.MethodPost, io.NopCloser(strings.NewReader(options[1])), int64(len(options[1]))
	}
	if r.Body != nil && r.Header.Get("Content-Type") == "" {
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	response, err := http.DefaultClient.Do(r)
	require.NoError(n.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(n.t, err)
	require.Less(n.t, response.StatusCode, 300, "%v: %s", words, body)
	return string(body)
}
