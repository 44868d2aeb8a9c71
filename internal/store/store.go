// Package store keeps artifacts, checkpoints and the records of runs. It is the truth about results: Temporal's
// history can be lost without losing any of them. docs/formats.md describes the layout.
package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/step"
)

// FormatVersion is the version of the records that this release writes, and the newest that it reads.
const FormatVersion = 1

// ErrDamaged marks stored data that is missing or does not match its digest.
var ErrDamaged = errors.New("damaged")

// Store is a Bucket with the layout of ldfpg.
type Store struct {
	Bucket
	// Location names the store for people. It never holds a secret.
	Location string
	remote   *remote // nil for a folder
}

// Options are what a store in a bucket needs besides its location.
type Options struct {
	Endpoint string // overrides the AWS_ENDPOINT_URL variables
	// InstanceRole allows asking the cloud's metadata service for credentials.
	InstanceRole bool
	Cache        string // a local folder
	CacheBytes   int64
}

// Open returns the store in a folder or at s3://bucket/prefix, and touches nothing.
func Open(location string, options Options) (*Store, error) {
	if strings.Contains(location, "://") {
		return openS3(location, options)
	}
	dir, err := filepath.Abs(location)
	if info, statErr := os.Stat(dir); statErr == nil && !info.IsDir() {
		return nil, step.BadInput("the store %s is a file; name a folder", location)
	}
	return &Store{Bucket: Folder(dir), Location: dir}, err
}

// Probe checks that the store can be written, and that it refuses to create an object twice.
func (s *Store) Probe(ctx context.Context) error {
	key := leaseFolder + "/probe-" + rand.Text()
	if err := s.Create(ctx, key, []byte("1")); err != nil {
		return step.BadInput("the store %s cannot be written: %v; name another, or make it", s.Location, err)
	}
	second := s.Create(ctx, key, []byte("2"))
	if err := s.Delete(ctx, key); err != nil || errors.Is(second, fs.ErrExist) {
		return err
	}
	return step.BadInput("the store %s does not honour conditional writes (If-None-Match), without which results could be mixed up; use a newer server", s.Location)
}

// Digest returns the SHA-256 of some bytes, in hexadecimal.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// DigestFile returns a file's SHA-256 and size.
func DigestFile(path string) (digest string, size int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return "", 0, err
	}
	defer file.Close()
	hash := sha256.New()
	size, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), size, err
}

// stream passes an object to consume, again if the transfer breaks off.
func (s *Store) stream(ctx context.Context, key string, consume func(io.Reader) error) error {
	return persist(ctx, func() error {
		object, err := s.Open(ctx, key)
		if err != nil {
			return step.Permanent(err) // opening has been retried already
		}
		defer object.Close()
		return consume(object)
	})
}

func (s *Store) read(ctx context.Context, key string) (data []byte, err error) {
	return data, s.stream(ctx, key, func(object io.Reader) (err error) {
		data, err = io.ReadAll(object)
		return err
	})
}

func (s *Store) writeRecord(ctx context.Context, key string, record any) error {
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return s.write(ctx, key, data)
}

// readRecords decodes every record in a folder.
func readRecords[T any](ctx context.Context, s *Store, folder string) ([]T, error) {
	objects, err := s.List(ctx, folder)
	if err != nil {
		return nil, err
	}
	return readListed[T](ctx, s, objects)
}

// readListed leaves out a record that goes while it reads, and the hidden files that macOS and NFS leave.
func readListed[T any](ctx context.Context, s *Store, objects []Object) ([]T, error) {
	objects = slices.DeleteFunc(objects, func(o Object) bool { return strings.HasPrefix(path.Base(o.Key), ".") })
	records, gone := make([]T, len(objects)), make([]bool, len(objects))
	err := parallel.Waiting(ctx, len(objects), func(i int) error {
		err := s.readRecord(ctx, objects[i].Key, &records[i])
		if gone[i] = missing(err) || volatile(objects[i].Key) && errors.Is(err, ErrDamaged); gone[i] {
			return nil
		}
		return err
	})
	var present []T
	for i, record := range records {
		if !gone[i] {
			present = append(present, record)
		}
	}
	return present, err
}

// prune deletes the objects under a folder but the last few.
func (s *Store) prune(ctx context.Context, folder string, keep int) error {
	objects, err := s.List(ctx, folder)
	for i := 0; i < len(objects)-keep && err == nil; i++ {
		err = s.Delete(ctx, objects[i].Key)
	}
	return err
}

func (s *Store) write(ctx context.Context, key string, data []byte) error {
	return s.Put(ctx, key, bytes.NewReader(data), int64(len(data)))
}

// readRecord decodes a JSON object that has a field "format".
func (s *Store) readRecord(ctx context.Context, key string, record any) error {
	data, err := s.read(ctx, key)
	if err != nil {
		return err
	}
	var header struct{ Format int }
	if json.Unmarshal(data, &header) == nil && header.Format > 2 {
		return step.Permanent(fmt.Errorf("%s in %s has format %d, and this release reads up to %d; upgrade ldfpg", key, s.Location, header.Format, FormatVersion))
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber() // parameters keep their digits, and so their keys
	if err := decoder.Decode(record); err != nil {
		return fmt.Errorf("%s in %s is %w: %w", key, s.Location, ErrDamaged, err)
	}
	return nil
}

func planKey(digest string) string { return "plans/" + digest + ".json" }

// SavePlan stores a plan under its own digest, by which workflows refer to it.
func (s *Store) SavePlan(ctx context.Context, digest string, plan any) error {
	return s.writeRecord(ctx, planKey(digest), plan)
}

// LoadPlan is the inverse of SavePlan.
func (s *Store) LoadPlan(ctx context.Context, digest string, plan any) error {
	return s.readRecord(ctx, planKey(digest), plan)
}

func missing(err error) bool { return errors.Is(err, fs.ErrNotExist) }

func unlessMissing(err error) error {
	if missing(err) {
		return nil
	}
	return err
}
