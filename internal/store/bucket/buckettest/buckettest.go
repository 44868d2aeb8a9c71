// Package buckettest has the conformance suite that every bucket runs, and what tests of a
// bucket's users share.
package buckettest

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ldfpg/ldfpg/internal/store/bucket"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// Run checks an empty bucket against the contract of bucket.Bucket.
func Run(t *testing.T, b bucket.Bucket) {
	checks := []struct {
		name  string
		check func(*testing.T, bucket.Bucket)
	}{
		{"a missing object", missingObject},
		{"a write replaces", writeReplaces},
		{"a write reads its content from the start", writeStartsOver},
		{"a short write changes nothing", shortWriteChangesNothing},
		{"a listing is deep and in order", listingIsDeepAndInOrder},
		{"a deleted object is gone", deletedObjectIsGone},
		{"a key cannot lead outside", keyCannotLeadOutside},
		{"one creator wins", oneCreatorWins},
		{"a large object", largeObject},
	}
	for _, c := range checks {
		t.Run(c.name, func(t *testing.T) { c.check(t, b) })
	}
}

func missingObject(t *testing.T, b bucket.Bucket) {
	_, err := b.Open(t.Context(), "missing/a")
	Equal(t, "it does not exist", errors.Is(err, fs.ErrNotExist), true)
	OK(t, b.Delete(t.Context(), "missing/a"))
	CheckKeys(t, b, "missing")
}

func writeReplaces(t *testing.T, b bucket.Bucket) {
	Put(t, b, "replaced", "old")
	Put(t, b, "replaced", "new")
	Equal(t, "the content", Get(t, b, "replaced"), "new")
}

// A write that is repeated gets the content as the failed one left it.
func writeStartsOver(t *testing.T, b bucket.Bucket) {
	content := strings.NewReader("whole")
	Must(content.Seek(2, io.SeekStart))(t)
	OK(t, b.Put(t.Context(), "repeated", content, content.Size()))
	Equal(t, "the content", Get(t, b, "repeated"), "whole")
}

func shortWriteChangesNothing(t *testing.T, b bucket.Bucket) {
	Put(t, b, "short", "old")
	Refused(t, b.Put(t.Context(), "short", strings.NewReader("cut"), 10), "3 bytes of 10")
	Equal(t, "the content", Get(t, b, "short"), "old")
}

func listingIsDeepAndInOrder(t *testing.T, b bucket.Bucket) {
	for _, key := range []string{"a/z", "a/b/c d+é", "a/b.x", "ab/c"} {
		Put(t, b, key, "123")
	}
	CheckKeys(t, b, "a", "a/b.x", "a/b/c d+é", "a/z")
	for _, object := range Must(b.List(t.Context(), "a"))(t) {
		Equal(t, "the size of "+object.Key, object.Size, 3)
	}
}

func deletedObjectIsGone(t *testing.T, b bucket.Bucket) {
	Put(t, b, "deleted/deep/a", "1")
	Put(t, b, "deleted/b", "1")
	OK(t, b.Delete(t.Context(), "deleted/deep/a"))
	CheckKeys(t, b, "deleted", "deleted/b")
	OK(t, b.Create(t.Context(), "deleted/deep/a", []byte("2")))
}

func keyCannotLeadOutside(t *testing.T, b bucket.Bucket) {
	Refused(t, b.Create(t.Context(), "../escape", nil), "not a name within the store")
}

func oneCreatorWins(t *testing.T, b bucket.Bucket) {
	var winners atomic.Int32
	var creators sync.WaitGroup
	for i := range 8 {
		creators.Go(func() {
			err := b.Create(t.Context(), "once", []byte{byte(i)})
			if err == nil {
				winners.Add(1)
			} else if !errors.Is(err, fs.ErrExist) {
				t.Error(err)
			}
		})
	}
	creators.Wait()
	Equal(t, "creators that won", winners.Load(), 1)
}

func largeObject(t *testing.T, b bucket.Bucket) {
	// This is past the size at which an upload to S3 goes in parts.
	large := bytes.Repeat([]byte("0123456789abcdef"), 1<<20+7)
	OK(t, bucket.Write(t.Context(), b, "large", large))
	stored := Must(bucket.Read(t.Context(), b, "large"))(t)
	Equal(t, "it is whole", bytes.Equal(stored, large), true)
}

// Put writes an object, or ends the test.
func Put(t *testing.T, b bucket.Bucket, key, content string) {
	t.Helper()
	OK(t, bucket.Write(t.Context(), b, key, []byte(content)))
}

// Get reads an object, or ends the test.
func Get(t *testing.T, b bucket.Bucket, key string) string {
	t.Helper()
	content := Must(bucket.Read(t.Context(), b, key))(t)
	return string(content)
}

// Keys returns the keys under a folder.
func Keys(t *testing.T, b bucket.Bucket, folder string) []string {
	t.Helper()
	var keys []string
	for _, object := range Must(b.List(t.Context(), folder))(t) {
		keys = append(keys, object.Key)
	}
	return keys
}

// CheckKeys fails unless a folder has just these keys.
func CheckKeys(t *testing.T, b bucket.Bucket, folder string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, Keys(t, b, folder)); diff != "" {
		t.Errorf("the keys under %s (-want +got):\n%s", folder, diff)
	}
}

// OnWaiting is a bucket.Watcher that calls a function with the cause of each wait.
type OnWaiting func(cause error)

// Waiting implements bucket.Watcher.
func (f OnWaiting) Waiting(cause error) { f(cause) }

// Ended implements bucket.Watcher.
func (OnWaiting) Ended(bool) {}
