package s3

import (
	"context"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/bucket/buckettest"
	"github.com/ldfpg/ldfpg/internal/store/internal/awstest"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// retried is a Bucket as a store uses it: wrapped in retries.
type retried struct {
	bucket.Bucket
	inner *Bucket
}

func openRetried(t *testing.T, location string, options Options) retried {
	inner := Must(Open(location, options))(t)
	return retried{Bucket: bucket.Retrying(inner), inner: inner}
}

const someStore = "s3://" + BucketName + "/some/prefix"

// openAt opens a bucket on the server at an address.
func openAt(t *testing.T, address string) retried {
	awstest.Environment(t, S3Environment(address)...)
	return openRetried(t, someStore, Options{})
}

// openMock opens a bucket on a mock. It names a region, so that the mock is not asked for one.
func openMock(t *testing.T, handler http.HandlerFunc) retried {
	awstest.Environment(t, S3Environment(awstest.Serve(t, handler))...)
	t.Setenv("AWS_REGION", "us-east-1")
	return openRetried(t, someStore, Options{})
}

// setModified adds the header without which the client refuses a download.
func setModified(w http.ResponseWriter) {
	w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
}

func randomContent(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content) // It cannot fail.
	return content
}

// mendWhenReported returns a context whose calls wait for a fault to pass. When one is reported,
// it keeps the cause and calls mend.
func mendWhenReported(t *testing.T, mend func()) (ctx context.Context, reported *error) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	reported = new(error)
	watcher := buckettest.OnWaiting(func(cause error) {
		*reported = cause
		mend()
	})
	return bucket.Enduring(ctx, watcher), reported
}

func TestInteropS3Conforms(t *testing.T) {
	awstest.OnEachServer(t, func(t *testing.T, server *Service) {
		buckettest.Run(t, openAt(t, server.Address))
	})
}

func TestALocationHoldsNoSecretAndNeedsKeys(t *testing.T) {
	awstest.Environment(t)
	options := Options{Endpoint: awstest.Unasked(t, "the server")}
	for location, want := range map[string]string{
		"s3://me:hunter2@lab/x": "s3://BUCKET/PREFIX",
		"gs://lab":              "s3://BUCKET",
		"s3://lab/a/../..":      "s3://BUCKET",
		"s3://lab":              "no keys",
	} {
		_, err := Open(location, options)
		Refused(t, err, want)
		Equal(t, "the message has the password", strings.Contains(err.Error(), "hunter2"), false)
	}
}
