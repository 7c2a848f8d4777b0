// Package cluster runs the same app on several nodes, which survive losing one.
//
//	node, err := runtime.Open(ctx, app, runtime.Config{Dir: "data", Cluster: cluster.New(cluster.Config{
//		Name: "n1", Listen: "127.0.0.1:6221", Peers: peers, Secret: secret,
//	})})
//
// Commits go to a replicated NATS JetStream log, with fsync on a quorum. NATS is embedded in each node, or is the
// operator's own. Any node takes any request. A program that does not import this package does not link NATS.
package cluster

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"regexp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime/internal/cluster/broker"
	"github.com/baton/baton/runtime/internal/cluster/placement"
)

// MinSecret is the least length of a secret or a token.
const MinSecret = 16

// ServiceUser is the user as which other services log in to a node's NATS, with Config.ServiceToken as the password.
const ServiceUser = broker.ServiceUser

// Config is one node's way into its cluster. It has either Listen, Peers and Secret, or URL.
type Config struct {
	// Name tells the node from the others, and stays with its directory: letters, digits, dashes and underscores.
	Name string

	// Listen is the HOST:PORT on which the node's own NATS server talks to the others.
	// Advertise is how they reach it, if that differs.
	Listen, Advertise string
	// Peers is the nodes' addresses. To found a cluster, all of three or more start with the same list.
	// A later node needs only some that are running.
	Peers []string
	// Secret authenticates the nodes to each other.
	Secret string
	// TLS has the node's certificate, and in RootCAs the authority of all nodes. It is required off loopback.
	TLS *tls.Config
	// Services is a HOST:PORT on which other services can connect to the node's NATS, as ServiceUser with
	// ServiceToken. They get the subjects of package natsapi, and no others.
	Services, ServiceToken string

	// URL is the operator's own NATS cluster, as a comma-separated list of servers. Connect has the credentials.
	URL     string
	Connect []nats.Option
	// System has the credentials of NATS's system account, with which the node confirms that every server has
	// "sync_interval: always". Without them, the operator must vouch for that with TrustFsync.
	System     []nats.Option
	TrustFsync bool
	// Replicas is that of the streams in the operator's NATS, when they are created: 3.
	Replicas int

	// Namespace starts the names of the cluster's subjects and streams: "baton".
	Namespace string
	// Timeout bounds how long a request waits for its partition to have an owner that can commit: 20 seconds.
	Timeout time.Duration
	// LogBytes is the size up to which the log grows untrimmed: 1 GiB. Beyond that, it is held to about twice
	// the size of the compressed data.
	LogBytes int64
}

// maxTimeout keeps a request from being sent again after its owner has forgotten it.
const maxTimeout = 2 * time.Minute

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,62}$`)

// Check returns what is wrong with the settings. runtime.Open calls it.
func (c Config) Check() error {
	var faults []error
	refuse := func(wrong bool, format string, args ...any) {
		if wrong {
			faults = append(faults, fault.Invalid.Errorf(format, args...))
		}
	}
	for _, name := range []string{c.Name, cmp.Or(c.Namespace, "baton")} {
		refuse(!validName.MatchString(name), "%.70q cannot name a node or a namespace: use up to 63 letters, digits, dashes and underscores", name)
	}
	refuse(c.Timeout < 0 || c.Timeout > maxTimeout, "the cluster's time-out must be at most %s", maxTimeout)
	refuse(c.LogBytes < 0 || c.Replicas < 0, "the log's size and replicas cannot be negative")
	if c.URL != "" {
		refuse(c.Listen != "" || len(c.Peers) > 0 || c.Services != "", "a node either embeds NATS, with an address and peers, or uses another by its URL")
		return errors.Join(faults...)
	}
	refuse(len(c.Secret) < MinSecret, "the cluster's secret must have at least %d characters", MinSecret)
	refuse(c.Replicas != 0, "with embedded NATS the log has %d replicas", placement.Copies)
	refuse(len(c.Peers) == 0, "the node has no peers")
	faults = append(faults, checkCertificate(c.TLS))
	addresses := append([]string{c.Listen}, c.Peers...)
	if c.Services != "" {
		addresses = append(addresses, c.Services)
		refuse(len(c.ServiceToken) < MinSecret || c.ServiceToken == c.Secret, "services need a token of their own, of at least %d characters", MinSecret)
	}
	for _, address := range addresses {
		loopback, err := broker.CheckAddress(address)
		faults = append(faults, err)
		refuse(err == nil && !loopback && c.TLS == nil, "%s is not on loopback, so the cluster needs TLS", address)
	}
	return errors.Join(faults...)
}

// checkCertificate tries the node's certificate as its peers will. They would only close the connection.
func checkCertificate(c *tls.Config) error {
	if c == nil {
		return nil
	} else if c.RootCAs == nil || len(c.Certificates) == 0 {
		return fault.Invalid.Errorf("TLS between nodes needs the node's certificate and the cluster's authority")
	}
	chain, err := x509.ParseCertificates(slices.Concat(c.Certificates[0].Certificate...))
	if err != nil || len(chain) == 0 {
		return fault.Invalid.Errorf("the node's certificate cannot be read")
	}
	between := x509.NewCertPool()
	for _, certificate := range chain[1:] {
		between.AddCert(certificate)
	}
	for _, usage := range []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth} {
		if _, err := chain[0].Verify(x509.VerifyOptions{Roots: c.RootCAs, Intermediates: between, KeyUsages: []x509.ExtKeyUsage{usage}}); err != nil {
			return fault.Invalid.Errorf("the node's certificate must be from the cluster's authority, for both servers and clients: %w", err)
		}
	}
	return nil
}

// Cluster is what runtime.Config.Cluster takes.
type Cluster struct {
	config Config
	conn   atomic.Pointer[nats.Conn]
}

// New returns one node's way into a cluster. Nothing happens until runtime.Open, which waits, within its context,
// for the peers that it needs.
func New(c Config) *Cluster {
	c.Namespace, c.Timeout, c.LogBytes = cmp.Or(c.Namespace, "baton"), cmp.Or(c.Timeout, 20*time.Second), cmp.Or(c.LogBytes, 1<<30)
	return &Cluster{config: c}
}

// Conn returns the node's connection for talking to other services, or nil before runtime.Open. It has the rights to the log,
// so nothing from outside may choose the subject or the headers of what is sent on it.
func (c *Cluster) Conn() *nats.Conn { return c.conn.Load() }

// Namespace returns the start of the cluster's subjects.
func (c *Cluster) Namespace() string { return c.config.Namespace }
