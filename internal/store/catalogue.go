package store

import (
	"context"
	"errors"
	"io"
	"maps"
	"path"
	"slices"

	"github.com/ldfpg/ldfpg/internal/parallel"
)

// Addresses returns the address of every artifact.
func (s *Store) Addresses(ctx context.Context) (addresses []string, err error) {
	objects, err := s.listOwn(ctx, artifactFolder)
	for _, o := range objects {
		if _, address := ownerOf(o.Key); o.Key == manifestKey(address) {
			addresses = append(addresses, address)
		}
	}
	return addresses, err
}

// Manifests returns every artifact whose manifest can be read, the latest last.
func (s *Store) Manifests(ctx context.Context) ([]*Manifest, error) {
	addresses, err := s.Addresses(ctx)
	if err != nil {
		return nil, err
	}
	all := make([]*Manifest, len(addresses))
	err = parallel.Waiting(ctx, len(all), func(i int) error {
		if err := s.readRecord(ctx, manifestKey(addresses[i]), &all[i]); !errors.Is(err, ErrDamaged) {
			return unlessMissing(err)
		}
		all[i] = nil
		return nil
	})
	all = slices.DeleteFunc(all, func(m *Manifest) bool { return m == nil })
	slices.SortFunc(all, func(a, b *Manifest) int { return a.Finished.Compare(b.Finished) })
	return all, err
}

// describe returns an artifact's manifest, also if the store has only the record of how it was made.
func (s *Store) describe(ctx context.Context, address string) (*Manifest, error) {
	m := &Manifest{}
	err := s.readRecord(ctx, manifestKey(address), m)
	if missing(err) {
		err = s.readRecord(ctx, lineageKey(address), m)
		m.Absent = true
	}
	return m, err
}

// Lineage returns some artifacts, and all that they came from and the store still knows of, each after its inputs.
func (s *Store) Lineage(ctx context.Context, addresses ...string) ([]*Manifest, error) {
	var all []*Manifest
	seen := map[string]bool{}
	var visit func(address string) error
	visit = func(address string) error {
		if seen[address] {
			return nil
		}
		seen[address] = true
		m, err := s.describe(ctx, address)
		if err != nil {
			return unlessMissing(err)
		}
		for _, name := range slices.Sorted(maps.Keys(m.Inputs)) {
			if err := visit(m.Inputs[name]); err != nil {
				return err
			}
		}
		all = append(all, m)
		return nil
	}
	for _, address := range addresses {
		if err := visit(address); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// Verify reads an artifact and its checkpoints from the store itself, past any cache, and checks every digest.
// With forget it drops what is damaged, and only that: a bad checkpoint does not cost the artifact.
func (s *Store) Verify(ctx context.Context, address string, forget bool) error {
	inFiles := s.verifyFiles(ctx, address)
	if forget && errors.Is(inFiles, ErrDamaged) {
		if err := s.Forget(ctx, address); err != nil {
			return err
		}
	} else if inFiles != nil && !errors.Is(inFiles, ErrDamaged) {
		return inFiles
	}
	inCheckpoints := s.verifyCheckpoints(ctx, address)
	if forget && errors.Is(inCheckpoints, ErrDamaged) {
		// An earlier one must not pass for the one that the stage ended with.
		if err := s.DropCheckpoints(ctx, address, 0); err != nil {
			return err
		}
	} else if inCheckpoints != nil && !errors.Is(inCheckpoints, ErrDamaged) {
		return inCheckpoints
	}
	return errors.Join(inFiles, inCheckpoints)
}

func (s *Store) verifyFiles(ctx context.Context, address string) error {
	m, err := s.Lookup(ctx, address)
	if err != nil || m == nil {
		return err
	}
	for _, f := range m.Files {
		if err := s.verifyObject(ctx, path.Join(m.folder(), f.Name), f.SHA256); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) verifyCheckpoints(ctx context.Context, address string) error {
	all, err := s.listCheckpoints(ctx, checkpointsOf(address))
	if err != nil || len(all) == 0 {
		return err
	}
	final := all[len(all)-1]
	return s.verifyObject(ctx, final.key, final.digest)
}

func (s *Store) verifyObject(ctx context.Context, key, digest string) error {
	return s.download(ctx, key, digest, func() (io.Writer, error) { return io.Discard, nil })
}
