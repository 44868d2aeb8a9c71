// Package bucket is plain object storage: the interface, a folder that implements it, and the
// wrapper that repeats its calls through faults.
package bucket

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/ldfpg/ldfpg/step"
)

// Bucket is plain object storage. Keys are slash-separated paths.
//
// An object appears whole or not at all, and is durable once its write has returned. All methods
// are safe for concurrent use, also by several processes. A call that failed may be made again,
// and Retrying does that. The package buckettest checks an implementation against this contract.
type Bucket interface {
	// Put writes an object of the given size, replacing any that has the key. It reads the
	// content from its start.
	Put(ctx context.Context, key string, content io.ReadSeeker, size int64) error
	// Create writes a small object only if the key is free. Otherwise it returns fs.ErrExist.
	Create(ctx context.Context, key string, content []byte) error
	// Open returns fs.ErrNotExist for a missing object.
	Open(ctx context.Context, key string) (io.ReadCloser, error)
	// List returns every object under a folder, at any depth, in the order of their keys.
	List(ctx context.Context, folder string) ([]Object, error)
	// Delete succeeds for a missing object too.
	Delete(ctx context.Context, key string) error
}

// Object is an entry of a listing.
type Object struct {
	Key      string
	Size     int64
	Modified time.Time
}

// SortByKey puts a listing in the order that List promises.
func SortByKey(objects []Object) {
	slices.SortFunc(objects, func(a, b Object) int { return strings.Compare(a.Key, b.Key) })
}

// CheckKey refuses a key that is malformed, or would lead out of the bucket.
func CheckKey(key string) error {
	if !fs.ValidPath(key) {
		return step.Permanent(fmt.Errorf("%q is not a name within the store", key))
	}
	return nil
}

// Upload is an unfinished upload in parts. It takes space, though no listing of objects shows it.
// Its Size is that of its parts so far, and Modified is the time of the latest.
type Upload struct {
	Object
	ID string
}

// Uploads gives access to the unfinished uploads of a bucket that has such things.
type Uploads interface {
	// ListUploads returns them in the order of their keys. Those still under way are among them,
	// and only Modified tells them from the abandoned ones.
	ListUploads(ctx context.Context) ([]Upload, error)
	// AbortUpload frees an upload's parts. It succeeds for one that is gone too.
	AbortUpload(ctx context.Context, upload Upload) error
}
