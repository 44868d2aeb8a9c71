package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

// mockServer returns the address of a server on loopback.
func mockServer(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Start()
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// mockBucket opens a store on a mock. It names a region, so that the mock is not asked for one.
func mockBucket(t *testing.T, handler http.HandlerFunc) *Store {
	awsEnvironment(t, append(S3Environment(mockServer(t, handler)), "AWS_REGION=us-east-1")...)
	return Must(Open("s3://"+BucketName+"/some/prefix", Options{Cache: t.TempDir()}))(t)
}

func proxyTo(server *Service) http.Handler {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: server.Address})
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	return proxy
}

// onWaiting is a Watcher that calls a function with each cause.
type onWaiting func(cause error)

func (f onWaiting) Waiting(cause error) { f(cause) }
func (onWaiting) Ended(bool)            {}

func randomContent(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content) // it cannot fail
	return content
}

func onEachS3Server(t *testing.T, test func(t *testing.T, server *Service)) {
	t.Run("MinIO", func(t *testing.T) { test(t, MinIO(t)) })
	t.Run("SeaweedFS", func(t *testing.T) { test(t, SeaweedFS(t)) })
}

// uploadStep names a request of an upload in parts: "begin", "part 1", "complete" or "abort".
func uploadStep(r *http.Request) string {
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

// stepCounts counts the requests of uploads.
type stepCounts struct {
	mutex  sync.Mutex
	counts map[string]int
}

func (c *stepCounts) add(name string, n int) int {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.counts == nil {
		c.counts = map[string]int{}
	}
	c.counts[name] += n
	return c.counts[name]
}

func (c *stepCounts) of(name string) int { return c.add(name, 0) }

func TestInteropAnUploadOutlastsAFaultInAnyOfItsRequests(t *testing.T) {
	content := randomContent(2*partSize + 1000)
	onEachS3Server(t, func(t *testing.T, server *Service) {
		proxy := proxyTo(server)
		direct := openBucket(t, server.Address, 0)
		forget := func(w http.ResponseWriter, r *http.Request) {
			_ = direct.abortUpload(r.Context(), upload{Object{Key: "large"}, r.URL.Query().Get("uploadId")})
			proxy.ServeHTTP(w, r)
		}
		for _, c := range []struct {
			name, at string
			fault    http.HandlerFunc
			want     map[string]int
		}{
			{"a late 503", "part 2", func(w http.ResponseWriter, _ *http.Request) {
				time.Sleep(usualPatience + 200*time.Millisecond)
				S3Error(w, http.StatusServiceUnavailable, "SlowDown")
			}, map[string]int{"begin": 1, "part 1": 1, "part 2": 2, "part 3": 1}},
			{"forgotten at a part", "part 2", forget, map[string]int{"begin": 2}},
			{"forgotten at the end", "complete", forget, map[string]int{"begin": 2}},
			{"a lost last reply", "complete", func(_ http.ResponseWriter, r *http.Request) {
				proxy.ServeHTTP(httptest.NewRecorder(), r)
				panic(http.ErrAbortHandler)
			}, map[string]int{"begin": 1, "part 1": 1, "complete": 2}},
		} {
			t.Run(c.name, func(t *testing.T) {
				var seen stepCounts
				s := mockBucket(t, func(w http.ResponseWriter, r *http.Request) {
					if seen.add(uploadStep(r), 1) == 1 && uploadStep(r) == c.at {
						c.fault(w, r)
						return
					}
					proxy.ServeHTTP(w, r)
				})
				// An older object of the same size must not pass for this upload's.
				OK(t, direct.write(t.Context(), "large", make([]byte, len(content))))
				OK(t, s.write(t.Context(), "large", content))
				Equal(t, "the object is whole", bytes.Equal(Must(direct.read(t.Context(), "large"))(t), content), true)
				for request, want := range c.want {
					Equal(t, "requests of "+request, seen.of(request), want)
				}
			})
		}
	})
}

// brokenAfter is content whose reads fail from an offset on.
type brokenAfter struct {
	*bytes.Reader
	offset int64
}

func (b brokenAfter) Read(buffer []byte) (int, error) {
	if b.Size()-int64(b.Len()) >= b.offset {
		return 0, errors.New("a bad sector")
	}
	return b.Reader.Read(buffer)
}

func TestInteropAnUploadThatFailsLeavesNoParts(t *testing.T) {
	proxy := proxyTo(MinIO(t))
	var refusing atomic.Bool
	s := mockBucket(t, func(w http.ResponseWriter, r *http.Request) {
		if refusing.Load() && uploadStep(r) == "part 2" {
			S3Error(w, http.StatusServiceUnavailable, "SlowDown")
			return
		}
		proxy.ServeHTTP(w, r)
	})
	enduring := Enduring(t.Context(), onWaiting(func(cause error) { t.Error("the store was blamed:", cause) }))
	enduring, cancel := context.WithTimeout(enduring, time.Minute)
	defer cancel()
	for _, size := range []int64{1 << 20, 2 * partSize} {
		content := brokenAfter{bytes.NewReader(make([]byte, size)), size * 3 / 4}
		err := s.Put(enduring, "file", struct{ io.ReadSeeker }{content}, size)
		Refused(t, err, "cannot read the content for file", "a bad sector")
		Equal(t, "it counts as an outage", errors.Is(err, ErrUnavailable), false)
	}
	refusing.Store(true)
	err := s.write(t.Context(), "file", make([]byte, 2*partSize))
	Equal(t, "a part that keeps failing is an outage", errors.Is(err, ErrUnavailable), true)
	Equal(t, "uploads left", Must(s.abandonedUploads(t.Context()))(t), nil)
}

func TestNothingThatAServerSaysIsFinal(t *testing.T) {
	var all sync.WaitGroup // each case waits some seconds, and t.Parallel does not go with t.Setenv
	defer all.Wait()
	for _, c := range []struct {
		status       int
		code, remedy string
		refusal      bool
	}{
		{403, "QuotaExceeded", "larger quota", false},
		{507, "XMinioStorageFull", "free some space", false},
		{403, "RequestTimeTooSkewed", "clock", false},
		{400, "ExpiredToken", "log in again", true},
		{403, "InvalidAccessKeyId", "check the keys", true},
		{401, "Unauthorized", "check the keys", true},
		{403, "AccessDenied", "s3:GetObject", true},
		{404, "NoSuchBucket", "make the bucket", true},
		{404, "", "AWS_ENDPOINT_URL", true}, // a proxy with no server behind it
		{501, "NotImplemented", "newer S3 server", true},
		{503, "SlowDown", "whoever runs the server", false},
	} {
		var mended atomic.Bool
		s := mockBucket(t, func(w http.ResponseWriter, _ *http.Request) {
			switch {
			case mended.Load():
				w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
			case c.code == "":
				http.Error(w, "<html>\nnothing here\n</html>", c.status)
			default:
				S3Error(w, c.status, c.code)
			}
		})
		all.Go(func() {
			var reported error
			ctx := Enduring(context.Background(), onWaiting(func(cause error) {
				reported = cause
				mended.Store(true)
			}))
			object, err := s.Open(ctx, "a")
			if err != nil {
				t.Errorf("%d %s ended the call: %v", c.status, c.code, err)
				return
			}
			defer object.Close()
			Mentions(t, fmt.Sprint(reported), "127.0.0.1", c.code, c.remedy)
			Equal(t, c.code+" is a refusal", IsRefusal(reported), c.refusal)
			Equal(t, c.code+" is permanent", step.IsPermanent(reported), false)
			Equal(t, c.code+" takes several lines", strings.Contains(fmt.Sprint(reported), "\n"), false)
		})
	}
}

func TestACreateWhoseReplyIsLostKnowsItsOwnObject(t *testing.T) {
	for stored, want := range map[string]bool{"mine": true, "another's": false} {
		var puts atomic.Int32
		s := mockBucket(t, func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.Method == http.MethodGet:
				w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
				fmt.Fprint(w, stored)
			case puts.Add(1) == 1:
				panic(http.ErrAbortHandler)
			default:
				S3Error(w, http.StatusPreconditionFailed, "PreconditionFailed")
			}
		})
		Equal(t, "it succeeds on "+stored, s.Create(t.Context(), "a", []byte("mine")) == nil, want)
	}
}

const testStallLimit = 500 * time.Millisecond

func TestAConnectionThatHangsIsEndedAndTriedAgain(t *testing.T) {
	content := randomContent(partSize)
	download := func(ctx context.Context, s *Store) error {
		_, err := s.read(ctx, "a")
		return err
	}
	send := func(ctx context.Context, s *Store) error { return s.write(ctx, "a", content) }
	for name, c := range map[string]struct {
		call       func(context.Context, *Store) error
		beforeHang http.HandlerFunc
	}{
		"no reply": {download, func(http.ResponseWriter, *http.Request) {}},
		"half a download": {download, func(w http.ResponseWriter, _ *http.Request) {
			_, _ = w.Write(content[:1<<20])
		}},
		"half an upload": {send, func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.CopyN(io.Discard, r.Body, 1<<20)
		}},
		"no reply to an upload": {send, func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int32
			s := mockBucket(t, func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
				if requests.Add(1) == 1 {
					c.beforeHang(w, r)
					<-t.Context().Done()
				}
				_, _ = io.Copy(io.Discard, r.Body)
			})
			s.remote.transport.limit = testStallLimit
			ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
			defer cancel()
			OK(t, c.call(ctx, s))
			Equal(t, "it was tried again", requests.Load() > 1, true)
		})
	}
}

func TestAHangThatLastsIsReported(t *testing.T) {
	s := mockBucket(t, func(http.ResponseWriter, *http.Request) { <-t.Context().Done() })
	s.remote.transport.limit = testStallLimit
	Refused(t, s.Delete(t.Context(), "a"), "cannot be used", "127.0.0.1", "stalled", "check the network")
}

func TestASlowTransferIsNeverCut(t *testing.T) {
	const piece = 128 << 10
	content := randomContent(partSize)
	var requests atomic.Int32
	s := mockBucket(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
		for offset := 0; offset < len(content); offset += piece {
			time.Sleep(testStallLimit / 8)
			if r.Method == http.MethodGet {
				_, _ = w.Write(content[offset : offset+piece])
			}
			_, _ = io.CopyN(io.Discard, r.Body, piece)
		}
		_, _ = io.Copy(io.Discard, r.Body)
	})
	s.remote.transport.limit = 2 * testStallLimit
	OK(t, s.write(t.Context(), "a", content))

	object := Must(s.Open(t.Context(), "a"))(t)
	defer object.Close()
	time.Sleep(3 * testStallLimit) // nor is a slow reader a stall
	Equal(t, "the download is whole", bytes.Equal(Must(io.ReadAll(object))(t), content), true)
	Equal(t, "requests", requests.Load(), 2)
}

func TestInteropEachFaultOfTheProxyPasses(t *testing.T) {
	server := MinIO(t)
	faults := NewFaults(t, server)
	s := openBucket(t, faults.Address, 0)
	faults.Errors.Store(3)
	put(t, s, "a", "1")
	Equal(t, "errors left", faults.Errors.Load(), 0)

	lasting := map[string]*atomic.Bool{"ServiceUnavailable": &faults.Down, "AccessDenied": &faults.Forbidden}
	for code, fault := range lasting {
		fault.Store(true)
		var reported error
		ctx := Enduring(t.Context(), onWaiting(func(cause error) {
			reported = cause
			fault.Store(false)
		}))
		OK(t, s.write(ctx, "a", []byte(code)))
		Refused(t, reported, code)
	}

	var pause sync.WaitGroup
	start := time.Now()
	pause.Go(func() { server.Pause(2 * time.Second) })
	time.Sleep(time.Second)
	put(t, s, "a", "2")
	Equal(t, "the write waited for the pause", time.Since(start) >= 2*time.Second, true)
	pause.Wait()
}
