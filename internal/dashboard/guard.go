package dashboard

import (
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/ldfpg/ldfpg/internal/store"
)

const (
	// Plots and bars are sized by inline styles.
	pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
	// Any step can write an artifact. The sandbox gives its pages an origin of their own, and nothing can be fetched.
	filePolicy = "sandbox allow-scripts allow-downloads; default-src data: blob: 'unsafe-inline' 'unsafe-eval'; form-action 'none'; frame-ancestors 'none'"
)

// guard takes the token as a bearer token, or once from the address and then from a cookie.
func guard(token string, next http.Handler) http.HandlerFunc {
	right := func(given string) bool { return subtle.ConstantTimeCompare([]byte(given), []byte(token)) == 1 }
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", pagePolicy)
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "private, no-cache")
		// Cookies ignore the port, and two dashboards on one machine must not take each other's.
		name, query := "ldfpg_"+store.Digest([]byte(r.Host))[:8], r.URL.Query()
		switch {
		case token == "" && !namesThisMachine(r.Host):
			http.Error(w, "Without a token, the dashboard answers only as localhost.", http.StatusForbidden)
		case token == "":
			next.ServeHTTP(w, r)
		case right(query.Get("token")):
			http.SetCookie(w, &http.Cookie{Name: name, Value: url.QueryEscape(token), Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
			query.Del("token")
			http.Redirect(w, r, (&url.URL{Path: path.Clean(r.URL.Path), RawQuery: query.Encode()}).String(), http.StatusSeeOther)
		case right(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")), right(cookie(r, name)):
			next.ServeHTTP(w, r)
		default:
			http.Error(w, "Open the address that 'ldfpg serve' printed, with its ?token=.", http.StatusUnauthorized)
		}
	}
}

func cookie(r *http.Request, name string) string {
	found, err := r.Cookie(name)
	if err != nil {
		return ""
	}
	value, _ := url.QueryUnescape(found.Value) // a damaged cookie is then no token
	return value
}

// namesThisMachine is false for a web site that points its own name at loopback, to read what listens there.
func namesThisMachine(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	return name == "localhost" || net.ParseIP(name).IsLoopback()
}
