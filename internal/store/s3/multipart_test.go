package s3

import (
	"bytes"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/internal/awstest"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func proxyTo(server *Service) http.Handler {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: server.Address})
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	return proxy
}

// requestName names a request of an upload in parts: "begin", "part 1", "complete" or "abort".
func requestName(r *http.Request) string {
	query := r.URL.Query()
	switch {
	case r.Method == http.MethodPost && query.Has("uploads"):
		return "begin"
	case query.Has("partNumber"):
		return "part " + query.Get("partNumber")
	case r.Method == http.MethodPost:
		return "complete"
	case r.Method == http.MethodDelete && query.Has("uploadId"):
		return "abort"
	}
	return ""
}

// requestCounts counts requests by their name.
type requestCounts struct {
	mutex  sync.Mutex
	counts map[string]int
}

// add counts one more request, and returns how many of that name there have been.
func (c *requestCounts) add(name string) int {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.counts[name]++
	return c.counts[name]
}

func (c *requestCounts) of(name string) int {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.counts[name]
}

// uploadFault is a fault in the first request of some name, and the requests that must follow.
type uploadFault struct {
	name         string
	at           string
	handler      http.HandlerFunc
	wantRequests map[string]int
}

// uploadFaults returns faults for an upload to the key "large", on the server behind a proxy.
func uploadFaults(proxy http.Handler, direct *Bucket) []uploadFault {
	slowDownLate := func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(bucket.Patience + 200*time.Millisecond)
		S3Error(w, http.StatusServiceUnavailable, "SlowDown")
	}
	forget := func(w http.ResponseWriter, r *http.Request) {
		upload := bucket.Upload{Object: bucket.Object{Key: "large"}, ID: r.URL.Query().Get("uploadId")}
		_ = direct.AbortUpload(r.Context(), upload) // If this fails, the counts are wrong.
		proxy.ServeHTTP(w, r)
	}
	loseReply := func(_ http.ResponseWriter, r *http.Request) {
		proxy.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	}
	return []uploadFault{
		{
			name: "a late 503", at: "part 2", handler: slowDownLate,
			wantRequests: map[string]int{"begin": 1, "part 1": 1, "part 2": 2, "part 3": 1},
		},
		{
			name: "forgotten at a part", at: "part 2", handler: forget,
			wantRequests: map[string]int{"begin": 2},
		},
		{
			name: "forgotten at the end", at: "complete", handler: forget,
			wantRequests: map[string]int{"begin": 2},
		},
		{
			name: "a lost last reply", at: "complete", handler: loseReply,
			wantRequests: map[string]int{"begin": 1, "part 1": 1, "complete": 2},
		},
	}
}

func (f uploadFault) checkUpload(t *testing.T, proxy http.Handler, direct bucket.Bucket) {
	seen := requestCounts{counts: map[string]int{}}
	b := openMock(t, func(w http.ResponseWriter, r *http.Request) {
		name := requestName(r)
		isFirst := seen.add(name) == 1
		if isFirst && name == f.at {
			f.handler(w, r)
			return
		}
		proxy.ServeHTTP(w, r)
	})
	content := randomContent(2*partSize + 1000)
	// An older object of the same size must not pass for this upload's.
	OK(t, bucket.Write(t.Context(), direct, "large", make([]byte, len(content))))

	OK(t, bucket.Write(t.Context(), b, "large", content))
	stored := Must(bucket.Read(t.Context(), direct, "large"))(t)
	Equal(t, "the object is whole", bytes.Equal(stored, content), true)
	for name, want := range f.wantRequests {
		Equal(t, "requests of "+name, seen.of(name), want)
	}
}

func TestInteropAnUploadOutlastsAFaultInAnyOfItsRequests(t *testing.T) {
	awstest.OnEachServer(t, func(t *testing.T, server *Service) {
		proxy := proxyTo(server)
		direct := openAt(t, server.Address)
		for _, fault := range uploadFaults(proxy, direct.inner) {
			t.Run(fault.name, func(t *testing.T) { fault.checkUpload(t, proxy, direct) })
		}
	})
}

// brokenAfter is content whose reads fail from an offset on.
type brokenAfter struct {
	content *bytes.Reader
	offset  int64
}

func (b brokenAfter) Seek(offset int64, whence int) (int64, error) {
	return b.content.Seek(offset, whence)
}

func (b brokenAfter) Read(buffer []byte) (int, error) {
	position := b.content.Size() - int64(b.content.Len())
	if position >= b.offset {
		return 0, errors.New("a bad sector")
	}
	return b.content.Read(buffer)
}

func TestInteropAnUploadThatFailsLeavesNoParts(t *testing.T) {
	proxy := proxyTo(MinIO(t))
	var refusing atomic.Bool
	b := openMock(t, func(w http.ResponseWriter, r *http.Request) {
		if refusing.Load() && requestName(r) == "part 2" {
			S3Error(w, http.StatusServiceUnavailable, "SlowDown")
			return
		}
		proxy.ServeHTTP(w, r)
	})
	enduring, reported := mendWhenReported(t, func() {})
	for _, size := range []int64{1 << 20, 2 * partSize} {
		content := brokenAfter{content: bytes.NewReader(make([]byte, size)), offset: size * 3 / 4}
		err := b.Put(enduring, "file", content, size)
		Refused(t, err, "cannot read the content for file", "a bad sector")
		Equal(t, "it counts as an outage", errors.Is(err, bucket.ErrUnavailable), false)
		Equal(t, "what the store was blamed for", *reported, nil)
	}

	refusing.Store(true)
	err := bucket.Write(t.Context(), b, "file", make([]byte, 2*partSize))
	Equal(t, "a part that keeps failing is an outage", errors.Is(err, bucket.ErrUnavailable), true)
	Equal(t, "uploads left", countUploads(t, b.inner), 0)
}
