// Package natstest runs real NATS servers in a test's process, on loopback. They stand in for an operator's own.
package natstest

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"
)

const (
	user, systemUser, password = "user", "system", "a password for the tests"
	// patience bounds a start that hangs.
	patience = time.Minute
)

// User returns the credentials of the account that has JetStream.
func User() []nats.Option { return []nats.Option{nats.UserInfo(user, password)} }

// System returns the credentials of the system account.
func System() []nats.Option { return []nats.Option{nats.UserInfo(systemUser, password)} }

// Setting changes the options of the server with an index.
type Setting func(index int, o *server.Options)

// Servers is one server, or a cluster of them, with JetStream and fsync on every write.
type Servers struct{ servers []*server.Server }

// Start returns servers that stop when the test ends.
func Start(t testing.TB, size int, settings ...Setting) *Servers {
	t.Helper()
	s, err := Run(t.TempDir(), size, settings...)
	require.NoError(t, err)
	t.Cleanup(s.Close)
	return s
}

// Run is Start for servers that many tests share. It returns when JetStream can place a stream on all of them.
func Run(dir string, size int, settings ...Setting) (*Servers, error) {
	routes := make([]string, size)
	for i := range routes {
		address, err := FreeAddress()
		if err != nil {
			return nil, err
		}
		routes[i] = "nats-route://" + address
	}
	s := &Servers{}
	for i := range size {
		o := options(dir, i, routes)
		for _, set := range settings {
			set(i, o)
		}
		started, err := server.NewServer(o)
		if err != nil {
			s.Close()
			return nil, err
		}
		started.Start()
		s.servers = append(s.servers, started)
	}
	if err := s.await(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func options(dir string, index int, routes []string) *server.Options {
	name, system := fmt.Sprint("nats", index), server.NewAccount("SYSTEM")
	o := &server.Options{
		ServerName: name, Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, NoLog: true,
		JetStream: true, StoreDir: filepath.Join(dir, name), SyncAlways: true,
		Accounts: []*server.Account{system}, SystemAccount: system.Name,
		Users: []*server.User{{Username: user, Password: password}, {Username: systemUser, Password: password, Account: system}},
	}
	if len(routes) > 1 {
		o.Routes = server.RoutesFromStr(strings.Join(routes, ","))
		port, _ := strconv.Atoi(o.Routes[index].Port())
		o.Cluster = server.ClusterOpts{Name: "outside", Host: "127.0.0.1", Port: port}
	}
	return o
}

func (s *Servers) await() error {
	if slices.ContainsFunc(s.servers, func(one *server.Server) bool { return !one.ReadyForConnections(patience) }) {
		return errors.New("a NATS server did not start")
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	leadsAll := func(one *server.Server) bool { return len(one.JetStreamClusterPeers()) == len(s.servers) }
	for len(s.servers) > 1 && !slices.ContainsFunc(s.servers, leadsAll) {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			return errors.New("the NATS servers did not elect a leader")
		}
	}
	return nil
}

// URL lists the servers' addresses for clients.
func (s *Servers) URL() string {
	urls := make([]string, len(s.servers))
	for i, one := range s.servers {
		urls[i] = one.ClientURL()
	}
	return strings.Join(urls, ",")
}

// Connect returns a connection as User, which closes when the test ends.
func (s *Servers) Connect(t testing.TB, options ...nats.Option) *nats.Conn {
	t.Helper()
	conn, err := nats.Connect(s.URL(), append(User(), options...)...)
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	return conn
}

// Stop stops the server with a name, as JetStream's reports give it.
func (s *Servers) Stop(name string) {
	for _, one := range s.servers {
		if one.Name() == name {
			one.Shutdown()
			one.WaitForShutdown()
		}
	}
}

// Close stops all servers.
func (s *Servers) Close() {
	for _, one := range s.servers {
		s.Stop(one.Name())
	}
}
