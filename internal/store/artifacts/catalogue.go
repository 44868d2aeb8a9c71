package artifacts

import (
	"context"
	"maps"
	"slices"

	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
	"github.com/ldfpg/ldfpg/internal/store/internal/objects"
)

// Addresses returns the address of every artifact.
func (s *Store) Addresses(ctx context.Context) ([]string, error) {
	listed, err := s.objects.ListOwn(ctx, layout.Artifacts)
	if err != nil {
		return nil, err
	}
	var addresses []string
	for _, object := range listed {
		address := layout.OwnerOf(object.Key)
		if object.Key == layout.ManifestKey(address) {
			addresses = append(addresses, address)
		}
	}
	return addresses, nil
}

// Manifests returns every artifact whose manifest can be read, the latest last.
func (s *Store) Manifests(ctx context.Context) ([]*Manifest, error) {
	addresses, err := s.Addresses(ctx)
	if err != nil {
		return nil, err
	}
	all := make([]*Manifest, len(addresses))
	err = parallel.Waiting(ctx, len(addresses), func(i int) error {
		err := s.objects.ReadRecord(ctx, layout.ManifestKey(addresses[i]), &all[i])
		if objects.IsLost(err) {
			all[i] = nil
			return nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(m *Manifest) bool { return m == nil })
	slices.SortFunc(all, func(a, b *Manifest) int { return a.Finished.Compare(b.Finished) })
	return all, nil
}

// Describe returns an artifact's manifest, also if the store has only the record of how it was
// made. It does not look at the files. An unknown address gives fs.ErrNotExist.
func (s *Store) Describe(ctx context.Context, address string) (*Manifest, error) {
	m := &Manifest{}
	err := s.objects.ReadRecord(ctx, layout.ManifestKey(address), m)
	if objects.IsMissing(err) {
		err = s.objects.ReadRecord(ctx, layout.LineageKey(address), m)
		m.Absent = true
	}
	if err != nil {
		return nil, err
	}
	return m, nil
}

// Lineage returns some artifacts, and all that they came from and the store still knows of.
// Each comes after its inputs.
func (s *Store) Lineage(ctx context.Context, addresses ...string) ([]*Manifest, error) {
	walk := lineageWalk{store: s, seen: map[string]bool{}}
	for _, address := range addresses {
		if err := walk.visit(ctx, address); err != nil {
			return nil, err
		}
	}
	return walk.found, nil
}

type lineageWalk struct {
	store *Store
	seen  map[string]bool
	found []*Manifest
}

func (w *lineageWalk) visit(ctx context.Context, address string) error {
	if w.seen[address] {
		return nil
	}
	w.seen[address] = true
	m, err := w.store.Describe(ctx, address)
	if objects.IsMissing(err) {
		return nil
	}
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(m.Inputs)) {
		if err := w.visit(ctx, m.Inputs[name]); err != nil {
			return err
		}
	}
	w.found = append(w.found, m)
	return nil
}
