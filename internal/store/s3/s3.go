// Package s3 is a bucket in S3, through plain calls that any compatible server has.
// docs/buckets.md describes its settings and the permissions that it needs.
package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"
	"sync/atomic"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/step"
)

// Options are what the flags say of a bucket. All else comes from the AWS variables and profile.
type Options struct {
	// Endpoint overrides the AWS_ENDPOINT_URL variables.
	Endpoint string
	// InstanceRole allows asking the cloud's metadata service for credentials.
	InstanceRole bool
}

// Bucket is a prefix in an S3 bucket. It implements bucket.Bucket and bucket.Uploads.
//
// Wrap it in bucket.Retrying. By itself it repeats only the requests that belong to uploads in
// parts, where a fault must not cost all the parts before.
type Bucket struct {
	name      string
	prefix    string
	endpoint  *url.URL
	keys      *keyring
	transport *stallGuard
	// client is replaced if the server names another region.
	client atomic.Pointer[minio.Core]
}

// Open returns the bucket at s3://BUCKET/PREFIX. It reads the settings, and asks no server.
func Open(location string, options Options) (*Bucket, error) {
	name, prefix, err := parseLocation(location)
	if err != nil {
		return nil, err
	}
	found, err := loadSettings(options)
	if err != nil {
		return nil, step.BadInput("the store %s: %v", location, err)
	}
	transport, err := newStallGuard(found.authorities)
	if err != nil {
		return nil, err
	}
	b := &Bucket{
		name:      name,
		prefix:    prefix,
		endpoint:  found.endpoint,
		keys:      &keyring{options: options, source: found.keys},
		transport: transport,
	}
	if err := b.useRegion(found.region); err != nil {
		return nil, step.BadInput("the S3 server %s: %w; check AWS_ENDPOINT_URL", b.endpoint.Host, err)
	}
	return b, nil
}

// Location names the bucket and its prefix for people.
func (b *Bucket) Location() string { return "s3://" + path.Join(b.name, b.prefix) }

// parseLocation does not repeat a wrong location in its error, as it may hold a password.
func parseLocation(location string) (name, prefix string, err error) {
	malformed := step.BadInput("the store must be a folder or s3://BUCKET/PREFIX; " +
		"put the server in AWS_ENDPOINT_URL, and keys in the other AWS_* variables")
	parsed, err := url.Parse(location)
	if err != nil || parsed.Scheme != "s3" {
		return "", "", malformed
	}
	if parsed.User != nil || parsed.RawQuery != "" {
		return "", "", malformed
	}
	if err := s3utils.CheckValidBucketName(parsed.Host); err != nil {
		return "", "", malformed
	}
	prefix = strings.Trim(parsed.Path, "/")
	if err := bucket.CheckKey(cmp.Or(prefix, ".")); err != nil {
		return "", "", malformed
	}
	return parsed.Host, prefix, nil
}

// useRegion makes the client that signs for a region. With none, the client asks the server for it.
func (b *Bucket) useRegion(region string) error {
	client, err := minio.NewCore(b.endpoint.Host, &minio.Options{
		Creds:      credentials.New(b.keys),
		Secure:     b.endpoint.Scheme == "https",
		Region:     region,
		Transport:  b.transport,
		MaxRetries: 1, // This counts the first request too, so the client repeats nothing.
	})
	if err != nil {
		return err
	}
	b.client.Store(client)
	return nil
}

// objectName returns a key's name in the bucket.
func (b *Bucket) objectName(key string) (string, error) {
	if err := bucket.CheckKey(key); err != nil {
		return "", err
	}
	name := path.Join(b.prefix, key)
	if err := s3utils.CheckValidObjectName(name); err != nil {
		return "", step.Permanent(fmt.Errorf("%q cannot be stored in a bucket: %w", key, err))
	}
	return name, nil
}

// failed explains a request's error, and prepares the next request for what the server found wrong
// with this one.
func (b *Bucket) failed(ctx context.Context, doing action, err error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	explained := b.explain(doing, err)
	reply, _ := errors.AsType[minio.ErrorResponse](err)
	switch {
	case wrongRegion(reply) && reply.Region != "":
		if err := b.useRegion(reply.Region); err != nil {
			return err
		}
	case keysRejected(reply) || accessDenied(reply): // Some servers deny access to expired keys.
		b.keys.renew()
	}
	return explained
}
