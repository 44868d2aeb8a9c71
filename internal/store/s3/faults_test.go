package s3

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/bucket/buckettest"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

// serverFault is a reply of a server, and what the user is to be told of it.
type serverFault struct {
	status    int
	code      string
	remedy    string
	isRefusal bool
}

var serverFaults = []serverFault{
	{status: 403, code: "QuotaExceeded", remedy: "larger quota"},
	{status: 507, code: "XMinioStorageFull", remedy: "free some space"},
	{status: 403, code: "RequestTimeTooSkewed", remedy: "clock"},
	{status: 503, code: "SlowDown", remedy: "whoever runs the server"},
	{status: 400, code: "ExpiredToken", remedy: "log in again", isRefusal: true},
	{status: 403, code: "InvalidAccessKeyId", remedy: "check the keys", isRefusal: true},
	{status: 401, code: "Unauthorized", remedy: "check the keys", isRefusal: true},
	{status: 403, code: "AccessDenied", remedy: "s3:GetObject", isRefusal: true},
	{status: 404, code: "NoSuchBucket", remedy: "make the bucket", isRefusal: true},
	{status: 501, code: "NotImplemented", remedy: "newer S3 server", isRefusal: true},
	// This is the page of a proxy with no server behind it.
	{status: 404, code: "", remedy: "AWS_ENDPOINT_URL", isRefusal: true},
}

// until returns a server that has the fault until it is mended.
func (f serverFault) until(mended *atomic.Bool) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		switch {
		case mended.Load():
			setModified(w)
		case f.code == "":
			http.Error(w, "<html>\nnothing here\n</html>", f.status)
		default:
			S3Error(w, f.status, f.code)
		}
	}
}

func (f serverFault) checkReport(t *testing.T, reported error) {
	message := fmt.Sprint(reported)
	Mentions(t, message, "127.0.0.1", f.code, f.remedy)
	Equal(t, f.code+" is a refusal", bucket.IsRefusal(reported), f.isRefusal)
	Equal(t, f.code+" is permanent", step.IsPermanent(reported), false)
	Equal(t, f.code+" takes several lines", strings.Contains(message, "\n"), false)
}

func TestNothingThatAServerSaysIsFinal(t *testing.T) {
	// Each case waits some seconds, and t.Parallel does not go with t.Setenv.
	var cases sync.WaitGroup
	defer cases.Wait()
	for _, fault := range serverFaults {
		var mended atomic.Bool
		b := openMock(t, fault.until(&mended))
		ctx, reported := mendWhenReported(t, func() { mended.Store(true) })
		cases.Go(func() {
			object, err := b.Open(ctx, "a")
			if err != nil {
				t.Errorf("%d %s ended the call: %v", fault.status, fault.code, err)
				return
			}
			defer object.Close()
			fault.checkReport(t, *reported)
		})
	}
}

func TestACreateWhoseReplyIsLostKnowsItsOwnObject(t *testing.T) {
	for stored, want := range map[string]error{"mine": nil, "another's": fs.ErrExist} {
		var writes atomic.Int32
		b := openMock(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				setModified(w)
				fmt.Fprint(w, stored)
				return
			}
			if writes.Add(1) == 1 {
				panic(http.ErrAbortHandler)
			}
			S3Error(w, http.StatusPreconditionFailed, "PreconditionFailed")
		})
		if err := b.Create(t.Context(), "a", []byte("mine")); !errors.Is(err, want) {
			t.Errorf("with %s stored: got %v, want %v", stored, err, want)
		}
	}
}

func TestInteropEachFaultOfTheProxyPasses(t *testing.T) {
	server := MinIO(t)
	faults := NewFaults(t, server)
	b := openAt(t, faults.Address)
	faults.Errors.Store(3)
	buckettest.Put(t, b, "a", "1")
	Equal(t, "errors left", faults.Errors.Load(), 0)

	lasting := map[string]*atomic.Bool{"ServiceUnavailable": &faults.Down, "AccessDenied": &faults.Forbidden}
	for code, fault := range lasting {
		fault.Store(true)
		ctx, reported := mendWhenReported(t, func() { fault.Store(false) })
		OK(t, bucket.Write(ctx, b, "a", []byte(code)))
		Refused(t, *reported, code)
	}

	const pause = 2 * time.Second
	var pausing sync.WaitGroup
	defer pausing.Wait()
	start := time.Now()
	pausing.Go(func() { server.Pause(pause) })
	time.Sleep(pause / 2)
	buckettest.Put(t, b, "a", "2")
	Equal(t, "the write waited for the pause", time.Since(start) >= pause, true)
}
