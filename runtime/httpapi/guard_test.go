package httpapi_test

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/httpapi"
)

const full, readOnly = "Authorization: Bearer full-token", "Authorization: bearer read-token"

func secured() httpapi.Options {
	metrics := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "up 1") })
	return httpapi.Options{Token: "full-token", ReadToken: "read-token", Metrics: metrics}
}

func TestUnsafeOptionsAreRefused(t *testing.T) {
	token := httpapi.Options{Token: "t"}
	for cause, o := range map[string]httpapi.ServerOptions{
		"needs a token":       {Addr: ":8080"},
		"it needs a token":    {Addr: "node.example:8080", BehindProxy: true},
		"a proxy opens":       {BehindProxy: true},
		"needs TLS":           {Addr: "0.0.0.0:8080", Options: token},
		"certificate and its": {CertFile: "cert.pem"},
		"cannot load":         {CertFile: "none.pem", KeyFile: "none.pem"},
		"HOST:PORT":           {Addr: "8080"},
		"needs a full token":  {Options: httpapi.Options{ReadToken: "r"}},
		"is the same":         {Options: httpapi.Options{Token: "t", ReadToken: "t"}},
		"line break":          {Options: httpapi.Options{Token: "t\n"}},
		"negative":            {Options: httpapi.Options{MaxBody: -1}},
	} {
		require.ErrorIs(t, o.Check(), runtime.ErrInvalid, cause)
		require.ErrorContains(t, o.Check(), cause)
	}
	for _, o := range []httpapi.ServerOptions{{}, {Addr: "[::1]:1"}, {Addr: "localhost:1"}, {Addr: ":1", Options: token, BehindProxy: true}} {
		require.NoError(t, o.Check())
	}
}

func TestEveryRouteChecksItsToken(t *testing.T) {
	f := start(t, httpapi.ServerOptions{Options: secured()})
	for template, item := range f.description(full).Paths.Map() {
		path := regexp.MustCompile(`\{\w+\}`).ReplaceAllString(template, "x")
		for method := range item.Operations() {
			if path == "/healthz" || path == "/readyz" {
				f.get(path).ok()
				continue
			}
			f.do(method, path, "").problem(401, api.CodeUnauthenticated)
			if path == "/v1/events/live" { // Its answer never ends.
				continue
			}
			if a := f.do(method, path, "", readOnly); method == http.MethodPost || path == "/v1/backup" || path == "/v1/export" {
				a.problem(403, api.CodeReadOnly)
			} else {
				require.NotContains(t, []int{401, 403}, a.status, path)
			}
		}
	}
	for _, wrong := range []string{"Bearer ", "Bearer full-toke", "Bearer full-token2", "Basic full-token", "full-token"} {
		require.Equal(t, "Bearer", f.post(add, `{"by":1}`, "Authorization: "+wrong).problem(401, api.CodeUnauthenticated).header.Get("WWW-Authenticate"))
	}
	f.get("/nowhere").problem(401, api.CodeUnauthenticated)
	f.post(add, `{"by":1}`, full).ok(`"seq":1`)
	f.get("/metrics", readOnly).ok("up 1")
}

func TestOtherSitesAndHostsAreRefused(t *testing.T) {
	f := start(t, httpapi.ServerOptions{Options: httpapi.Options{Hosts: []string{"Baton.example"}}})
	for header, code := range map[string]string{
		"Origin: https://other.example": api.CodeCrossSite, "Origin: null": api.CodeCrossSite, "Origin: http://127.0.0.1:1": api.CodeCrossSite,
		"Sec-Fetch-Site: cross-site": api.CodeCrossSite, "Sec-Fetch-Site: same-site": api.CodeCrossSite,
		"Host: other.example": api.CodeHost, "Host: localhost.other.example": api.CodeHost, "Host: 192.0.2.1": api.CodeHost,
	} {
		f.post(add, `{"by":1}`, header).problem(403, code)
		f.get("/v1/processes", header).problem(403, code)
	}
	for _, header := range []string{"Origin: " + f.url, "Sec-Fetch-Site: none", "Host: localhost:1", "Host: [::1]:1", "Host: baton.EXAMPLE:443"} {
		f.get("/v1/entities/counter/c", header).problem(404, api.CodeNotFound)
	}
}

func TestAMountedHandlerWithoutATokenServesOnlyLoopback(t *testing.T) {
	handler := must(httpapi.New(start(t, httpapi.ServerOptions{}).node, httpapi.Options{}))
	for local, status := range map[string]int{"127.0.0.1": 200, "192.0.2.1": 403} {
		ctx, w := context.WithValue(t.Context(), http.LocalAddrContextKey, &net.TCPAddr{IP: net.ParseIP(local)}), httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequestWithContext(ctx, "GET", "http://localhost/v1/processes", nil))
		require.Equal(t, status, w.Code)
	}
}

func TestTLS(t *testing.T) {
	lender := httptest.NewTLSServer(nil) // For its certificate, and a client that trusts it.
	defer lender.Close()
	certificate, file := lender.TLS.Certificates[0], filepath.Join(t.TempDir(), "tls.pem")
	require.NoError(t, os.WriteFile(file, append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(certificate.PrivateKey))})...), 0o600))
	f := start(t, httpapi.ServerOptions{Options: secured(), CertFile: file, KeyFile: file})
	require.True(t, strings.HasPrefix(f.url, "https://"))
	f.web = lender.Client()
	f.post(add, `{"by":1}`, full, "Host: example.com").ok()
	f.post(add, `{"by":1}`, full, "Host: other.example").problem(403, api.CodeHost)
}

func TestLogsHoldNoPayloadOrToken(t *testing.T) {
	var log bytes.Buffer
	o := secured()
	o.Logger = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	f := start(t, httpapi.ServerOptions{Options: o})
	f.post("/v1/entities/gate/private-id/gate.Explode", `{"Secret":"private-text"}`, full).problem(500, api.CodeFailed)
	require.NoError(t, f.stop())
	require.Contains(t, log.String(), "/v1/entities/{kind}/{id}/{command}")
	require.NotRegexp(t, "private|token", log.String())
}
