package s3

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"strings"

	"github.com/minio/minio-go/v7"

	"github.com/ldfpg/ldfpg/internal/store/bucket"
)

// Create implements bucket.Bucket. It is one request, since an upload in parts would lose the
// condition.
func (b *Bucket) Create(ctx context.Context, key string, content []byte) error {
	name, err := b.objectName(key)
	if err != nil {
		return err
	}
	ifAbsent := minio.PutObjectOptions{DisableMultipart: true}
	ifAbsent.SetMatchETagExcept("*")
	client := b.client.Load().Client
	_, err = client.PutObject(ctx, b.name, name, bytes.NewReader(content), int64(len(content)), ifAbsent)
	if hasStatus(err, http.StatusPreconditionFailed) {
		return fs.ErrExist
	}
	if err != nil {
		return b.failed(ctx, writing, err)
	}
	return nil
}

// Open implements bucket.Bucket.
func (b *Bucket) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	name, err := b.objectName(key)
	if err != nil {
		return nil, err
	}
	body, _, _, err := b.client.Load().GetObject(ctx, b.name, name, minio.GetObjectOptions{})
	if noSuchKey(err) {
		return nil, fs.ErrNotExist
	}
	if err != nil {
		return nil, b.failed(ctx, reading, err)
	}
	return explainedBody{ReadCloser: body, from: b}, nil
}

// explainedBody names the server when a download breaks off.
type explainedBody struct {
	io.ReadCloser
	from *Bucket
}

func (b explainedBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		return n, b.from.explain(reading, err)
	}
	return n, err
}

// List implements bucket.Bucket.
func (b *Bucket) List(ctx context.Context, folder string) ([]bucket.Object, error) {
	name, err := b.objectName(folder)
	if err != nil {
		return nil, err
	}
	var objects []bucket.Object
	options := minio.ListObjectsOptions{Prefix: name + "/", Recursive: true}
	for entry := range b.client.Load().ListObjectsIter(ctx, b.name, options) {
		if entry.Err != nil {
			return nil, b.failed(ctx, listing, entry.Err)
		}
		if strings.HasSuffix(entry.Key, "/") {
			continue // Some servers list folders too.
		}
		key := folder + strings.TrimPrefix(entry.Key, name)
		objects = append(objects, bucket.Object{Key: key, Size: entry.Size, Modified: entry.LastModified})
	}
	// The client cuts a listing short without an error when the context ends.
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	bucket.SortByKey(objects)
	return objects, nil
}

// Delete implements bucket.Bucket.
func (b *Bucket) Delete(ctx context.Context, key string) error {
	name, err := b.objectName(key)
	if err != nil {
		return err
	}
	err = b.client.Load().RemoveObject(ctx, b.name, name, minio.RemoveObjectOptions{})
	if err != nil && !noSuchKey(err) {
		return b.failed(ctx, deleting, err)
	}
	return nil
}
