package faulttest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/runtime/client"
)

// envBinary is set, to the node's program, in the tests' process that has namespaces of its own.
const envBinary = "FAULTTEST_ISOLATED_BINARY"

// isolated runs a test in a new process, with user, network and mount namespaces of its own. So it needs no privilege,
// reaches no other host, and leaves no route or mount behind.
func isolated(t *testing.T, test func(binary string)) {
	if binary := os.Getenv(envBinary); binary != "" {
		test(binary)
		return
	}
	again := exec.Command(os.Args[0], append(os.Args[1:], "-test.run=^"+t.Name()+"$", "-test.count=1")...)
	again.Env = []string{envBinary + "=" + buildNode(t), "PATH=" + os.Getenv("PATH") + ":/usr/sbin:/sbin", "TMPDIR=" + t.TempDir()}
	again.Stdout, again.Stderr = os.Stdout, os.Stderr
	again.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET, Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	require.NoError(t, again.Start(), "the system must let users make namespaces")
	require.NoError(t, again.Wait())
}

func ip(tb testing.TB, args ...string) {
	tb.Helper()
	out, err := exec.Command("ip", args...).CombinedOutput()
	require.NoError(tb, err, "ip %v: %s", args, out)
}

// giveHosts gives each node a network namespace and a disk of its own. The tests' own namespace is the router between them.
func (c *cluster) giveHosts() {
	require.NoError(c.tb, syscall.Mount("tmpfs", "/run", "tmpfs", 0, "")) // For the names of the namespaces.
	require.NoError(c.tb, os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0))
	ip(c.tb, "link", "set", "lo", "up")
	for i, n := range c.nodes {
		router, host := fmt.Sprintf("10.0.%d.1", i+1), fmt.Sprintf("10.0.%d.2", i+1)
		for _, args := range [][]string{
			{"netns", "add", n.name},
			{"link", "add", n.name, "up", "type", "veth", "peer", "name", "eth0", "netns", n.name},
			{"address", "add", router + "/24", "dev", n.name},
			{"-n", n.name, "address", "add", host + "/24", "dev", "eth0"},
			{"-n", n.name, "link", "set", "lo", "up"},
			{"-n", n.name, "link", "set", "eth0", "up"},
			{"-n", n.name, "route", "add", "default", "via", router},
		} {
			ip(c.tb, args...)
		}
		n.http, n.route, n.wrapper = host+":8080", host+":6222", []string{"nsenter", "--net=/run/netns/" + n.name}
		n.mountDisk(c.tb)
	}
	cert, key := certify(c.tb, c.nodes)
	c.token = "a-token-for-the-tests"
	c.flags = append(c.flags, "--cluster-cert", cert, "--cluster-key", key, "--cluster-ca", cert, "--token", c.token, "--behind-proxy")
	c.any = c.connect(client.Options{}, c.nodes...)
}

func (n *node) host() string {
	host, _, _ := net.SplitHostPort(n.route)
	return host
}

func (n *node) disk() string { return filepath.Dir(n.dir) }

// mountDisk puts the node's directory on a file system in memory, which can be filled.
func (n *node) mountDisk(tb testing.TB) {
	require.NoError(tb, syscall.Mount("tmpfs", n.disk(), "tmpfs", 0, diskSize))
	tb.Cleanup(func() { require.NoError(tb, syscall.Unmount(n.disk(), syscall.MNT_DETACH)) })
}

const diskSize = "size=4g"

// certify returns the files of one certificate for all nodes, which is its own authority.
func certify(tb testing.TB, nodes []*node) (certFile, keyFile string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(tb, err)
	template := &x509.Certificate{NotAfter: time.Now().AddDate(1, 0, 0)}
	for _, n := range nodes {
		template.IPAddresses = append(template.IPAddresses, net.ParseIP(n.host()))
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(tb, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(tb, err)
	write := func(kind string, der []byte) string {
		file := filepath.Join(tb.TempDir(), "file.pem")
		require.NoError(tb, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return file
	}
	return write("CERTIFICATE", cert), write("PRIVATE KEY", private)
}

// path is the packets from some nodes to others.
type path struct{ from, to []*node }

// drop has the router lose packets without a word, until mend. Clients still reach every node.
func (c *cluster) drop(paths ...path) (mend func()) {
	rules := func(verb string) {
		for _, p := range paths {
			for _, from := range p.from {
				for _, to := range p.to {
					ip(c.tb, "rule", verb, "from", from.host(), "to", to.host(), "blackhole")
				}
			}
		}
	}
	rules("add")
	return func() { rules("delete") }
}
