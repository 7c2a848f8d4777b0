package cli_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/cli"
	"github.com/baton/baton/runtime/cluster"
	"github.com/baton/baton/runtime/internal/cluster/natstest"
)

const secret, serviceToken = "the secret of the nodes", "the token of the services"

func freeAddresses(t *testing.T, n int) (addresses []string) {
	for range n {
		addresses = append(addresses, natstest.ReserveAddress(t))
	}
	return addresses
}

// certify returns the files of a certificate for loopback, which is its own authority.
func certify(t *testing.T) (certFile, keyFile string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	file := func(kind string, der []byte) string {
		return shell{t: t}.file(string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	return file("CERTIFICATE", cert), file("PRIVATE KEY", private)
}

// get returns an answer as it came: its status, headers and body.
func (s shell) get(path string) string {
	response, err := http.Get(s.env["BATON_URL"] + path)
	require.NoError(s.t, err)
	defer response.Body.Close()
	response.TransferEncoding = nil // Chunks would split lines.
	whole, err := httputil.DumpResponse(response, true)
	require.NoError(s.t, err)
	return string(whole)
}

// askOverNATS sends a command as another service would, and follows its event.
func askOverNATS(t *testing.T, url, namespace string, options ...nats.Option) {
	conn, err := nats.Connect(url, options...)
	require.NoError(t, err)
	defer conn.Close()
	events, err := conn.SubscribeSync(namespace + ".events.>")
	require.NoError(t, err)
	answer, err := conn.Request(namespace+".api.send", []byte(`{"id":"over-nats","type":"counter.Add","data":{"by":7}}`), time.Minute)
	require.NoError(t, err)
	require.Contains(t, string(answer.Data), `"seq":1`)
	event, err := events.NextMsg(time.Minute)
	require.NoError(t, err)
	require.Contains(t, string(event.Data), `{"by":7}`)
}

func TestAClusterFromItsFoundingToTheLossOfItsQuorum(t *testing.T) {
	t.Parallel()
	addresses := freeAddresses(t, 8)
	cert, key := certify(t)
	start := func(i int) shell {
		return launch(t, "--name", fmt.Sprint("n", i+1), "--cluster", addresses[i], "--peers", strings.Join(addresses[:3], ","), "--partitions", "4",
			"--cluster-secret", secret, "--cluster-cert", cert, "--cluster-key", key, "--cluster-ca", cert,
			"--services", addresses[4+i], "--service-token", serviceToken)
	}
	n1, n2, n3 := start(0), start(1), start(2)
	n1, n2, n3 = n1.serving(), n2.serving(), n3.serving()
	all := shell{t: t, env: map[string]string{"BATON_URL": n1.env["BATON_URL"] + "," + n2.env["BATON_URL"] + "," + n3.env["BATON_URL"], "BATON_TIMEOUT": "1m"}}
	all.shows(`(?s)n1 +up.*n2 +up.*n3 +up.*4 of 4 partitions.*baton_log`, "cluster", "status")
	askOverNATS(t, "tls://"+addresses[4], "baton", nats.UserInfo(cluster.ServiceUser, serviceToken), nats.RootCAs(cert))
	previewed := lines[api.PreviewSummary](n1, "preview", "payment", "1", "2")[0]
	require.True(t, lines[api.Rollout](n2, "rollout", "status", previewed.ID)[0].Preview)

	require.Regexp(t, `n2 +up, drained +0`, all.ok("cluster", "drain", "n2"))
	require.NotRegexp(t, `(?m)^\d+ +n2`, all.ok("cluster", "status", "--by-partition"))
	require.NotContains(t, all.ok("cluster", "undrain", "n2"), "drained")
	all.fails(cli.ExitNotFound, "no node", "cluster", "drain", "n9")
	all.fails(cli.ExitInvalid, "give --yes", "cluster", "remove", "n1")
	all.fails(cli.ExitConflict, "add one first", "cluster", "remove", "n1", "--yes")

	n4 := start(3).serving()
	all.shows(`n4 +up`, "cluster", "status")
	require.NotRegexp(t, `(?m)^n1`, all.answering("y\n").ok("cluster", "remove", "n1")) // The first URL is n1's own.
	all.until(n1.exited)
	require.Equal(t, cli.ExitConflict, n1.stop(), n1.logs)
	require.Contains(t, n1.logs.String(), "removed")
	require.Contains(t, all.ok("inspect", "counter", "over-nats"), `{"total":7}`)
	metrics := n4.get("/metrics")
	require.Regexp(t, `(?s)baton_cluster_log_bytes\{stream="baton_log"\} [1-9].*baton_cluster_members 3\n`, metrics)

	n4.ok("cluster", "drain", "n4")
	require.Zero(t, n2.stop())
	require.Zero(t, n3.stop())
	n4.shows(`(?s)n2 +down.*n3 +down.*no quorum`, "cluster", "status")
	require.Regexp(t, `(?s)^HTTP/1.1 503 .*Retry-After: 1.*`+api.CodeUnavailable, n4.get("/readyz"))
	metrics = n4.get("/metrics")
	for _, want := range []string{"baton_up 1", "baton_scrape_complete 0", "baton_cluster_log_up 0", "baton_cluster_members_up 1"} {
		require.Contains(t, metrics, "\n"+want+"\n")
	}
	n4.until(func() bool { // Though drained, it takes what it can from the last other node as that stops.
		owned := lines[api.Cluster](n4, "cluster", "status")[0].Members[2].Owns
		return strings.Contains(n4.get("/metrics"), fmt.Sprintf("\nbaton_cluster_partitions_without_owner %d\n", 4-owned))
	})
}

func TestAStopEndsTheWaitForPeers(t *testing.T) {
	peers := freeAddresses(t, 3)
	s := launch(t, "--name", "n1", "--cluster", peers[0], "--peers", strings.Join(peers, ","), "--cluster-secret", secret, "--log-level", "debug")
	s.until(func() bool { return strings.Contains(s.logs.String(), "from=nats") })
	require.Zero(t, s.stop())
	require.Contains(t, s.logs.String(), "still waiting for every peer")
}

func TestServeOnAnOutsideNATS(t *testing.T) {
	t.Parallel()
	system := server.NewAccount("SYS")
	outside, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, JetStream: true, StoreDir: t.TempDir(), SyncAlways: true,
		Accounts: []*server.Account{system}, SystemAccount: system.Name,
		Users: []*server.User{{Username: "node", Password: "p"}, {Username: "sys", Password: "q", Account: system}},
	})
	require.NoError(t, err)
	outside.Start()
	t.Cleanup(func() {
		outside.Shutdown()
		outside.WaitForShutdown()
	})
	require.True(t, outside.ReadyForConnections(time.Minute))
	flags := []string{"--name", "n1", "--nats-url", outside.ClientURL(), "--nats-user", "node", "--nats-password", "p", "--nats-replicas", "1", "--namespace", "shop"}
	shell{t: t}.fails(cli.ExitInvalid, "sync_interval", append([]string{"serve", "--data", t.TempDir(), "--http", "127.0.0.1:0"}, flags...)...)

	s := serve(t, append(flags, "--nats-system-user", "sys", "--nats-system-password", "q", "--nats-api")...)
	askOverNATS(t, outside.ClientURL(), "shop", nats.UserInfo("node", "p"))
	require.Contains(t, s.ok("cluster", "status"), "shop_log")
	metrics := s.get("/metrics")
	require.Contains(t, metrics, `baton_subscription_lag_records{subscription="baton.nats"} `)
	for _, want := range []string{"baton_scrape_complete 1", "baton_cluster_partitions_owned 16", "baton_cluster_log_up 1"} {
		require.Contains(t, metrics, "\n"+want+"\n")
	}
	serve(t).fails(cli.ExitNotFound, "not in a cluster", "cluster", "status")
}
