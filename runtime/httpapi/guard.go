package httpapi

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/baton/baton/runtime/api"
)

// access is who may use a route.
type access int

const (
	writers access = iota
	readers
	anyone
)

// guard decides who is served. It keeps hashes of the tokens, so that comparing them reveals no length either.
type guard struct {
	full, readOnly []byte
	hosts          []string
	sites          *http.CrossOriginProtection
}

func newGuard(o Options) guard {
	g := guard{full: digest(o.Token), readOnly: digest(o.ReadToken), sites: http.NewCrossOriginProtection()}
	for _, host := range o.Hosts {
		g.hosts = append(g.hosts, hostName(host))
	}
	return g
}

func digest(token string) []byte {
	if token == "" {
		return nil
	}
	sum := sha256.Sum256([]byte(token))
	return sum[:]
}

func hostName(hostPort string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: hostPort}).Hostname()), ".")
}

// checkOrigin refuses what a web page could make a browser send: a request from another site, and one
// under a name of the page's own that resolves to this machine. Another site may link to a linkable page.
func (g guard) checkOrigin(r *http.Request, linkable bool) error {
	if !g.serves(hostName(r.Host)) {
		return refuse(api.CodeHost, "the node does not serve the host %.100q: its operator can add that to the allowed hosts", r.Host)
	}
	// Check lets every GET pass, so it is shown a POST.
	if !linkable && g.sites.Check(&http.Request{Method: http.MethodPost, Host: r.Host, Header: r.Header, URL: r.URL}) != nil {
		return refuse(api.CodeCrossSite, "the node serves no request from another site")
	}
	return nil
}

func (g guard) serves(host string) bool {
	if host == "localhost" || slices.Contains(g.hosts, host) {
		return true
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback() || g.full != nil
	}
	_, domain, _ := strings.Cut(host, ".")
	return slices.Contains(g.hosts, "*."+domain)
}

func (g guard) authorize(r *http.Request, needs access) error {
	if g.full == nil {
		if local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ok && !local.IP.IsLoopback() {
			return refuse(api.CodeForbidden, "without a token, the node serves only loopback connections")
		}
		return nil
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	given := sha256.Sum256([]byte(strings.TrimSpace(token)))
	full, readOnly := subtle.ConstantTimeCompare(given[:], g.full) == 1, subtle.ConstantTimeCompare(given[:], g.readOnly) == 1
	switch {
	case !strings.EqualFold(scheme, "Bearer") || !full && !readOnly:
		return refuse(api.CodeUnauthenticated, `the token is missing or wrong: send it as "Authorization: Bearer TOKEN"`)
	case !full && needs == writers:
		return refuse(api.CodeReadOnly, "this route needs the full token")
	}
	return nil
}
