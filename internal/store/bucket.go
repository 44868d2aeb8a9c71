package store

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/ldfpg/ldfpg/step"
)

// Bucket is plain object storage. Keys are slash-separated paths.
//
// An object appears whole or not at all, and is durable once its write has returned. All methods are
// safe for concurrent use, also by several processes.
type Bucket interface {
	// Put writes an object of the given size, replacing any that has the key.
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

func checkKey(key string) error {
	if !fs.ValidPath(key) {
		return step.Permanent(fmt.Errorf("%q is not a name within the store", key))
	}
	return nil
}

// Object is an entry of a listing.
type Object struct {
	Key      string
	Size     int64
	Modified time.Time
}
