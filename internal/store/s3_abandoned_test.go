package store

import (
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// beginUpload starts an upload under a name in the bucket, and returns a function that sends it one more part.
func beginUpload(t *testing.T, s *Store, name string) (addPart func(content string)) {
	client := s.remote.client.Load()
	id := Must(client.NewMultipartUpload(t.Context(), BucketName, name, minio.PutObjectOptions{}))(t)
	parts := 0
	return func(content string) {
		parts++
		Must(client.PutObjectPart(t.Context(), BucketName, name, id, parts, strings.NewReader(content),
			int64(len(content)), minio.PutObjectPartOptions{}))(t)
	}
}

func TestInteropAbandonedUploadsAreFoundAndAborted(t *testing.T) {
	onEachS3Server(t, func(t *testing.T, server *Service) {
		s, ctx := openBucket(t, server.Address, 0), t.Context()
		Equal(t, "uploads at first", Must(s.abandonedUploads(ctx))(t), nil)
		beginUpload(t, s, "some/prefix-of-another/file")("theirs")
		beginUpload(t, s, "some/prefix/inputs/empty")
		addPart := beginUpload(t, s, "some/prefix/artifacts/a b é")
		addPart("123")
		time.Sleep(2100 * time.Millisecond) // servers may count whole seconds
		beforeLatest := time.Now().Add(-time.Second)
		addPart("4567")

		uploads := Must(s.abandonedUploads(ctx))(t)
		if len(uploads) != 2 {
			t.Fatalf("got %v, want the store's two uploads", uploads)
		}
		Equal(t, "keys", []string{uploads[0].Key, uploads[1].Key}, []string{"artifacts/a b é", "inputs/empty"})
		Equal(t, "sizes", []int64{uploads[0].Size, uploads[1].Size}, []int64{7, 0})
		Equal(t, "the time is the latest part's", uploads[0].Modified.After(beforeLatest), true)
		Equal(t, "one without parts is recent", time.Since(uploads[1].Modified) < time.Hour, true)
		for _, u := range append(uploads, uploads...) { // the second time, each is gone
			OK(t, s.abortUpload(ctx, u))
		}
		Equal(t, "uploads afterwards", Must(s.abandonedUploads(ctx))(t), nil)

		whole := Must(Open("s3://"+BucketName, Options{}))(t)
		Equal(t, "uploads outside the store", len(Must(whole.abandonedUploads(ctx))(t)), 1)
	})
}

func TestAFolderHasNoAbandonedUploads(t *testing.T) {
	Equal(t, "uploads", Must(Must(Open(t.TempDir(), Options{}))(t).abandonedUploads(t.Context()))(t), nil)
}
