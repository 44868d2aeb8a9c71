// Package store opens the folder or bucket that keeps artifacts, checkpoints and the records of
// runs. The store is the truth about results: Temporal's history can be lost without losing any.
//
// Each kind of stored thing has a package below this one, and a field in Store. This package adds
// only what spans several of them. docs/formats.md describes the objects.
package store

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/ldfpg/ldfpg/internal/store/artifacts"
	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/cache"
	"github.com/ldfpg/ldfpg/internal/store/checkpoints"
	"github.com/ldfpg/ldfpg/internal/store/gc"
	"github.com/ldfpg/ldfpg/internal/store/holds"
	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
	"github.com/ldfpg/ldfpg/internal/store/internal/objects"
	"github.com/ldfpg/ldfpg/internal/store/leases"
	"github.com/ldfpg/ldfpg/internal/store/records"
	"github.com/ldfpg/ldfpg/internal/store/s3"
	"github.com/ldfpg/ldfpg/step"
)

// Store has the parts of one store. Open makes it.
type Store struct {
	// Location names the store for people. It never holds a secret.
	Location string
	// Warn, if set, is told of records that are damaged and were passed over.
	Warn func(message string)

	Artifacts   *artifacts.Store
	Names       *artifacts.Names
	Inputs      *artifacts.Inputs
	Checkpoints *checkpoints.Store
	Leases      *leases.Store
	Holds       *holds.Store
	GC          *gc.Collector
	// Set brings Plans, Runs, RunWriter, Failures, Progress, Pulses, Logs and Searches.
	records.Set

	objects *objects.Store
}

// Options are what a store needs besides its location. A store in a folder uses only Wrap.
type Options struct {
	// Endpoint overrides the AWS_ENDPOINT_URL variables.
	Endpoint string
	// InstanceRole allows asking the cloud's metadata service for credentials.
	InstanceRole bool
	// Cache is a local folder for downloads, and CacheBytes is its limit.
	Cache      string
	CacheBytes int64
	// Wrap, if set, is put around the bucket and its retries, to watch or disturb its calls.
	Wrap func(bucket.Bucket) bucket.Bucket
}

// Open returns the store in a folder or at s3://bucket/prefix, and touches nothing.
func Open(location string, options Options) (*Store, error) {
	open := openFolder
	if strings.Contains(location, "://") {
		open = openS3
	}
	opened, err := open(location, options)
	if err != nil {
		return nil, err
	}
	opened.bucket = bucket.Retrying(opened.bucket)
	if options.Wrap != nil {
		opened.bucket = options.Wrap(opened.bucket)
	}
	return assemble(opened), nil
}

// backend is all that differs between a folder and S3. A folder has no cache and no uploads.
type backend struct {
	location string
	bucket   bucket.Bucket
	cache    *cache.Cache
	uploads  bucket.Uploads
}

func openFolder(location string, _ Options) (backend, error) {
	dir, err := filepath.Abs(location)
	if err != nil {
		return backend{}, err
	}
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return backend{}, step.BadInput("the store %s is a file; name a folder", location)
	}
	return backend{location: dir, bucket: bucket.Folder{Dir: dir, Volatile: layout.IsVolatile}}, nil
}

func openS3(location string, options Options) (backend, error) {
	flags := s3.Options{Endpoint: options.Endpoint, InstanceRole: options.InstanceRole}
	remote, err := s3.Open(location, flags)
	if err != nil {
		return backend{}, err
	}
	return backend{
		location: remote.Location(),
		bucket:   remote,
		cache:    &cache.Cache{Dir: options.Cache, Limit: options.CacheBytes},
		uploads:  remote,
	}, nil
}

func assemble(opened backend) *Store {
	s := &Store{Location: opened.location}
	s.objects = &objects.Store{Bucket: opened.bucket, Location: opened.location, Warn: s.warn}
	s.Set = records.New(s.objects)
	s.Holds = holds.New(s.objects)
	s.Leases = leases.New(s.objects)
	s.Checkpoints = checkpoints.New(s.objects)
	s.Artifacts = artifacts.New(s.objects, opened.cache)
	s.Inputs = artifacts.NewInputs(s.objects, opened.cache)
	s.Names = artifacts.NewNames(s.Artifacts, s.Holds)
	s.GC = gc.New(gc.Parts{
		Objects:   s.objects,
		Artifacts: s.Artifacts,
		Names:     s.Names,
		Leases:    s.Leases,
		Holds:     s.Holds,
		Runs:      s.Runs,
		Uploads:   opened.uploads,
	})
	return s
}

// Bucket returns the plain objects that all the parts work on.
func (s *Store) Bucket() bucket.Bucket { return s.objects.Bucket }

func (s *Store) warn(message string) {
	if s.Warn != nil {
		s.Warn(message)
	}
}
