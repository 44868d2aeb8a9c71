// Package artifacts keeps the files of finished stages, the names that people give them, and the
// copies of the user's files that a team's workers read.
package artifacts

import (
	"context"
	"fmt"

	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/cache"
	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
	"github.com/ldfpg/ldfpg/internal/store/internal/objects"
)

// Store has the artifacts of a store.
type Store struct {
	objects *objects.Store
	fetcher fetcher
}

// New returns the artifacts among a store's objects. The cache is nil for a store in a folder,
// whose files are read where they are.
func New(all *objects.Store, downloads *cache.Cache) *Store {
	return &Store{objects: all, fetcher: fetcher{objects: all, cache: downloads}}
}

// Where returns the location of an artifact's files, for people.
func (s *Store) Where(m *Manifest) string { return s.objects.Location + "/" + m.folder() }

// Lookup returns the artifact at an address, or nil if there is none. One with a file that is
// missing or of the wrong size gives bucket.ErrDamaged.
func (s *Store) Lookup(ctx context.Context, address string) (*Manifest, error) {
	key := layout.ManifestKey(address)
	m := &Manifest{}
	err := s.objects.ReadRecord(ctx, key, m)
	if objects.IsMissing(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if m.Address != address || !m.staysInFolder() {
		const reason = "it describes another artifact, or names a file outside its folder"
		return nil, fmt.Errorf("%s in %s is %w: %s", key, s.objects.Location, bucket.ErrDamaged, reason)
	}
	if err := s.checkSizes(ctx, m); err != nil {
		return nil, err
	}
	return m, nil
}

func (s *Store) checkSizes(ctx context.Context, m *Manifest) error {
	if len(m.Files) == 0 {
		return nil
	}
	listed, err := s.objects.List(ctx, m.folder())
	if err != nil {
		return err
	}
	sizes := map[string]int64{}
	for _, object := range listed {
		sizes[object.Key] = object.Size
	}
	for _, file := range m.Files {
		if size, present := sizes[m.keyOf(file)]; !present || size != file.Size {
			return s.objects.Damaged(m.keyOf(file))
		}
	}
	return nil
}

// VerifyFiles reads an artifact from the store itself, past any cache, and checks every digest.
// An address without an artifact passes.
func (s *Store) VerifyFiles(ctx context.Context, address string) error {
	m, err := s.Lookup(ctx, address)
	if err != nil || m == nil {
		return err
	}
	for _, file := range m.Files {
		if err := s.objects.Verify(ctx, m.keyOf(file), file.SHA256); err != nil {
			return err
		}
	}
	return nil
}

// Forget sets a damaged artifact's manifest aside, so that its stage can be computed again. Its
// lineage stays known, and gc keeps its files for as long as it would have kept the artifact.
func (s *Store) Forget(ctx context.Context, address string) error {
	var m Manifest
	err := s.objects.ReadRecord(ctx, layout.ManifestKey(address), &m)
	switch {
	case objects.IsLost(err): // There is no lineage to keep.
	case err != nil:
		return err
	default:
		if err := s.objects.WriteRecord(ctx, layout.LineageKey(address), m); err != nil {
			return err
		}
	}
	return s.objects.Delete(ctx, layout.ManifestKey(address))
}
