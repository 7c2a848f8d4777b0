package cli

import (
	"crypto/tls"
	"errors"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/spf13/pflag"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime/cluster"
)

// joinSettings is what the flags of serve say about a cluster.
type joinSettings struct {
	config               cluster.Config
	secret, serviceToken func() (string, error)
	cert, key, authority string
	// natsAPI asks for the NATS API on an outside NATS.
	natsAPI      bool
	node, system login
	// embedded and outside are the flags that mean something only with --cluster, and only with --nats-url.
	// either is those that need one of the two.
	embedded, outside, either *pflag.FlagSet
}

// login is one way into an outside NATS.
type login struct {
	flag, credentials, user string
	password                func() (string, error)
}

func (s *session) joinFlags(f *pflag.FlagSet) *joinSettings {
	j := &joinSettings{embedded: &pflag.FlagSet{}, outside: &pflag.FlagSet{}, either: &pflag.FlagSet{}}
	c := &j.config
	f.StringVar(&c.Listen, "cluster", "", "join a cluster, and talk to its nodes on this `HOST:PORT`")
	j.secret = s.secretFlags(f, "cluster-secret", "what the nodes know each other by")
	j.serviceToken = s.secretFlags(f, "service-token", "the password of other services on --services")
	j.embedded.StringSliceVar(&c.Peers, "peers", nil, "the nodes' `addresses`: all of them to found a cluster, later any that run")
	j.embedded.StringVar(&c.Advertise, "advertise", "", "the `HOST:PORT` on which the others reach --cluster, if that differs")
	j.embedded.StringVar(&c.Services, "services", "", "let other services connect over NATS on this `HOST:PORT`")

	j.either.StringVar(&c.Name, "name", "", "the node's `name` in its cluster, which stays with its directory")
	j.either.StringVar(&j.cert, "cluster-cert", "", "the node's certificate for NATS, in a PEM `file`")
	j.either.StringVar(&j.key, "cluster-key", "", "that certificate's key, in a PEM `file`")
	j.either.StringVar(&j.authority, "cluster-ca", "", "the authority of the NATS servers' certificates, in a PEM `file`")
	j.either.StringVar(&c.Namespace, "namespace", "", "the `name` that starts the cluster's subjects and streams (default baton)")
	j.either.DurationVar(&c.Timeout, "cluster-timeout", 0, "how long a request waits for its partition to have an owner (default 20s)")
	j.either.Var(size[int64]{&c.LogBytes}, "log-size", "how far the cluster's log grows untrimmed (default 1GiB)")

	f.StringVar(&c.URL, "nats-url", "", "join a cluster through your own NATS, at these comma-separated `URLs`")
	s.loginFlags(j.outside, &j.node, "nats", "the node")
	s.loginFlags(j.outside, &j.system, "nats-system", "the system account, to confirm fsync")
	j.outside.BoolVar(&c.TrustFsync, "nats-trust-fsync", false, `vouch that every NATS server has "sync_interval: always"`)
	j.outside.IntVar(&c.Replicas, "nats-replicas", 0, "the replicas of the streams, when they are created (default 3)")
	j.outside.BoolVar(&j.natsAPI, "nats-api", false, "take requests from other services, and publish events, on that NATS")
	for _, set := range []*pflag.FlagSet{j.embedded, j.either, j.outside} {
		f.AddFlagSet(set)
	}
	return j
}

func (s *session) loginFlags(f *pflag.FlagSet, l *login, flag, whose string) {
	l.flag = flag
	f.StringVar(&l.credentials, flag+"-creds", "", "the NATS credentials `file` of "+whose)
	f.StringVar(&l.user, flag+"-user", "", "the NATS user `name` of "+whose)
	l.password = s.secretFlags(f, flag+"-password", "that user's password")
}

// cluster returns the node's way into its cluster, or nil if it runs alone.
func (j *joinSettings) cluster() (*cluster.Cluster, error) {
	c := j.config
	embeds, outside := c.Listen != "", c.URL != ""
	// Running alone by mistake would fork the data, so a stray flag is an error.
	err := errors.Join(needs(j.embedded, embeds, "--cluster"), needs(j.outside, outside, "--nats-url"), needs(j.either, embeds || outside, "--cluster or --nats-url"))
	switch {
	case err != nil || !embeds && !outside:
		return nil, err
	case c.Name == "":
		return nil, fault.Invalid.Errorf("a node of a cluster needs --name")
	case outside:
		err = j.logIn(&c)
	default:
		err = j.embed(&c)
	}
	if err != nil {
		return nil, err
	}
	return cluster.New(c), c.Check()
}

func (j *joinSettings) servesNATS() bool { return j.natsAPI || j.config.Services != "" }

// needs refuses the flags that were given without the one they depend on.
func needs(flags *pflag.FlagSet, given bool, what string) (err error) {
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Changed && !given {
			err = errors.Join(err, fault.Invalid.Errorf("--%s needs %s", f.Name, what))
		}
	})
	return err
}

func (j *joinSettings) embed(c *cluster.Config) error {
	var secretErr, tokenErr, tlsErr error
	if c.Secret, secretErr = j.secret(); c.Secret == "" && secretErr == nil {
		secretErr = fault.Invalid.Errorf("a cluster needs a secret: set BATON_CLUSTER_SECRET to the same on every node")
	}
	c.ServiceToken, tokenErr = j.serviceToken()
	c.TLS, tlsErr = j.tls()
	return errors.Join(secretErr, tokenErr, tlsErr)
}

func (j *joinSettings) logIn(c *cluster.Config) error {
	secure, tlsErr := j.tls()
	var nodeErr, systemErr error
	c.Connect, nodeErr = j.node.options()
	c.System, systemErr = j.system.options()
	if secure != nil {
		c.Connect = append(c.Connect, nats.Secure(secure))
		if c.System != nil {
			c.System = append(slices.Clip(c.System), nats.Secure(secure))
		}
	}
	return errors.Join(tlsErr, nodeErr, systemErr)
}

func (l *login) options() ([]nats.Option, error) {
	switch password, err := l.password(); {
	case err != nil:
		return nil, err
	case (l.user == "") != (password == ""):
		return nil, fault.Invalid.Errorf("--%s-user and --%[1]s-password go together", l.flag)
	case l.user != "" && l.credentials != "":
		return nil, fault.Invalid.Errorf("both --%s-creds and --%[1]s-user are set: keep one", l.flag)
	case l.user != "":
		return []nats.Option{nats.UserInfo(l.user, password)}, nil
	case l.credentials != "":
		return []nats.Option{nats.UserCredentials(l.credentials)}, nil
	}
	return nil, nil
}

// tls returns nil if no flag asks for TLS.
func (j *joinSettings) tls() (*tls.Config, error) {
	switch {
	case j.cert+j.key+j.authority == "":
		return nil, nil
	case (j.cert == "") != (j.key == ""):
		return nil, fault.Invalid.Errorf("--cluster-cert and --cluster-key go together")
	}
	config, err := trusting("--cluster-ca", j.authority)
	if err != nil || j.cert == "" {
		return config, err
	}
	certificate, err := tls.LoadX509KeyPair(j.cert, j.key)
	if err != nil {
		return nil, fault.Invalid.Errorf("--cluster-cert: %w", err)
	}
	config.Certificates = []tls.Certificate{certificate}
	return config, nil
}
