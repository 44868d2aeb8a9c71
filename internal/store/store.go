// Package store keeps artifacts, checkpoints and plans. It is the truth about results: Temporal's
// history can be lost without losing any of them. docs/formats.md describes the layout.
package store

import (
	"bytes"
	"context"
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

	"github.com/ldfpg/ldfpg/step"
)

// FormatVersion is the version of the records that this release writes, and the newest that it reads.
const FormatVersion = 1

// ErrDamaged marks stored data that is missing or does not match its digest.
var ErrDamaged = errors.New("damaged")

// Store is a Bucket with the layout of ldfpg.
type Store struct {
	Bucket
	// Location names the store for people.
	Location string
}

// Open returns the store at a location, and touches nothing.
func Open(location string) (*Store, error) {
	if scheme, _, remote := strings.Cut(location, "://"); remote {
		return nil, step.BadInput("the store %s is of the kind %s, which this release does not have; name a folder", location, scheme)
	}
	path, err := filepath.Abs(location)
	if info, statErr := os.Stat(path); statErr == nil && !info.IsDir() {
		return nil, step.BadInput("the store %s is a file; name a folder", location)
	}
	return &Store{Folder(path), path}, err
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

func (s *Store) read(ctx context.Context, key string) ([]byte, error) {
	object, err := s.Open(ctx, key)
	if err != nil {
		return nil, err
	}
	defer object.Close()
	return io.ReadAll(object)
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
	if json.Unmarshal(data, &header) == nil && header.Format > FormatVersion {
		return step.Permanent(fmt.Errorf("%s in %s has format %d, and this release reads up to %d; upgrade ldfpg", key, s.Location, header.Format, FormatVersion))
	}
	if err := json.Unmarshal(data, record); err != nil {
		return fmt.Errorf("%s in %s is %w: %w", key, s.Location, ErrDamaged, err)
	}
	return nil
}

// SavePlan stores a plan under its own digest, by which workflows refer to it.
func (s *Store) SavePlan(ctx context.Context, plan any) (digest string, err error) {
	data, err := json.Marshal(plan)
	if err != nil {
		return "", err
	}
	digest = Digest(data)
	return digest, s.write(ctx, "plans/"+digest+".json", data)
}

// LoadPlan is the inverse of SavePlan.
func (s *Store) LoadPlan(ctx context.Context, digest string, plan any) error {
	return s.readRecord(ctx, "plans/"+digest+".json", plan)
}

func missing(err error) bool { return errors.Is(err, fs.ErrNotExist) }
