package dashboard

import (
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/ldfpg/ldfpg/internal/store/digest"
)

const (
	// pagePolicy allows inline styles, because plots and bars are sized by them.
	pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; " +
		"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
	// filePolicy is for artifacts, which any step can write. The sandbox gives their pages an origin of their
	// own, and they can fetch nothing.
	filePolicy = "sandbox allow-scripts allow-downloads; default-src data: blob: 'unsafe-inline' 'unsafe-eval'; " +
		"form-action 'none'; frame-ancestors 'none'"
)

// signInPath is the one path that asks a browser for a password. It lies at the root, so that the browser then
// sends the password unasked for every path.
const signInPath = "/sign-in"

// guard lets in the requests that have the token. A script gives it as a bearer token, or in the address.
//
// A browser gives it once in the address, and gets a password for HTTP's Basic authentication in return. It
// sends that only to the same scheme, host and port, and shows it to no page. A cookie would go to every port.
type guard struct {
	token string
	next  http.Handler
}

func (g guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", pagePolicy)
	w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "private, no-cache")
	switch {
	case g.token == "" && !namesThisMachine(r.Host):
		http.Error(w, "Without a token, the dashboard answers only as localhost.", http.StatusForbidden)
	case g.token == "":
		g.next.ServeHTTP(w, r)
	case g.inAddress(r) && wantsPage(r): // no page may have the token in its address, least of all an artifact's
		g.signIn(w)
	case g.inAddress(r):
		g.next.ServeHTTP(w, withoutToken(r))
	case g.inHeader(r):
		g.next.ServeHTTP(w, r)
	default:
		if r.URL.Path == signInPath { // elsewhere it would open the browser's dialog
			w.Header().Set("WWW-Authenticate", `Basic realm="ldfpg"`)
		}
		http.Error(w, "Open the address that 'ldfpg serve' printed, with its ?token=.", http.StatusUnauthorized)
	}
}

// password stands for the token in a browser. It has no character that an address would change.
func (g guard) password() string { return digest.Of([]byte("password for " + g.token)) }

func (g guard) inAddress(r *http.Request) bool {
	given := r.URL.Query().Get("token")
	pasted := strings.ReplaceAll(given, " ", "+") // in an address, a plus sign reads as a space
	return same(given, g.token) || same(pasted, g.token)
}

func (g guard) inHeader(r *http.Request) bool {
	if _, password, isBasic := r.BasicAuth(); isBasic {
		return same(password, g.password())
	}
	return same(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), g.token)
}

func (g guard) signIn(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	_ = pages.ExecuteTemplate(w, "sign-in", g.password()) // the browser may have gone
}

func same(given, secret string) bool {
	return subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
}

// wantsPage is true when a browser opens an address.
func wantsPage(r *http.Request) bool { return strings.Contains(r.Header.Get("Accept"), "text/html") }

// withoutToken keeps the token out of a page's links, and away from Temporal.
func withoutToken(r *http.Request) *http.Request {
	query := r.URL.Query()
	query.Del("token")
	r = r.Clone(r.Context())
	r.URL.RawQuery = query.Encode()
	return r
}

// namesThisMachine is false for a web site that points its own name at loopback, to read what listens there.
func namesThisMachine(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	return name == "localhost" || net.ParseIP(name).IsLoopback()
}
