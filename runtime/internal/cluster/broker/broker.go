// Package broker is the NATS server that a node embeds.
package broker

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime/internal/cluster/jetlog"
)

// The users of an embedded server. ServiceUser is for other services.
const (
	nodeUser    = "baton"
	systemUser  = "system"
	ServiceUser = "service"
)

// Config is an embedded server's settings.
type Config struct {
	Name  string
	Names jetlog.Names
	// Dir is where JetStream keeps its files.
	Dir               string
	Listen, Advertise string
	Peers             []string
	Secret            string
	TLS               *tls.Config
	// Services is the address for other services, or empty. They log in with ServiceToken.
	Services, ServiceToken string
	Logger                 *slog.Logger
}

const slowStart = 30 * time.Second

// Broker is a running server.
type Broker struct {
	Config
	server *server.Server
	log    *serverLog
}

// Start starts the server, with JetStream and fsync on every write.
func Start(c Config) (*Broker, error) { return start(c, true) }

func start(c Config, jetStream bool) (*Broker, error) {
	options, err := c.options(jetStream)
	if err != nil {
		return nil, err
	}
	b := &Broker{Config: c, log: &serverLog{Logger: c.Logger.With("from", "nats"), quiet: !jetStream}}
	b.log.broken, b.log.fail = context.WithCancelCause(context.Background())
	if b.server, err = server.NewServer(options); err != nil {
		return nil, fault.Invalid.Errorf("cannot set up NATS: %w", err)
	}
	b.server.SetLogger(b.log, false, false)
	// JetStream trusts a stored sequence before its checksum, and counts through the gap that a damaged one makes. Nothing can interrupt that.
	slow := time.AfterFunc(slowStart, func() {
		c.Logger.Warn("NATS is still reading its files: if they are small, they are damaged, so kill this node and empty its directory", "dir", c.Dir)
	})
	b.server.Start()
	slow.Stop()
	for end := time.Now().Add(time.Minute); b.log.fatal.Load() == nil && time.Now().Before(end); {
		if b.server.ReadyForConnections(50 * time.Millisecond) {
			return b, nil
		}
	}
	b.Stop()
	if cause := b.log.fatal.Load(); cause != nil {
		return nil, fmt.Errorf("cannot start NATS: %s", *cause)
	}
	return nil, errors.New("cannot start NATS: it is not ready after a minute")
}

// password keeps a secret from being read as a bcrypt hash, or breaking a URL.
func password(user, secret string) string {
	sum := sha256.Sum256([]byte(user + "\x00" + secret))
	return hex.EncodeToString(sum[:])
}

func (c Config) options(jetStream bool) (*server.Options, error) {
	host, port, err := splitAddress(c.Listen)
	if err != nil {
		return nil, err
	}
	system, routePassword := server.NewAccount("SYSTEM"), password("route", c.Secret)
	o := &server.Options{
		// A server that does not listen for clients does not route either.
		ServerName: c.Name, Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, MaxPayload: 4 << 20,
		// Without this, one frozen node slows every other.
		NoFastProducerStall: true,
		Accounts:            []*server.Account{system}, SystemAccount: system.Name,
		Users: []*server.User{
			{Username: nodeUser, Password: password(nodeUser, c.Secret)},
			{Username: systemUser, Password: password(systemUser, c.Secret), Account: system},
		},
		Cluster: server.ClusterOpts{
			Name: string(c.Names), Host: host, Port: port, Advertise: c.Advertise,
			Username: nodeUser, Password: routePassword, PingInterval: 2 * time.Second, MaxPingsOut: 3,
			Compression: server.CompressionOpts{Mode: server.CompressionOff}, TLSConfig: mutual(c.TLS),
		},
	}
	for _, peer := range c.Peers {
		o.Routes = append(o.Routes, &url.URL{Scheme: "nats-route", User: url.UserPassword(nodeUser, routePassword), Host: peer})
	}
	if !jetStream {
		o.ServerName += "-joining"
		return o, nil
	}
	o.JetStream, o.StoreDir, o.SyncAlways, o.DisableJetStreamBanner = true, c.Dir, true, true
	if c.Services != "" {
		if o.Host, o.Port, err = splitAddress(c.Services); err != nil {
			return nil, err
		}
		// One wrong header on the log's subjects takes the stream down, so services get none of them.
		o.Users = append(o.Users, &server.User{Username: ServiceUser, Password: c.ServiceToken, Permissions: &server.Permissions{
			Publish:   &server.SubjectPermission{Allow: []string{c.Names.Subject("api", ">")}},
			Subscribe: &server.SubjectPermission{Allow: []string{c.Names.Subject("events", ">"), nats.InboxPrefix + ">"}},
		}})
		if o.TLSConfig = c.TLS.Clone(); c.TLS != nil {
			o.TLSConfig.ClientAuth = tls.NoClientCert
		}
	}
	return o, nil
}

// mutual returns the settings for routes, whose two ends both show a certificate from the cluster's authority.
func mutual(c *tls.Config) *tls.Config {
	if c = c.Clone(); c != nil {
		c.ClientAuth, c.ClientCAs = tls.RequireAndVerifyClientCert, c.RootCAs
	}
	return c
}

func splitAddress(address string) (host string, port int, err error) {
	host, number, err := net.SplitHostPort(address)
	if err == nil {
		port, err = strconv.Atoi(number)
	}
	if err != nil || port < 1 || port > 65535 {
		return "", 0, fault.Invalid.Errorf("%q is not an address: write HOST:PORT", address)
	}
	return host, port, nil
}

// CheckAddress returns an error unless an address is HOST:PORT, and reports whether it is on loopback.
func CheckAddress(address string) (loopback bool, err error) {
	host, _, err := splitAddress(address)
	return host == "localhost" || net.ParseIP(host).IsLoopback(), err
}

// Connect returns the node's own connection.
func (b *Broker) Connect() (*nats.Conn, error) { return b.connect(nodeUser) }

func (b *Broker) connect(user string) (*nats.Conn, error) {
	return Connect("", b.Names, b.Logger, nats.InProcessServer(b.server), nats.UserInfo(user, password(user, b.Secret)))
}

// Connect connects to NATS as a node must. Nothing is buffered while it is disconnected, since that would be stored
// after its sender had given up. Its inboxes are apart from those that other services may read.
func Connect(servers string, names jetlog.Names, log *slog.Logger, options ...nats.Option) (*nats.Conn, error) {
	return nats.Connect(servers, slices.Concat([]nats.Option{
		nats.Name("baton"), nats.ReconnectBufSize(-1), nats.MaxReconnects(-1), nats.ReconnectWait(100 * time.Millisecond),
		nats.PingInterval(time.Second), nats.MaxPingsOutstanding(5),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			if !errors.Is(err, nats.ErrSlowConsumer) { // Every subscriber here makes up for a loss.
				log.Warn("NATS reports an error", "error", err)
			}
		}),
	}, options, []nats.Option{nats.CustomInboxPrefix(names.Subject("inbox"))})...)
}

// Stop stops the server. It first hands on whatever it leads.
func (b *Broker) Stop() {
	b.server.Shutdown()
	b.server.WaitForShutdown()
}

// Err returns why JetStream has stopped writing, or nil. The server runs on without its replicas, and only a restart mends that.
func (b *Broker) Err() error { return context.Cause(b.log.broken) }

// OnFailure calls fail once Err is not nil, unless stop is called first.
func (b *Broker) OnFailure(fail func(error)) (stop func() bool) {
	return context.AfterFunc(b.log.broken, func() { fail(b.Err()) })
}
