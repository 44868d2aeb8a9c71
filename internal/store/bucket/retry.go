package bucket

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
)

// Retrying returns a bucket that repeats each call to another, by the rules of Repeat.
func Retrying(inner Bucket) Bucket { return retrying{inner} }

type retrying struct{ inner Bucket }

func (r retrying) Put(ctx context.Context, key string, content io.ReadSeeker, size int64) error {
	return Repeat(ctx, func(ctx context.Context) error {
		return r.inner.Put(ctx, key, content, size)
	})
}

func (r retrying) Create(ctx context.Context, key string, content []byte) error {
	calls := 0
	err := Repeat(ctx, func(ctx context.Context) error {
		calls++
		return r.inner.Create(ctx, key, content)
	})
	if calls > 1 && errors.Is(err, fs.ErrExist) {
		// The object may come from an earlier call whose reply was lost.
		return r.checkOwn(ctx, key, content)
	}
	return err
}

// checkOwn returns fs.ErrExist unless an object has the content that the caller wrote.
func (r retrying) checkOwn(ctx context.Context, key string, content []byte) error {
	stored, err := Read(ctx, r.inner, key)
	if errors.Is(err, fs.ErrNotExist) {
		return fs.ErrExist // It was another writer's, who has deleted it since.
	}
	if err != nil {
		return err
	}
	if !bytes.Equal(stored, content) {
		return fs.ErrExist
	}
	return nil
}

func (r retrying) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	return RepeatForValue(ctx, func(ctx context.Context) (io.ReadCloser, error) {
		return r.inner.Open(ctx, key)
	})
}

func (r retrying) List(ctx context.Context, folder string) ([]Object, error) {
	return RepeatForValue(ctx, func(ctx context.Context) ([]Object, error) {
		return r.inner.List(ctx, folder)
	})
}

func (r retrying) Delete(ctx context.Context, key string) error {
	return Repeat(ctx, func(ctx context.Context) error {
		return r.inner.Delete(ctx, key)
	})
}
