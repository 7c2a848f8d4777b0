package natstest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/require"
)

// Operator is accounts whose users log in with credentials files, as NATS's own tools issue them.
type Operator struct {
	// The files of a node, of the system account, and of a service that has the rights to the NATS API alone.
	Node, System, Service string

	accounts string
}

// NewOperator issues the accounts and the files.
func NewOperator(t testing.TB) *Operator {
	operator, app, system := newKey(t, nkeys.PrefixByteOperator), newKey(t, nkeys.PrefixByteAccount), newKey(t, nkeys.PrefixByteAccount)
	withJetStream := jwt.NewAccountClaims(app.public)
	withJetStream.Limits.DiskStorage, withJetStream.Limits.MemoryStorage = jwt.NoLimit, jwt.NoLimit
	return &Operator{
		Node: app.issue(t, jwt.Permissions{}), System: system.issue(t, jwt.Permissions{}),
		Service: app.issue(t, jwt.Permissions{
			Pub: jwt.Permission{Allow: []string{"baton.api.>"}},
			Sub: jwt.Permission{Allow: []string{"baton.events.>", "_INBOX.>"}},
		}),
		accounts: fmt.Sprintf("operator: %q\nsystem_account: %q\nresolver: MEMORY\nresolver_preload {%[2]s: %[3]q, %[4]s: %[5]q}",
			operator.sign(t, jwt.NewOperatorClaims(operator.public)),
			system.public, operator.sign(t, jwt.NewAccountClaims(system.public)), app.public, operator.sign(t, withJetStream)),
	}
}

// Trust is the Setting that has a server take the operator's users, and no others.
func (o *Operator) Trust(_ int, c *Config) {
	c.Accounts, c.Login = o.accounts, []nats.Option{nats.UserCredentials(o.Node)}
}

type key struct {
	nkeys.KeyPair
	public string
}

func newKey(t testing.TB, kind nkeys.PrefixByte) key {
	pair, err := nkeys.CreatePair(kind)
	require.NoError(t, err)
	public, err := pair.PublicKey()
	require.NoError(t, err)
	return key{pair, public}
}

func (k key) sign(t testing.TB, claims jwt.Claims) string {
	token, err := claims.Encode(k.KeyPair)
	require.NoError(t, err)
	return token
}

// issue writes the credentials file of a new user of an account.
func (k key) issue(t testing.TB, rights jwt.Permissions) (file string) {
	user := newKey(t, nkeys.PrefixByteUser)
	claims := jwt.NewUserClaims(user.public)
	claims.Permissions = rights
	seed, err := user.Seed()
	require.NoError(t, err)
	text, err := jwt.FormatUserConfig(k.sign(t, claims), seed)
	require.NoError(t, err)
	file = filepath.Join(t.TempDir(), "user.creds")
	require.NoError(t, os.WriteFile(file, text, 0o600))
	return file
}
