package cluster_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"net"
	"testing"
	"time"

	"github.com/baton/baton/runtime"
)

// certificate returns one for loopback that an authority has signed, or with nil a new authority's own.
func (s *site) certificate(authority *tls.Certificate) *tls.Certificate {
	public, private, err := ed25519.GenerateKey(nil)
	s.NoError(err)
	c := &tls.Certificate{PrivateKey: private, Leaf: &x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IsCA: authority == nil, BasicConstraintsValid: true,
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}}
	if c.Leaf.Subject.CommonName = rand.Text(); authority == nil {
		authority = c
	}
	signed, err := x509.CreateCertificate(rand.Reader, c.Leaf, authority.Leaf, public, authority.PrivateKey)
	s.NoError(err)
	c.Certificate = [][]byte{signed}
	c.Leaf, err = x509.ParseCertificate(signed)
	s.NoError(err)
	return c
}

func (s *site) secured(signedBy, trusts *tls.Certificate) change {
	config := &tls.Config{Certificates: []tls.Certificate{*s.certificate(signedBy)}, RootCAs: x509.NewCertPool()}
	config.RootCAs.AddCert(trusts.Leaf)
	return func(c *settings) { c.cluster.TLS = config }
}

func TestNodesTalkTLSAndRefuseThoseWithoutTheirAuthority(t *testing.T) {
	s := newSite(t)
	ours, theirs := s.certificate(nil), s.certificate(nil)
	s.changes = []change{s.secured(ours, ours)}
	s.found()
	s.count("n1")
	s.counted("n3", 1)

	s.refused(runtime.ErrConflict, "certificate", "n4", s.secured(theirs, theirs))
	s.refused(runtime.ErrConflict, "TLS", "n5", func(c *settings) { c.cluster.TLS = nil })
	s.refused(runtime.ErrInvalid, "certificate", "n6", s.secured(theirs, ours))
	s.Len(s.status("n1").Members, 3)
}
