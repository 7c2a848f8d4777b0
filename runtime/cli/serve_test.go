package cli_test

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime/cli"
)

func TestServeRefusesBadSettingsBeforeItCreatesAnything(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	s := shell{t: t, env: map[string]string{"BATON_DATA": dir, "BATON_HTTP": "127.0.0.1:0"}}
	free := freeAddresses(t, 2)
	listen, outside := free[0], "nats://"+free[1]
	for cause, flags := range map[string][]string{
		"needs a token":  {"--behind-proxy"},
		"a full token":   {"--read-token", "r"},
		"and its key":    {"--tls-cert", "cert.pem"},
		"keep one":       {"--token", "a", "--token-file", s.file("b")},
		"is empty":       {"--token-file", s.file("\n")},
		"text or json":   {"--log-format", "xml"},
		"give a size":    {"--cache-size", "much"},
		"is negative":    {"--retain-ended-for", "-1h"},
		"must be HOST:P": {"--http", "8080"},

		"--peers needs --cluster":     {"--peers", listen},
		"--name needs --cluster or":   {"--name", "n1"},
		"--nats-api needs --nats-url": {"--nats-api"},
		"needs --name":                {"--cluster", listen},
		"BATON_CLUSTER_SECRET":        {"--cluster", listen, "--name", "n1"},
		"has no peers":                {"--cluster", listen, "--name", "n1", "--cluster-secret", secret},
		"token of their own":          {"--cluster", listen, "--name", "n1", "--cluster-secret", secret, "--services", free[1]},
		"--cluster-key go together":   {"--cluster", listen, "--name", "n1", "--cluster-cert", "cert.pem"},
		"either embeds NATS":          {"--cluster", listen, "--name", "n1", "--nats-url", outside},
		"--nats-password go together": {"--nats-url", outside, "--name", "n1", "--nats-user", "u"},
	} {
		s.fails(cli.ExitInvalid, cause, append([]string{"serve"}, flags...)...)
		require.NoDirExists(t, dir)
	}
}

func TestServeTakesItsLimitsAndLogsNoPayload(t *testing.T) {
	s := serve(t, "--max-message", "1KiB", "--log-format", "json", "--log-level", "debug")
	s.fails(cli.ExitInvalid, "1024", "send", "c", "checkout.Place", `{"payload":"`+strings.Repeat("secret", 200)+`"}`)
	s.ok("send", "c", "checkout.Place", `{"payload":"secret"}`, "--wait")
	s.fails(cli.ExitConflict, "in use", "serve", "--http", "127.0.0.1:0")

	response, err := http.Get(s.env["BATON_URL"] + "/metrics")
	require.NoError(t, err)
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Contains(t, string(metrics), `baton_instances{process="checkout",status="ended",version="1"} 1`)
	require.Contains(t, string(metrics), `route="POST /v1/commands/{id}/{command}"`)

	require.Zero(t, s.stop())
	require.NotContains(t, s.logs.String(), "secret")
	require.Contains(t, s.logs.String(), `"msg":"stopped"`)
	for line := range strings.Lines(s.logs.String()) {
		require.True(t, json.Valid([]byte(line)), line)
	}
}

func TestTokensOverTLS(t *testing.T) {
	source := httptest.NewTLSServer(nil) // For its certificate, which names 127.0.0.1.
	source.Close()
	key, err := x509.MarshalPKCS8PrivateKey(source.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	files := shell{t: t}
	cert := files.file(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: source.Certificate().Raw})))
	s := serve(t, "--tls-cert", cert, "--tls-key", files.file(string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))),
		"--token-file", files.file("\uFEFFfull\r\n"), "--read-token", "read")
	s.env["BATON_TLS_CA"] = cert

	s.fails(cli.ExitFailed, "BATON_TOKEN", "processes")
	s.env["BATON_TOKEN"] = "read"
	s.ok("processes")
	s.fails(cli.ExitFailed, "needs the full token", "promote", "payment", "1")
	s.ok("promote", "payment", "1", "--token", "full")
}

func TestBackupRestoreAndVerify(t *testing.T) {
	s := serve(t)
	s.place("o")
	dir := t.TempDir()
	file, restored := filepath.Join(dir, "backup"), filepath.Join(dir, "restored")
	s.ok("backup", file)
	info, err := os.Stat(file)
	require.NoError(t, err)
	require.Zero(t, info.Mode().Perm()&0o077, "others can read the backup")
	s.fails(cli.ExitInvalid, "give --yes", "backup", file)
	s.fails(cli.ExitInvalid, "not a regular file", "backup", dir, "--yes")

	s.fails(cli.ExitConflict, "in use", "verify")
	s.fails(cli.ExitInvalid, "restore it first", "verify", "--data", file)
	s.fails(cli.ExitConflict, "never writes over", "restore", file)
	s.fails(cli.ExitNotFound, "no Baton store", "verify", "--data", restored)
	whole := s.ok("backup", "-")
	s.fails(cli.ExitCorrupt, "cut short", "restore", s.file(whole[:len(whole)-10]), "--data", restored)
	require.NoDirExists(t, restored)

	s.answering("").ok("restore", file, "--data", restored)
	require.Contains(t, s.answering("").ok("verify", "--data", restored), "1 instance: 0 faults")
	require.Regexp(t, `status +running`, serve(t, "--data", restored).ok("inspect", "payment", "o"))
}

func TestABadDownloadKeepsTheOldBackup(t *testing.T) {
	whole := serve(t).ok("backup", "-")
	cut := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, whole[:len(whole)-1]) }))
	defer cut.Close()
	s := shell{t: t}
	old := s.file("yesterday's")
	s.fails(cli.ExitCorrupt, "cut short", "backup", old, "--yes", "--url", cut.URL)
	kept, err := os.ReadFile(old)
	require.NoError(t, err)
	require.Equal(t, "yesterday's", string(kept))
	entries, err := os.ReadDir(filepath.Dir(old))
	require.NoError(t, err)
	require.Len(t, entries, 1)
}
