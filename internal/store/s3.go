package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/ldfpg/ldfpg/step"
)

// remote is a Bucket in S3, through plain calls that any compatible server has.
type remote struct {
	client         *minio.Client
	bucket, prefix string
	cache          cache
}

func openS3(location string, o Options) (*Store, error) {
	u, err := url.Parse(location)
	if err != nil || u.Scheme != "s3" || u.Host == "" || u.User != nil || u.RawQuery != "" || checkKey(cmp.Or(strings.Trim(u.Path, "/"), ".")) != nil {
		// The location is not repeated, as it may hold a password.
		return nil, step.BadInput("the store must be a folder or s3://BUCKET/PREFIX; put the server in AWS_ENDPOINT_URL, and keys in the other AWS_* variables")
	}
	endpoint, err := url.Parse(cmp.Or(o.Endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com"))
	if err != nil || endpoint.Host == "" || endpoint.User != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, step.BadInput("AWS_ENDPOINT_URL must be like https://host:9000, with no keys in it")
	}
	providers := []credentials.Provider{&credentials.EnvAWS{}, &credentials.EnvMinio{}, &credentials.FileAWSCredentials{}}
	if o.InstanceRole {
		providers = append(providers, &credentials.IAM{})
	}
	keys := credentials.NewChainCredentials(providers)
	if found, err := keys.GetWithContext(nil); err != nil || found.AccessKeyID == "" {
		return nil, step.BadInput("there are no keys for %s; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or pass --instance-role", location)
	}
	r := &remote{bucket: u.Host, prefix: strings.Trim(u.Path, "/"), cache: cache{o.Cache, o.CacheBytes}}
	r.client, err = minio.New(endpoint.Host, &minio.Options{
		Creds: keys, Secure: endpoint.Scheme == "https", MaxRetries: 1,
		Region: cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
	})
	if err != nil {
		return nil, step.BadInput("AWS_ENDPOINT_URL: %w", err)
	}
	return &Store{Bucket: r, Location: "s3://" + path.Join(r.bucket, r.prefix), remote: r}, nil
}

// translate tells a server's verdicts from faults that may pass.
func translate(err error) error {
	response, ok := errors.AsType[minio.ErrorResponse](err)
	switch {
	case !ok || step.IsPermanent(err):
		return err
	case response.Code == minio.NoSuchKey:
		return fs.ErrNotExist
	case response.StatusCode == http.StatusPreconditionFailed:
		return fs.ErrExist
	case slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusNotImplemented}, response.StatusCode):
		return step.BadInput("the bucket refuses (%s: %w); check its name and the AWS_* variables", response.Code, err)
	}
	return err
}

func (r *remote) call(ctx context.Context, key string, call func(name string) error) error {
	if err := checkKey(key); err != nil {
		return err
	}
	return persist(ctx, func() error { return translate(call(path.Join(r.prefix, key))) })
}

// Put implements Bucket.
func (r *remote) Put(ctx context.Context, key string, content io.ReadSeeker, size int64) error {
	return r.call(ctx, key, func(name string) error {
		if length, err := content.Seek(0, io.SeekEnd); err != nil || length != size {
			return step.Permanent(errors.Join(fmt.Errorf("%s: got %d bytes of %d", key, length, size), err))
		}
		_, err := content.Seek(0, io.SeekStart)
		if err == nil {
			_, err = r.client.PutObject(ctx, r.bucket, name, content, size, minio.PutObjectOptions{})
		}
		return err
	})
}

// Create implements Bucket. A multipart upload would lose the condition.
func (r *remote) Create(ctx context.Context, key string, content []byte) error {
	options, tries := minio.PutObjectOptions{DisableMultipart: true}, 0
	options.SetMatchETagExcept("*")
	err := r.call(ctx, key, func(name string) error {
		tries++
		_, err := r.client.PutObject(ctx, r.bucket, name, bytes.NewReader(content), int64(len(content)), options)
		return err
	})
	if errors.Is(err, fs.ErrExist) && tries > 1 { // it may have met its own earlier try
		if stored, readErr := (&Store{Bucket: r, remote: r}).read(ctx, key); readErr == nil && bytes.Equal(stored, content) {
			return nil
		}
	}
	return err
}

// Open implements Bucket. The client's own GetObject is lazy, and would report a missing object only later.
func (r *remote) Open(ctx context.Context, key string) (object io.ReadCloser, err error) {
	return object, r.call(ctx, key, func(name string) (err error) {
		object, _, _, err = minio.Core{Client: r.client}.GetObject(ctx, r.bucket, name, minio.GetObjectOptions{})
		return err
	})
}

// List implements Bucket.
func (r *remote) List(ctx context.Context, folder string) (objects []Object, err error) {
	err = r.call(ctx, folder, func(name string) error {
		objects = nil
		for o := range r.client.ListObjectsIter(ctx, r.bucket, minio.ListObjectsOptions{Prefix: name + "/", Recursive: true}) {
			if o.Err != nil {
				return o.Err
			}
			if !strings.HasSuffix(o.Key, "/") { // some servers list folders
				objects = append(objects, Object{folder + o.Key[len(name):], o.Size, o.LastModified})
			}
		}
		return ctx.Err()
	})
	slices.SortFunc(objects, func(a, b Object) int { return strings.Compare(a.Key, b.Key) })
	return objects, err
}

// Delete implements Bucket.
func (r *remote) Delete(ctx context.Context, key string) error {
	return unlessMissing(r.call(ctx, key, func(name string) error {
		return r.client.RemoveObject(ctx, r.bucket, name, minio.RemoveObjectOptions{})
	}))
}
