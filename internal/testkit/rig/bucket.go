package rig

import (
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ldfpg/ldfpg/internal/store/bucket"
)

// Bucket is a folder whose objects have the time of the test's own clock, and whose calls a test can slow down.
type Bucket struct {
	bucket.Bucket
	// Before, if set, is called before each call.
	Before func()
	// Hangs makes a read that begins now wait until its caller gives up.
	Hangs atomic.Bool

	writtenAt sync.Map
}

// Stamp notes that an object was written now.
func (b *Bucket) Stamp(key string) { b.writtenAt.Store(key, time.Now()) }

func (b *Bucket) enter() {
	if b.Before != nil {
		b.Before()
	}
}

// Put implements bucket.Bucket.
func (b *Bucket) Put(ctx context.Context, key string, content io.ReadSeeker, size int64) error {
	b.enter()
	b.Stamp(key)
	return b.Bucket.Put(ctx, key, content, size)
}

// Create implements bucket.Bucket.
func (b *Bucket) Create(ctx context.Context, key string, content []byte) error {
	b.enter()
	err := b.Bucket.Create(ctx, key, content)
	if err == nil {
		b.Stamp(key)
	}
	return err
}

// Open implements bucket.Bucket.
func (b *Bucket) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	b.enter()
	if b.Hangs.Load() {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return b.Bucket.Open(ctx, key)
}

// Delete implements bucket.Bucket.
func (b *Bucket) Delete(ctx context.Context, key string) error {
	b.enter()
	return b.Bucket.Delete(ctx, key)
}

// List implements bucket.Bucket.
func (b *Bucket) List(ctx context.Context, folder string) ([]bucket.Object, error) {
	b.enter()
	objects, err := b.Bucket.List(ctx, folder)
	for i, object := range objects {
		objects[i].Modified = time.Now()
		if written, ok := b.writtenAt.Load(object.Key); ok {
			objects[i].Modified = written.(time.Time)
		}
	}
	return objects, err
}
