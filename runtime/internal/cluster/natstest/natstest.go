// Package natstest runs nats-server processes on loopback, built from the module that go.mod pins.
// They stand in for an operator's own.
package natstest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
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

// Config is what can differ between servers.
type Config struct {
	// SyncInterval is JetStream's setting of that name: "always".
	SyncInterval string
	// Accounts is the part of the configuration file that says who may connect, and Login is one who may use JetStream.
	Accounts string
	Login    []nats.Option
}

// Setting changes the configuration of the server with an index.
type Setting func(index int, c *Config)

// Servers is one server, or a cluster of them, with JetStream and fsync on every write.
type Servers struct {
	servers []*server
	login   []nats.Option
}

type server struct {
	name, dir, clients, route string
	command                   []string
	process                   *exec.Cmd
	log                       strings.Builder
}

// Start returns servers that stop when the test ends, once JetStream can place a stream on all of them.
func Start(t testing.TB, size int, settings ...Setting) *Servers {
	t.Helper()
	s, binary := &Servers{}, build(t)
	var routes []string
	for i := range size {
		s.servers = append(s.servers, &server{name: fmt.Sprint("nats", i), dir: t.TempDir(), clients: ReserveAddress(t), route: ReserveAddress(t)})
		routes = append(routes, fmt.Sprintf("%q", "nats-route://"+s.servers[i].route))
	}
	for i, one := range s.servers {
		c := Config{SyncInterval: "always", Login: User(), Accounts: fmt.Sprintf(passwordAccounts, user, systemUser, password)}
		for _, set := range settings {
			set(i, &c)
		}
		s.login = c.Login
		one.start(t, binary, one.configuration(c, routes))
	}
	s.await(t)
	return s
}

// build returns the path of the server's program in Go's build cache.
func build(t testing.TB) string {
	var complaints strings.Builder
	tool := exec.Command("go", "tool", "-n", "nats-server")
	tool.Stderr = &complaints
	path, err := tool.Output()
	require.NoError(t, err, "building nats-server: %s", &complaints)
	return strings.TrimSpace(string(path))
}

const passwordAccounts = `
system_account: SYSTEM
accounts {
  APP    {users: [{user: %[1]q, password: %[3]q}], jetstream: enabled}
  SYSTEM {users: [{user: %[2]q, password: %[3]q}]}
}`

func (s *server) configuration(c Config, routes []string) string {
	text := fmt.Sprintf("server_name: %s\nlisten: %q\njetstream {store_dir: %q, sync_interval: %q}\n%s\n", s.name, s.clients, s.dir, c.SyncInterval, c.Accounts)
	if len(routes) > 1 {
		text += fmt.Sprintf("cluster {name: outside, listen: %q, routes: [%s]}\n", s.route, strings.Join(routes, ", "))
	}
	return text
}

func (s *server) start(t testing.TB, binary, configuration string) {
	file := filepath.Join(s.dir, "nats.conf")
	require.NoError(t, os.WriteFile(file, []byte(configuration), 0o600))
	s.command = []string{binary, "--config", file}
	s.launch(t)
	t.Cleanup(func() {
		if s.kill(); t.Failed() {
			t.Logf("the end of %s's log:\n%s", s.name, s.log.String()[max(s.log.Len()-1000, 0):])
		}
	})
}

func (s *server) launch(t testing.TB) {
	s.process = exec.Command(s.command[0], s.command[1:]...)
	s.process.Stderr = &s.log
	endWithParent(s.process)
	require.NoError(t, s.process.Start())
}

func (s *server) kill() {
	_ = s.process.Process.Kill() // It may have been killed before.
	_ = s.process.Wait()
}

func (s *Servers) await(t testing.TB) {
	deadline := time.Now().Add(patience)
	for _, one := range s.servers {
		for err := s.placeStream(one); err != nil; err = s.placeStream(one) {
			require.True(t, time.Now().Before(deadline), "%s did not become ready: %v", one.name, err)
			time.Sleep(20 * time.Millisecond)
		}
	}
}

func (s *Servers) placeStream(via *server) error {
	conn, err := nats.Connect(via.clients, s.login...)
	if err != nil {
		return err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_, err = js.CreateStream(ctx, jetstream.StreamConfig{Name: "ready", Replicas: len(s.servers), Storage: jetstream.MemoryStorage})
	return err
}

// URL lists the servers' addresses for clients.
func (s *Servers) URL() string {
	urls := make([]string, len(s.servers))
	for i, one := range s.servers {
		urls[i] = "nats://" + one.clients
	}
	return strings.Join(urls, ",")
}

// Connect returns a connection that may use JetStream, and closes when the test ends.
func (s *Servers) Connect(t testing.TB, options ...nats.Option) *nats.Conn {
	t.Helper()
	conn, err := nats.Connect(s.URL(), slices.Concat(s.login, options)...)
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	return conn
}

// Kill ends the server with a name, as JetStream's reports give it, without warning.
func (s *Servers) Kill(name string) { s.named(name).kill() }

// Stop stops a server in good order, and returns its directory.
func (s *Servers) Stop(t testing.TB, name string) (dir string) {
	one := s.named(name)
	require.NoError(t, one.process.Process.Signal(os.Interrupt))
	_ = one.process.Wait()
	return one.dir
}

// Restart starts a server that has ended, on its files. It does not wait for it.
func (s *Servers) Restart(t testing.TB, name string) { s.named(name).launch(t) }

func (s *Servers) named(name string) *server {
	return s.servers[slices.IndexFunc(s.servers, func(one *server) bool { return one.name == name })]
}
