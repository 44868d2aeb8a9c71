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
	"path/filepath"
	"strings"

	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/step"
)

const (
	// FormatVersion is the version of the records that this package writes.
	FormatVersion = 1
	// newestFormat is the newest version that this release reads. So far only plans have it.
	newestFormat = 2
)

// ErrDamaged marks stored data that is missing or does not match its digest.
var ErrDamaged = errors.New("damaged")

// Store is a Bucket with the layout of ldfpg.
type Store struct {
	Bucket
	// Location names the store for people. It never holds a secret.
	Location string
	// Warn, if set, is told of records that are damaged and were passed over.
	Warn   func(message string)
	remote *remote // nil for a folder
}

func (s *Store) warn(message string) {
	if s.Warn != nil {
		s.Warn(message)
	}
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

// Probe checks that the store allows all that a run does, and that it refuses to create an object twice.
// It marks the place as a store.
func (s *Store) Probe(ctx context.Context) error {
	refused := func(action string, err error) error {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return step.BadInput("the store %s cannot be %s: %w", s.Location, action, err)
	}
	key := leaseFolder + "/probe-" + rand.Text()
	if err := s.Create(ctx, key, []byte("1")); err != nil {
		return refused("written", err)
	}
	second := s.Create(ctx, key, []byte("2"))
	_, unread := s.read(ctx, key)
	_, unlisted := s.List(ctx, holdFolder)
	if err := s.Delete(ctx, key); err != nil {
		return refused("cleared", err)
	}
	switch {
	case unlisted != nil:
		return refused("listed", unlisted)
	case unread != nil:
		return refused("read", unread)
	case second == nil:
		return step.BadInput("the store %s does not honour conditional writes (If-None-Match), "+
			"without which results could be mixed up; use a newer server", s.Location)
	case !errors.Is(second, fs.ErrExist):
		return refused("written", second)
	}
	return s.mark(ctx)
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
			return err
		}
		defer object.Close()
		return consume(object)
	})
}

func (s *Store) read(ctx context.Context, key string) (data []byte, err error) {
	err = s.stream(ctx, key, func(object io.Reader) (err error) {
		data, err = io.ReadAll(object)
		return err
	})
	return data, err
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
	objects, err := s.listOwn(ctx, folder)
	if err != nil {
		return nil, err
	}
	return readListed[T](ctx, s, objects)
}

// readListed leaves out a record that goes while it reads, and one that is damaged, which must not hide the others.
func readListed[T any](ctx context.Context, s *Store, objects []Object) ([]T, error) {
	records, faults := make([]T, len(objects)), make([]error, len(objects))
	if err := parallel.Waiting(ctx, len(objects), func(i int) error {
		faults[i] = s.readRecord(ctx, objects[i].Key, &records[i])
		if errors.Is(faults[i], ErrDamaged) {
			return nil
		}
		return unlessMissing(faults[i])
	}); err != nil {
		return nil, err
	}
	var present []T
	for i, record := range records {
		if faults[i] == nil {
			present = append(present, record)
		} else if !missing(faults[i]) && !volatile(objects[i].Key) {
			s.warn(faults[i].Error() + "; it is passed over, and can be deleted")
		}
	}
	return present, nil
}

// clear deletes the program's objects under a folder.
func (s *Store) clear(ctx context.Context, folder string) error {
	objects, err := s.listOwn(ctx, folder)
	for i := 0; i < len(objects) && err == nil; i++ {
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
	if json.Unmarshal(data, &header) == nil && header.Format > newestFormat {
		return step.Permanent(fmt.Errorf("%s in %s has format %d, and this release reads up to %d; upgrade ldfpg", key, s.Location, header.Format, newestFormat))
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber() // parameters keep their digits, and so their keys
	if err := decoder.Decode(record); err != nil {
		return fmt.Errorf("%s in %s is %w: %w", key, s.Location, ErrDamaged, err)
	}
	return nil
}

func planKey(digest string) string { return planFolder + "/" + digest + ".json" }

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
