package s3

import (
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/ldfpg/ldfpg/internal/store/internal/awstest"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// beginUpload starts an upload under a name in the bucket. It returns a function that sends it one
// more part.
func beginUpload(t *testing.T, b *Bucket, name string) (addPart func(content string)) {
	ctx := t.Context()
	client := b.client.Load()
	id := Must(client.NewMultipartUpload(ctx, BucketName, name, minio.PutObjectOptions{}))(t)
	parts := 0
	return func(content string) {
		parts++
		body := strings.NewReader(content)
		_, err := client.PutObjectPart(ctx, BucketName, name, id, parts, body, body.Size(),
			minio.PutObjectPartOptions{})
		OK(t, err)
	}
}

func countUploads(t *testing.T, b *Bucket) int {
	uploads := Must(b.ListUploads(t.Context()))(t)
	return len(uploads)
}

func TestInteropAbandonedUploadsAreFoundAndAborted(t *testing.T) {
	awstest.OnEachServer(t, func(t *testing.T, server *Service) {
		b := openAt(t, server.Address).inner
		Equal(t, "uploads at first", countUploads(t, b), 0)
		addToAnothers := beginUpload(t, b, "some/prefix-of-another/file")
		addToAnothers("theirs")
		beginUpload(t, b, "some/prefix/inputs/empty")
		addPart := beginUpload(t, b, "some/prefix/artifacts/a b é")
		addPart("123")
		time.Sleep(2100 * time.Millisecond) // Servers may count whole seconds.
		beforeLatest := time.Now().Add(-time.Second)
		addPart("4567")

		uploads := Must(b.ListUploads(t.Context()))(t)
		if len(uploads) != 2 {
			t.Fatalf("got %v, want the store's two uploads", uploads)
		}
		withParts := uploads[0]
		Equal(t, "the first key", withParts.Key, "artifacts/a b é")
		Equal(t, "its size", withParts.Size, 7)
		Equal(t, "its time is the latest part's", withParts.Modified.After(beforeLatest), true)
		empty := uploads[1]
		Equal(t, "the second key", empty.Key, "inputs/empty")
		Equal(t, "its size", empty.Size, 0)
		Equal(t, "its time is recent", time.Since(empty.Modified) < time.Hour, true)

		for _, upload := range uploads {
			OK(t, b.AbortUpload(t.Context(), upload))
			OK(t, b.AbortUpload(t.Context(), upload)) // This time it is gone already.
		}
		Equal(t, "uploads afterwards", countUploads(t, b), 0)
		whole := Must(Open("s3://"+BucketName, Options{}))(t)
		Equal(t, "uploads outside the store", countUploads(t, whole), 1)
	})
}
