package cli

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/runtime/api"
	"github.com/baton/baton/runtime/client"
	"github.com/baton/baton/runtime/httpapi"
)

// answerTimeout is how long a node may take to begin an answer. A longer wait is several requests.
const answerTimeout = 2 * time.Minute

// noAnswerTimeout is the annotation of a command whose one answer may take any time.
const noAnswerTimeout = "unhurried"

func unhurried(cmd *cobra.Command) *cobra.Command {
	cmd.Annotations = map[string]string{noAnswerTimeout: ""}
	return cmd
}

// remote makes do the work of a command that calls a node.
func (s *session) remote(cmd *cobra.Command, do func(ctx context.Context, c *client.Client, args []string) error) *cobra.Command {
	flags := cmd.Flags()
	url := flags.String("url", "http://"+httpapi.DefaultAddr, "the node's `URL`, or those of a cluster's nodes, separated by commas")
	authority := flags.String("tls-ca", "", "trust the certificates in this PEM `file`, in place of the system's")
	timeout := flags.Duration("timeout", 0, "give up after this long (default: never)")
	token := s.secretFlags(flags, "token", "the node's token")
	return action(cmd, func(ctx context.Context, args []string) error {
		wait := answerTimeout
		if _, lifted := cmd.Annotations[noAnswerTimeout]; lifted {
			wait = 0
		}
		c, err := connect(*url, *authority, token, wait)
		if err != nil {
			return err
		}
		defer c.Close()
		if *timeout != 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, *timeout)
			defer cancel()
		}
		err = do(ctx, c, args)
		if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Status == http.StatusUnauthorized {
			return errors.New("the token is missing or wrong: give it in BATON_TOKEN, or with --token-file")
		}
		return err
	})
}

func connect(url, authority string, readToken func() (string, error), wait time.Duration) (*client.Client, error) {
	token, err := readToken()
	if err != nil {
		return nil, err
	}
	config, err := trusting("--tls-ca", authority)
	if err != nil {
		return nil, err
	}
	return client.New(url, client.Options{Token: token, HTTP: &http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, TLSHandshakeTimeout: answerTimeout, ResponseHeaderTimeout: wait,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}})
}

// trusting returns TLS settings that trust the certificates in a flag's file, or without one, the system's.
func trusting(flag, path string) (*tls.Config, error) {
	if path == "" {
		return &tls.Config{}, nil
	}
	pem, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	if !config.RootCAs.AppendCertsFromPEM(pem) {
		return nil, fault.Invalid.Errorf("%s: %s holds no PEM certificate", flag, path)
	}
	return config, nil
}

// secretFlags adds --NAME and --NAME-file, and returns a function that reads the one that was given.
func (s *session) secretFlags(flags *pflag.FlagSet, name, what string) func() (string, error) {
	value := flags.String(name, "", what+" (other users can see a flag: prefer the variable or the file)")
	path := flags.String(name+"-file", "", "read --"+name+" from this `file`")
	return func() (string, error) {
		switch {
		case *path == "":
			return *value, nil
		case *value != "":
			return "", fault.Invalid.Errorf("both --%s and --%[1]s-file are set, as flags or variables: keep one", name)
		}
		text, err := s.readText(*path)
		if err != nil {
			return "", fmt.Errorf("--%s-file: %w", name, err)
		}
		if secret := strings.TrimSpace(string(text)); secret != "" {
			return secret, nil
		}
		return "", fault.Invalid.Errorf("--%s-file: %s is empty", name, *path)
	}
}
