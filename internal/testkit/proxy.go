package testkit

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
)

// Faults stands before an S3 server, and misbehaves on request.
type Faults struct {
	Address string
	// Cuts is how many more downloads of checkpoints or artifacts' files end early. Every other one claims to be whole.
	Cuts atomic.Int32
	// Full refuses every write, as a server with a full disk does. Refused counts those.
	Full    atomic.Bool
	Refused atomic.Int32
	// Errors is how many more requests get status 503.
	Errors atomic.Int32
	// Down answers every request with status 503, and Forbidden with 403.
	Down, Forbidden atomic.Bool
}

// refuse answers a request with the fault that is due, and reports whether there was one.
func (f *Faults) refuse(w http.ResponseWriter, r *http.Request) bool {
	switch {
	case f.Down.Load() || takeOne(&f.Errors):
		S3Error(w, http.StatusServiceUnavailable, "ServiceUnavailable")
	case f.Forbidden.Load():
		S3Error(w, http.StatusForbidden, "AccessDenied")
	case f.Full.Load() && r.Method == http.MethodPut:
		f.Refused.Add(1)
		S3Error(w, http.StatusInsufficientStorage, "XMinioStorageFull")
	default:
		return false
	}
	return true
}

// takeOne lowers a count unless it is zero, and reports whether it did.
func takeOne(count *atomic.Int32) bool {
	for {
		left := count.Load()
		if left <= 0 {
			return false
		}
		if count.CompareAndSwap(left, left-1) {
			return true
		}
	}
}

// S3Error answers a request as an S3 server does that fails.
func S3Error(w http.ResponseWriter, status int, code string) {
	http.Error(w, "<Error><Code>"+code+"</Code></Error>", status)
}

// NewFaults starts the proxy.
func NewFaults(t testing.TB, server *Service) *Faults {
	f, proxy := &Faults{}, httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: server.Address})
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.ModifyResponse = func(r *http.Response) error {
		path := r.Request.URL.Path
		data := (strings.Contains(path, "/checkpoints/") || strings.Contains(path, "/artifacts/")) && !strings.HasSuffix(path, "/manifest.json")
		if r.Request.Method == http.MethodGet && r.StatusCode == http.StatusOK && data && f.Cuts.Load() > 0 {
			left := f.Cuts.Add(-1)
			r.Body = struct {
				io.Reader
				io.Closer
			}{io.LimitReader(r.Body, r.ContentLength/2), r.Body}
			if left%2 == 0 {
				r.Header.Set("Content-Length", strconv.FormatInt(r.ContentLength/2, 10))
			}
		}
		return nil
	}
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !f.refuse(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	front.Config.ErrorLog = proxy.ErrorLog
	front.Start()
	t.Cleanup(front.Close)
	f.Address = front.Listener.Addr().String()
	return f
}
