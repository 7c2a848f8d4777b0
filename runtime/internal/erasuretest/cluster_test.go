package erasuretest_test

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/examples/shop/customer"
	"github.com/baton/baton/journal"
	"github.com/baton/baton/messages"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/cluster"
	"github.com/baton/baton/runtime/httpapi"
	"github.com/baton/baton/runtime/internal/cluster/natstest"
	"github.com/baton/baton/takeover"
)

func feedOf(partition int) journal.Position { return journal.Position{Partition: partition} }

const clusterSecret = "a secret for the tests"

// trio is three nodes that embed NATS, so that every file of the cluster is under one directory.
type trio struct {
	t     *testing.T
	dir   string
	peers []string
	nodes [3]fixture
}

func newTrio(t *testing.T) *trio {
	t.Parallel()
	return &trio{t: t, dir: t.TempDir(), peers: []string{natstest.ReserveAddress(t), natstest.ReserveAddress(t), natstest.ReserveAddress(t)}}
}

func (c *trio) home(i int) string { return filepath.Join(c.dir, fmt.Sprint("n", i)) }

func (c *trio) start(which ...int) {
	var opening sync.WaitGroup
	errs, ctx := make([]error, len(c.nodes)), within(c.t)
	for _, i := range which {
		opening.Go(func() {
			settings := config(c.home(i), nil)
			settings.Cluster = cluster.New(cluster.Config{Name: fmt.Sprint("n", i), Listen: c.peers[i], Peers: c.peers, Secret: clusterSecret})
			c.nodes[i] = fixture{Assertions: require.New(c.t), ctx: ctx}
			c.nodes[i].Node, errs[i] = runtime.Open(ctx, app(), settings)
		})
	}
	opening.Wait()
	c.t.Cleanup(func() {
		for _, i := range which {
			if errs[i] == nil {
				opening.Go(func() { _ = c.nodes[i].Close() })
			}
		}
		opening.Wait()
	})
	require.Equal(c.t, make([]error, len(c.nodes)), errs)
}

func (f fixture) get(path string) string {
	w := httptest.NewRecorder()
	must(httpapi.New(f.Node, httpapi.Options{})).ServeHTTP(w, httptest.NewRequestWithContext(f.ctx, http.MethodGet, "http://localhost"+path, nil))
	f.Equal(http.StatusOK, w.Code, "%s: %s", path, w.Body)
	return w.Body.String()
}

// places lists the reads that show a subject's address.
func places(subject string) []string {
	return []string{
		"/v1/entities/customer/" + subject + "?", "/v1/entities/customer/" + subject + "/events?", "/v1/streams/customer/" + subject + "?",
		"/v1/instances/welcome/" + subject + "?", "/v1/instances/welcome/" + subject + "/history?",
		"/v1/instances/welcome/guest-of-" + subject + "?unstarted=true&", "/v1/projections/directory/" + subject + "?",
		"/v1/correlations/about-" + subject + "?",
	}
}

// spread takes a subject's address into an event, a snapshot, process state, a call, a handoff, a held message and a row.
func (f fixture) spread(subjects ...string) {
	f.NoError(f.Promote(f.ctx, v1))
	for _, subject := range subjects {
		must(f.Send(f.ctx, subject, register(subject), runtime.CorrelationID("about-"+subject), runtime.IdempotencyKey("first")))
		f.register(slices.Repeat([]string{subject}, 101)...)
		must(f.Publish(f.ctx, journal.Stream{Name: "invitations", ID: subject}, invited{register(subject).Email}))
	}
	f.NoError(f.Settle(f.ctx))
	f.Equal(len(subjects), must(must(f.Rollout(f.ctx, v1ToV2, takeover.Options{})).Wait(f.ctx)).Moved)
	for _, subject := range subjects {
		snapshots := must(f.Snapshots(f.ctx, customer.Entity.Stream(subject)))
		f.True(len(snapshots) > 0 && messages.HasSealed(snapshots[0].State))
		var sealed []string
		for _, r := range collect(f.Forward(f.ctx, v2.Stream(subject), 0)) {
			if messages.HasSealed(r.Data) {
				sealed = append(sealed, r.Type)
			}
		}
		f.Subset(sealed, []string{"baton.CallStarted", "baton.CallAnswered", "contact.Contact", "baton.TakeoverRequested"})
		f.Equal(nudged{2}, must(runtime.Ask[nudged](f.ctx, f.Node, subject, nudge{})))
	}
}

// everything returns what a node answers about the subjects and the feed, with what is in base64 decoded.
func (f fixture) everything(subjects ...string) string {
	var all strings.Builder
	for _, subject := range subjects {
		for _, path := range places(subject) {
			all.WriteString(f.get(path + "personal=plain"))
		}
	}
	for p := range f.Partitions() {
		all.WriteString(f.get(fmt.Sprint("/v1/feed/", p, "?limit=1000")))
	}
	for _, text := range regexp.MustCompile(`"[A-Za-z0-9+/]{20,}=*"`).FindAllString(all.String(), -1) {
		decoded, _ := base64.StdEncoding.DecodeString(strings.Trim(text, `"`))
		all.Write(decoded)
	}
	return all.String()
}

func TestAnErasedAddressAndItsKeyAreInNoAnswerAndNoFileOfThreeNodes(t *testing.T) {
	c := newTrio(t)
	c.start(0, 1, 2)
	f, address := c.nodes[0], addressOf("ada")
	f.spread("ada", "bob")
	secret := f.secret("ada")
	for i, node := range c.nodes {
		for _, path := range places("ada") {
			f.Contains(node.get(path), address, path)
			masked := node.get(path + "personal=mask")
			f.True(strings.Contains(masked, messages.RedactedText) && !strings.Contains(masked, address), path)
		}
		f.eventually("the search to find the key", func() bool { return len(holding(vfs.Default, c.home(i), secret)) > 0 })
	}

	must(c.nodes[1].EraseWith(f.ctx, runtime.EraseRequest{Subject: "ada", Operator: support()}))
	for _, node := range c.nodes {
		answers := node.everything("ada", "bob")
		for _, gone := range []string{address, string(secret), hex.EncodeToString(secret)} {
			f.NotContains(answers, gone)
		}
		for i, path := range places("bob") {
			f.Contains(node.get(path), addressOf("bob"), path)
			f.Contains(node.get(places("ada")[i]+"personal=mask"), messages.ErasedText)
		}
		f.Equal(nudged{0}, must(runtime.Ask[nudged](f.ctx, node.Node, "ada", nudge{})), "the instance runs on")
		f.Equal(nudged{2}, must(runtime.Ask[nudged](f.ctx, node.Node, "bob", nudge{})))
	}
	f.Len(collect(f.Forward(f.ctx, customer.Entity.Stream("ada"), 0)), 102, "events keep their place")
	f.Nil(f.secret("ada"))

	f.NoError(c.nodes[2].SweepKeys(f.ctx, support()))
	f.eventually("the old stream's files to go", func() bool { return len(holding(vfs.Default, c.dir, secret[:16])) == 0 })
	for _, gone := range []string{address, addressOf("bob"), string(secret[32:48])} {
		f.Empty(holding(vfs.Default, c.dir, []byte(gone)))
	}
	f.NotEmpty(holding(vfs.Default, c.dir, f.secret("bob")))
	f.Empty(collect(f.Problems(f.ctx)))
}

func TestAnEmbeddedStoreTakesItsKeysIntoAClusterAndANodeThatWasDownDropsItsOwn(t *testing.T) {
	c := newTrio(t)
	alone := open(t, runtime.Open, config(c.home(0), nil))
	alone.register("ada", "bob", "cy")
	alone.NoError(alone.Erase(alone.ctx, "cy"))
	secret := alone.secret("ada")
	alone.NoError(alone.Close())

	c.start(0, 1, 2)
	f := c.nodes[1]
	f.readable("ada", "bob")
	f.True(f.email("cy").Erased())
	f.eventually("the node to have the key", func() bool { return len(holding(vfs.Default, c.home(2), secret)) > 0 })
	f.NoError(c.nodes[2].Close())
	f.NoError(f.Erase(f.ctx, "ada"))
	f.NoError(f.SweepKeys(f.ctx, support()))
	f.NotEmpty(holding(vfs.Default, c.home(2), secret))

	c.start(2)
	f.True(c.nodes[2].email("ada").Erased())
	c.nodes[2].readable("bob")
	f.eventually("the key to leave every disk", func() bool { return len(holding(vfs.Default, c.dir, secret)) == 0 })
}
