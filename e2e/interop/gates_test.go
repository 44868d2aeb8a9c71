package interop

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"
)

func plainHTTP2() *http.Protocols {
	protocols := new(http.Protocols)
	protocols.SetUnencryptedHTTP2(true)
	return protocols
}

// proxyTo passes gRPC on to a Temporal server. It has no flush interval, because a gRPC error must
// stay a single frame.
func proxyTo(address string) http.Handler {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	proxy.Transport = &http.Transport{Protocols: plainHTTP2()}
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) {}
	return proxy
}

// newGate starts a proxy to Temporal, which refuses some of its methods.
func newGate(t *testing.T, address string, refuses func(method string) bool) *httptest.Server {
	proxy := proxyTo(address)
	handle := func(w http.ResponseWriter, r *http.Request) {
		if refuses(r.URL.Path) {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		proxy.ServeHTTP(w, r)
	}
	gate := httptest.NewUnstartedServer(http.HandlerFunc(handle))
	gate.Config.Protocols = plainHTTP2()
	gate.Start()
	t.Cleanup(gate.Close)
	return gate
}

// newTLSGate starts a proxy to Temporal, which asks for a client certificate and an API key.
func newTLSGate(t *testing.T, address, key string) *httptest.Server {
	proxy := proxyTo(address)
	handle := func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+key {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		r.Header.Del("Authorization")
		proxy.ServeHTTP(w, r)
	}
	gate := httptest.NewUnstartedServer(http.HandlerFunc(handle))
	gate.EnableHTTP2 = true
	gate.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	gate.StartTLS()
	t.Cleanup(gate.Close)
	return gate
}
