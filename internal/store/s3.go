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
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/ldfpg/ldfpg/step"
)

// remote is a Bucket in S3, through plain calls that any compatible server has.
type remote struct {
	bucket, prefix string
	cache          cache
	endpoint       *url.URL
	keys           *keyring
	transport      *stallGuard
	client         atomic.Pointer[minio.Core] // replaced if the server names another region
}

func openS3(location string, o Options) (*Store, error) {
	bucket, prefix, err := parseLocation(location)
	if err != nil {
		return nil, err
	}
	settings, err := loadS3Settings(o)
	if err != nil {
		return nil, step.BadInput("the store %s: %v", location, err)
	}
	transport, err := newStallGuard(settings)
	if err != nil {
		return nil, err
	}
	r := &remote{
		bucket: bucket, prefix: prefix, cache: cache{o.Cache, o.CacheBytes},
		endpoint: settings.endpoint, keys: &keyring{options: o, source: settings.keys}, transport: transport,
	}
	if err := r.useRegion(settings.region); err != nil {
		return nil, step.BadInput("the S3 server %s: %w; check AWS_ENDPOINT_URL", r.endpoint.Host, err)
	}
	return &Store{Bucket: r, Location: "s3://" + path.Join(bucket, prefix), remote: r}, nil
}

func parseLocation(location string) (bucket, prefix string, err error) {
	// The location is not repeated, as it may hold a password.
	malformed := step.BadInput("the store must be a folder or s3://BUCKET/PREFIX; " +
		"put the server in AWS_ENDPOINT_URL, and keys in the other AWS_* variables")
	u, err := url.Parse(location)
	if err != nil || u.Scheme != "s3" || u.User != nil || u.RawQuery != "" {
		return "", "", malformed
	}
	prefix = strings.Trim(u.Path, "/")
	if s3utils.CheckValidBucketName(u.Host) != nil || checkKey(cmp.Or(prefix, ".")) != nil {
		return "", "", malformed
	}
	return u.Host, prefix, nil
}

// useRegion makes the client that signs for a region. With none, the client asks the server for it.
func (r *remote) useRegion(region string) error {
	client, err := minio.NewCore(r.endpoint.Host, &minio.Options{
		Creds: credentials.New(r.keys), Secure: r.endpoint.Scheme == "https", Region: region,
		Transport: r.transport, MaxRetries: 1,
	})
	if err != nil {
		return err
	}
	r.client.Store(client)
	return nil
}

// request is one try of a call to the server.
type request func(ctx context.Context, client *minio.Core) error

// call repeats a request through faults that may pass, and explains its error.
func (r *remote) call(ctx context.Context, doing action, try request) error {
	stalls := 0
	return persist(ctx, func() error {
		err := try(afterStalls(ctx, stalls), r.client.Load())
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if errors.Is(err, errStalled) {
			stalls++
		}
		explained := r.explain(doing, err)
		return cmp.Or(r.adapt(err), explained)
	})
}

// adapt prepares the next try for what the server found wrong with this one.
func (r *remote) adapt(err error) error {
	reply, _ := errors.AsType[minio.ErrorResponse](err)
	switch {
	case wrongRegion(reply) && reply.Region != "":
		return r.useRegion(reply.Region)
	case keysRejected(reply) || accessDenied(reply): // some servers deny access to keys that have expired
		r.keys.renew()
	}
	return nil
}

// objectName returns a key's name in the bucket.
func (r *remote) objectName(key string) (string, error) {
	if err := checkKey(key); err != nil {
		return "", err
	}
	name := path.Join(r.prefix, key)
	if err := s3utils.CheckValidObjectName(name); err != nil {
		return "", step.Permanent(fmt.Errorf("%q cannot be stored in a bucket: %w", key, err))
	}
	return name, nil
}

// Create implements Bucket. It is one request, since an upload in parts would lose the condition.
func (r *remote) Create(ctx context.Context, key string, content []byte) error {
	name, err := r.objectName(key)
	if err != nil {
		return err
	}
	options := minio.PutObjectOptions{DisableMultipart: true}
	options.SetMatchETagExcept("*")
	tries := 0
	err = r.call(ctx, writing, func(ctx context.Context, client *minio.Core) error {
		tries++
		_, err := client.Client.PutObject(ctx, r.bucket, name, bytes.NewReader(content), int64(len(content)), options)
		if minio.ToErrorResponse(err).StatusCode == http.StatusPreconditionFailed {
			return fs.ErrExist
		}
		return err
	})
	if !errors.Is(err, fs.ErrExist) || tries == 1 {
		return err
	}
	// The object may come from an earlier try whose reply was lost.
	return r.call(ctx, reading, func(ctx context.Context, client *minio.Core) error {
		object, _, _, err := client.GetObject(ctx, r.bucket, name, minio.GetObjectOptions{})
		if noSuchKey(err) {
			return fs.ErrExist // it was another's, who has deleted it since
		}
		if err != nil {
			return err
		}
		defer object.Close()
		stored, err := io.ReadAll(object)
		if err == nil && !bytes.Equal(stored, content) {
			return fs.ErrExist
		}
		return err
	})
}

// Open implements Bucket.
func (r *remote) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	name, err := r.objectName(key)
	if err != nil {
		return nil, err
	}
	var object io.ReadCloser
	err = r.call(ctx, reading, func(ctx context.Context, client *minio.Core) (err error) {
		object, _, _, err = client.GetObject(ctx, r.bucket, name, minio.GetObjectOptions{})
		if noSuchKey(err) {
			return fs.ErrNotExist
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return explainedBody{object, r}, nil
}

// explainedBody names the server when a download breaks off.
type explainedBody struct {
	io.ReadCloser
	from *remote
}

func (b explainedBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.from.explain(reading, err)
	}
	return n, err
}

// List implements Bucket.
func (r *remote) List(ctx context.Context, folder string) ([]Object, error) {
	name, err := r.objectName(folder)
	if err != nil {
		return nil, err
	}
	var objects []Object
	err = r.call(ctx, listing, func(ctx context.Context, client *minio.Core) error {
		objects = nil
		options := minio.ListObjectsOptions{Prefix: name + "/", Recursive: true}
		for o := range client.ListObjectsIter(ctx, r.bucket, options) {
			if o.Err != nil {
				return o.Err
			}
			if !strings.HasSuffix(o.Key, "/") { // some servers list folders
				key := folder + o.Key[len(name):]
				objects = append(objects, Object{Key: key, Size: o.Size, Modified: o.LastModified})
			}
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(objects, func(a, b Object) int { return strings.Compare(a.Key, b.Key) })
	return objects, nil
}

// Delete implements Bucket.
func (r *remote) Delete(ctx context.Context, key string) error {
	name, err := r.objectName(key)
	if err != nil {
		return err
	}
	return r.call(ctx, deleting, func(ctx context.Context, client *minio.Core) error {
		err := client.RemoveObject(ctx, r.bucket, name, minio.RemoveObjectOptions{})
		if noSuchKey(err) {
			return nil
		}
		return err
	})
}
