package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/internal/parallel"
)

// Addresses returns the address of every artifact.
func (s *Store) Addresses(ctx context.Context) (addresses []string, err error) {
	objects, err := s.List(ctx, "artifacts")
	for _, o := range objects {
		if address := strings.Split(o.Key, "/")[1]; o.Key == manifestKey(address) {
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

// Lineage returns some artifacts, and all that they came from and the store still has, each after its inputs.
func (s *Store) Lineage(ctx context.Context, addresses ...string) ([]*Manifest, error) {
	var all []*Manifest
	seen := map[string]bool{}
	var visit func(address string) error
	visit = func(address string) error {
		if seen[address] {
			return nil
		}
		seen[address] = true
		m := &Manifest{}
		if err := s.readRecord(ctx, manifestKey(address), m); err != nil {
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
func (s *Store) Verify(ctx context.Context, address string) error {
	m, err := s.Lookup(ctx, address)
	if err != nil || m == nil {
		return err
	}
	digests := map[string]string{}
	for _, f := range m.Files {
		digests[path.Join(m.folder(), f.Name)] = f.SHA256
	}
	checkpoints, err := s.List(ctx, checkpointFolder(address))
	for _, o := range checkpoints {
		if _, digest, ok := parseCheckpoint(o.Key); ok {
			digests[o.Key] = digest
		}
	}
	for _, key := range slices.Sorted(maps.Keys(digests)) {
		err = errors.Join(err, s.download(ctx, key, digests[key], func() (io.Writer, error) { return io.Discard, nil }))
	}
	return err
}

// CopyTo copies an artifact and its last checkpoint to another store, unless that has it.
func (s *Store) CopyTo(ctx context.Context, to *Store, address string) (copied bool, err error) {
	m, err := s.Lookup(ctx, address)
	if err != nil || m == nil {
		return false, cmp.Or(err, s.damaged(manifestKey(address)))
	}
	there, err := to.Lookup(ctx, address)
	if err == nil && there != nil && there.Content() != m.Content() {
		err = fmt.Errorf("%s has another result for %.12s (%s), as a GPU can give; copy to a prefix of its own", to.Location, address, m.Step)
	}
	if err != nil || there != nil {
		return false, err
	}
	local, err := s.Fetch(ctx, m)
	if err != nil {
		return false, err
	}
	defer local.Close()
	if err := parallel.For(ctx, len(m.Files), func(i int) error {
		file, err := os.Open(filepath.Join(local.Dir, m.Files[i].Name))
		if err != nil {
			return err
		}
		defer file.Close()
		return to.Put(ctx, path.Join(m.folder(), m.Files[i].Name), file, m.Files[i].Size)
	}); err != nil {
		return false, err
	}
	c, err := s.LoadCheckpoint(ctx, address)
	if err == nil && c.Data != nil {
		err = to.SaveCheckpoint(ctx, address, c)
	}
	if err == nil {
		_, err = to.publish(ctx, *m)
	}
	return true, err
}
