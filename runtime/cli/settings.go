package cli

import (
	"cmp"
	"errors"
	"io"
	"log/slog"
	"math"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/cluster"
	"github.com/baton/baton/runtime/httpapi"
)

// settings is what the flags of serve say. A flag that is not given leaves the library's default.
type settings struct {
	node   runtime.Config
	server httpapi.ServerOptions
	join   *joinSettings
	// cluster is nil for a node that runs alone.
	cluster *cluster.Cluster

	token, readToken func() (string, error)
	logs             io.Writer
	logLevel         slog.Level
	logFormat        string
}

func (s *session) serveFlags(cmd *cobra.Command) *settings {
	set, f := &settings{logs: s.Stderr}, cmd.Flags()
	f.SortFlags = false
	dataFlag(cmd, &set.node.Dir)
	f.StringVar(&set.server.Addr, "http", httpapi.DefaultAddr, "listen on this `HOST:PORT`")
	set.token = s.secretFlags(f, "token", "require this token of every client")
	set.readToken = s.secretFlags(f, "read-token", "a second token, which can only read")
	f.StringVar(&set.server.CertFile, "tls-cert", "", "serve HTTPS with the certificate in this PEM `file`")
	f.StringVar(&set.server.KeyFile, "tls-key", "", "the certificate's key, in a PEM `file`")
	f.BoolVar(&set.server.BehindProxy, "behind-proxy", false, "state that a proxy in front of the node provides TLS")
	f.StringSliceVar(&set.server.Hosts, "allow-host", nil, "also serve requests for this host `name`")
	f.StringVar(&set.server.Copies, "copies", "", "make copies of the store in this `directory` (default: the store's, with .copies added)")
	f.TextVar(&set.logLevel, "log-level", slog.LevelInfo, "the `level`: debug, info, warn or error")
	f.StringVar(&set.logFormat, "log-format", "text", "the `format`: text or json")
	set.join = s.joinFlags(f)
	set.retentionFlags(f)
	set.limitFlags(f)
	return set
}

func (set *settings) retentionFlags(f *pflag.FlagSet) {
	f.DurationVar(&set.node.HoldFor, "hold-for", 0, "hold an early event this long, then list it as unmatched (default 168h)")
	f.DurationVar(&set.node.RememberKeysFor, "remember-keys-for", 0, "keep idempotency keys this long (default 168h)")
	f.DurationVar(&set.node.RetainEndedFor, "retain-ended-for", 0, "delete an instance's history this long after its end (default: never)")
	f.DurationVar(&set.node.SweepKeysAfter, "sweep-keys-after", 0, "remove a destroyed key's bytes from the disk this long after its erasure (default 24h)")
	f.StringVar(&set.node.ArchiveDir, "archive-dir", "", "put closed books' archives in this `directory` (default: archives in --data; a cluster needs shared storage)")
}

// limitFlags leave their defaults to the libraries. docs/node.md lists them.
func (set *settings) limitFlags(f *pflag.FlagSet) {
	node, server := &set.node, &set.server
	f.IntVar(&node.Partitions, "partitions", 0, "the partitions of a new store")
	f.Var(size[int64]{&node.CacheBytes}, "cache-size", "memory for the store's cache and write buffers, such as 256MiB")
	f.Var(size[int64]{&node.AdmitBytes}, "admit-size", "memory for the messages that wait for their commit")
	f.IntVar(&node.MaxActive, "max-active", 0, "the most actors in memory")
	f.DurationVar(&node.PassivateAfter, "passivate-after", 0, "how long an idle actor stays in memory")
	f.Var(size[int]{&node.Limits.ID}, "max-id", "the longest ID, tag or key")
	f.Var(size[int]{&node.Limits.Message}, "max-message", "the largest message")
	f.Var(size[int]{&node.Limits.State}, "max-state", "the largest state of an instance")
	f.Var(size[int]{&node.Limits.Turn}, "max-turn", "the largest output of one decision or step")
	f.IntVar(&node.Limits.Nesting, "max-nesting", 0, "the deepest JSON")
	f.Var(size[int64]{&server.MaxBody}, "max-body", "the largest request")
	f.Var(size[int64]{&server.MaxBodyTotal}, "max-body-total", "memory for the requests that are being read")
	f.IntVar(&server.MaxRequests, "max-requests", 0, "the most requests at work at once")
	f.IntVar(&server.MaxWaits, "max-waits", 0, "the most requests that wait for an instance or an event")
	f.IntVar(&server.MaxConnections, "max-connections", 0, "the most open connections")
	f.DurationVar(&server.Timeout, "request-timeout", 0, "how long a request may take, apart from its wait")
	f.DurationVar(&server.MaxWait, "max-wait", 0, "the longest wait of one request")
	f.DurationVar(&server.ShutdownTimeout, "shutdown-timeout", 0, "how long a stop waits for requests")
}

// complete reads the tokens, makes the logger, and checks the settings before anything is opened.
func (set *settings) complete() error {
	options := &slog.HandlerOptions{Level: set.logLevel}
	switch set.logFormat {
	case "text":
		set.node.Logger = slog.New(slog.NewTextHandler(set.logs, options))
	case "json":
		set.node.Logger = slog.New(slog.NewJSONHandler(set.logs, options))
	default:
		return fault.Invalid.Errorf("--log-format is text or json, not %q", set.logFormat)
	}
	var tokenErr, readTokenErr, clusterErr error
	set.server.Logger = set.node.Logger
	set.server.Token, tokenErr = set.token()
	set.server.ReadToken, readTokenErr = set.readToken()
	if set.cluster, clusterErr = set.join.cluster(); set.cluster != nil {
		set.node.Cluster = set.cluster
	}
	if err := errors.Join(tokenErr, readTokenErr, clusterErr); err != nil {
		return err
	}
	data, err := filepath.Abs(set.node.Dir)
	set.server.Copies = cmp.Or(set.server.Copies, data+".copies")
	return cmp.Or(err, set.server.Check())
}

// size is a flag that takes bytes, such as 512, 64KiB or 1GB.
type size[N int | int64] struct{ bytes *N }

func (s size[N]) String() string { return number(*s.bytes) }
func (size[N]) Type() string     { return "size" }

func (s size[N]) Set(text string) error {
	n, err := humanize.ParseBytes(text)
	if err != nil || n > math.MaxInt {
		return errors.New("give a size such as 512, 64KiB or 1GB")
	}
	*s.bytes = N(n)
	return nil
}
