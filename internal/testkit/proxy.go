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

// Faults is a proxy before an S3 server, which misbehaves on request.
type Faults struct {
	Address string
	// Cuts is how many more downloads of checkpoints or of artifacts' files end early. Every other
	// one of them has a Content-Length that hides the cut.
	Cuts atomic.Int32
	// Full refuses every write, as a server with a full disk does.
	Full atomic.Bool
	// Refused counts the writes that Full has refused.
	Refused atomic.Int32
	// Errors is how many more requests get status 503.
	Errors atomic.Int32
	// Down answers every request with status 503.
	Down atomic.Bool
	// Forbidden answers every request with status 403.
	Forbidden atomic.Bool
}

// NewFaults starts the proxy.
func NewFaults(t testing.TB, server *Service) *Faults {
	f := &Faults{}
	silent := log.New(io.Discard, "", 0)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: server.Address})
	proxy.ErrorLog = silent
	proxy.ModifyResponse = f.cutShort

	handle := func(w http.ResponseWriter, r *http.Request) {
		if !f.refuse(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}
	front := httptest.NewUnstartedServer(http.HandlerFunc(handle))
	front.Config.ErrorLog = silent
	front.Start()
	t.Cleanup(front.Close)
	f.Address = front.Listener.Addr().String()
	return f
}

// cutShort drops the second half of a download, if a cut is due.
func (f *Faults) cutShort(response *http.Response) error {
	if !isDownloadOfData(response) || f.Cuts.Load() <= 0 {
		return nil
	}
	cutsLeft := f.Cuts.Add(-1)
	half := response.ContentLength / 2
	response.Body = readCloser{io.LimitReader(response.Body, half), response.Body}
	if cutsLeft%2 == 0 {
		response.Header.Set("Content-Length", strconv.FormatInt(half, 10))
	}
	return nil
}

type readCloser struct {
	io.Reader
	io.Closer
}

// isDownloadOfData reports whether a response carries a checkpoint or a file of an artifact.
func isDownloadOfData(response *http.Response) bool {
	if response.Request.Method != http.MethodGet || response.StatusCode != http.StatusOK {
		return false
	}
	path := response.Request.URL.Path
	if strings.HasSuffix(path, "/manifest.json") {
		return false
	}
	return strings.Contains(path, "/checkpoints/") || strings.Contains(path, "/artifacts/")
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

// S3Error answers a request as a failing S3 server does.
func S3Error(w http.ResponseWriter, status int, code string) {
	http.Error(w, "<Error><Code>"+code+"</Code></Error>", status)
}
