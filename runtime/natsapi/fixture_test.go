package natsapi_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/actors"
	"github.com/baton/baton/examples/shop/counter"
	"github.com/baton/baton/examples/shop/customer"
	"github.com/baton/baton/process"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/cluster"
	"github.com/baton/baton/runtime/internal/cluster/natstest"
	"github.com/baton/baton/runtime/natsapi"
)

type (
	begin    struct{}
	begun    struct{}
	approved struct{ Job string }
	finished struct{ Job string }
	write    struct{ Bytes int }
	written  struct{ Text string }
)

func (begin) MessageName() string    { return "job.Begin" }
func (begun) MessageName() string    { return "job.Begun" }
func (approved) MessageName() string { return "job.Approved" }
func (finished) MessageName() string { return "job.Finished" }
func (write) MessageName() string    { return "note.Write" }
func (written) MessageName() string  { return "note.Written" }

// app has counters, jobs that run until they are approved, and notes whose events have any size.
func app() runtime.App {
	job := process.Define("job", 1,
		process.StartOnCommand(func(_ *struct{}, step *process.Step, _ begin) error {
			step.Emit(begun{})
			return nil
		}),
		process.On(func(e approved) string { return e.Job }, func(_ *struct{}, step *process.Step, _ approved) {
			step.Emit(finished{step.ID()})
			step.End()
		}),
	)
	note := actors.Define("note", actors.Decide(func(_ struct{}, d *actors.Decision, c write) error {
		d.Emit(written{strings.Repeat("x", c.Bytes)})
		return nil
	}), actors.Apply(func(*struct{}, written) {}))
	return append(runtime.App{counter.Entity, customer.Entity, job, note}, conversions()...)
}

const (
	token    = "a token for the services"
	patience = 30 * time.Second
)

// member is a node with its NATS API, and the address at which services connect.
type member struct {
	node    *runtime.Node
	api     *natsapi.Server
	cluster *cluster.Cluster
	address string
}

func (m *member) open(ctx context.Context, dir string, c cluster.Config, o natsapi.Options) (err error) {
	if m.api, err = natsapi.New(o); err != nil {
		return err
	}
	m.cluster = cluster.New(c)
	m.node, err = runtime.Open(ctx, app(), runtime.Config{Dir: dir, Cluster: m.cluster, Partitions: 4, CacheBytes: 8 << 20})
	if err != nil {
		return err
	}
	return m.api.Start(m.node, m.cluster)
}

func (m *member) close() {
	if m.node != nil {
		m.api.Close()
		_ = m.node.Close()
	}
}

// three is the cluster with embedded NATS that the tests share.
var three [3]member

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "natsapi")
	if err == nil {
		if err = found(dir); err == nil {
			m.Run()
		}
		var closing sync.WaitGroup
		for i := range three {
			closing.Go(three[i].close)
		}
		closing.Wait()
		err = errors.Join(err, os.RemoveAll(dir))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func found(dir string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	var addresses []string
	for range 2 * len(three) {
		address, reservation, err := natstest.Reserve()
		if err != nil {
			return err
		}
		defer reservation.Close() //nolint:errcheck // The nodes listen by then.
		addresses = append(addresses, address)
	}
	var opening sync.WaitGroup
	errs := make([]error, len(three))
	for i := range three {
		three[i].address = addresses[len(three)+i]
		c := cluster.Config{
			Name: fmt.Sprint("n", i), Listen: addresses[i], Peers: addresses[:len(three)], Secret: "a secret for the tests",
			Services: three[i].address, ServiceToken: token,
		}
		opening.Go(func() { errs[i] = three[i].open(ctx, filepath.Join(dir, c.Name), c, natsapi.Options{}) })
	}
	opening.Wait()
	if err := errors.Join(errs...); err != nil {
		return err
	}
	for { // Until each node owns a partition, so that requests and events cross between them.
		status, err := three[0].node.ClusterStatus(ctx)
		idle := slices.ContainsFunc(status.Members, func(m runtime.Member) bool { return !m.Started || m.Owns == 0 })
		if err != nil || ctx.Err() != nil || len(status.Members) == len(three) && !idle {
			return errors.Join(err, ctx.Err())
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// alone returns a node on an operator's own NATS, which has the default payload limit and the documented permissions.
func alone(t *testing.T, o natsapi.Options) *member {
	options, err := server.ProcessConfigFile(filepath.Join("testdata", "users.conf"))
	require.NoError(t, err)
	options.Host, options.Port, options.NoSigs = "127.0.0.1", server.RANDOM_PORT, true
	options.JetStream, options.SyncAlways, options.StoreDir = true, true, t.TempDir()
	own, err := server.NewServer(options)
	require.NoError(t, err)
	own.Start()
	t.Cleanup(own.WaitForShutdown)
	t.Cleanup(own.Shutdown)
	require.True(t, own.ReadyForConnections(patience))

	m, dir := &member{address: own.Addr().String()}, t.TempDir()
	t.Cleanup(m.close)
	c := cluster.Config{Name: "n", URL: own.ClientURL(), Connect: []nats.Option{nats.UserInfo("baton", "a password for the nodes")}, TrustFsync: true, Replicas: 1}
	require.NoError(t, m.open(t.Context(), dir, c, o))
	return m
}

// service is a plain NATS client.
type service struct {
	*testing.T
	*nats.Conn
	// refusals gets what the server would not allow.
	refusals chan error
	// heard has the events that it has had. They come again when another node takes the publishing over.
	heard map[heard]bool
}

type heard struct {
	sub *nats.Subscription
	id  string
}

func (m *member) connect(t *testing.T) service {
	s := service{T: t, refusals: make(chan error, 100), heard: map[heard]bool{}}
	var err error
	s.Conn, err = nats.Connect(m.address, nats.UserInfo(cluster.ServiceUser, token), nats.Timeout(patience),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { s.refusals <- err }))
	require.NoError(t, err)
	t.Cleanup(s.Close)
	return s
}

// listen returns a subscription of which every node that may publish to it knows.
func (s service) listen(subject string, publishers ...*member) *nats.Subscription {
	sub, err := s.SubscribeSync(subject)
	require.NoError(s, err)
	// Subscriptions travel in order, so one that was made later and works shows that this one has arrived.
	for _, m := range publishers {
		later, err := s.SubscribeSync(s.NewInbox())
		require.NoError(s, err)
		require.Eventually(s, func() bool {
			_ = m.cluster.Conn().Publish(later.Subject, nil)
			_, err := later.NextMsg(10 * time.Millisecond)
			return err == nil
		}, patience, time.Millisecond)
	}
	return sub
}

func all() []*member { return []*member{&three[0], &three[1], &three[2]} }

func next[T any](s service, sub *nats.Subscription) (T, *nats.Msg) {
	s.Helper()
	m, err := sub.NextMsg(patience)
	require.NoError(s, err)
	var out T
	require.NoError(s, json.Unmarshal(m.Data, &out))
	if e, ok := any(out).(natsapi.Event); ok && s.heard != nil {
		if s.heard[heard{sub, e.ID}] {
			return next[T](s, sub)
		}
		s.heard[heard{sub, e.ID}] = true
	}
	return out, m
}

// request is all that a Go service needs to call the API.
func request[Out, In any](nc *nats.Conn, operation string, in In) (out Out, err error) {
	body, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	reply, err := nc.Request("baton.api."+operation, body, 35*time.Second)
	if err != nil {
		return out, err
	}
	if reply.Header.Get(natsapi.HeaderErrorCode) != "" {
		refusal := &api.Error{}
		return out, errors.Join(json.Unmarshal(reply.Data, refusal), refusal)
	}
	err = json.Unmarshal(reply.Data, &out)
	return out, err
}

func must[Out, In any](s service, operation string, in In) Out {
	s.Helper()
	out, err := request[Out](s.Conn, operation, in)
	require.NoError(s, err)
	return out
}

func (s service) send(in api.Input) natsapi.Receipt {
	s.Helper()
	return must[natsapi.Receipt](s, "send", in)
}

func add(id string, by int64) api.Input {
	return api.Input{ID: id, Type: "counter.Add", Data: fmt.Appendf(nil, `{"by":%d}`, by)}
}

func approve(job string) api.Input {
	return api.Input{Stream: "desk", ID: job, Type: "job.Approved", Data: fmt.Appendf(nil, `{"Job":%q}`, job)}
}

func newID() string { return rand.Text() }
