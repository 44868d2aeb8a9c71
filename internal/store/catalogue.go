package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/step"
)

// Name is a name that people gave to an artifact.
type Name struct {
	Format  int    `json:"format"`
	Name    string `json:"name"`
	Address string `json:"address"`
}

var (
	validName     = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,99}$`)
	addressPrefix = regexp.MustCompile(`^[0-9a-f]{6,64}$`)
)

func nameKey(name string) string { return "names/" + name + ".json" }

// SetName names an artifact. It moves a name that another has only if told to.
func (s *Store) SetName(ctx context.Context, name, address string, move bool) error {
	if !validName.MatchString(name) || addressPrefix.MatchString(name) {
		return step.BadInput("%q cannot be a name; use up to 100 letters, digits, _, . and -, not all of them hexadecimal", name)
	}
	var before Name
	err := s.readRecord(ctx, nameKey(name), &before)
	if err == nil && before.Address != address && !move {
		return step.BadInput("%s already names %.12s in %s; choose another name, or pass --force", name, before.Address, s.Location)
	}
	if unlessMissing(err) != nil {
		return err
	}
	return s.writeRecord(ctx, nameKey(name), Name{FormatVersion, name, address})
}

// RemoveName removes a name, and leaves its artifact.
func (s *Store) RemoveName(ctx context.Context, name string) error {
	if err := s.readRecord(ctx, nameKey(name), &Name{}); missing(err) || !validName.MatchString(name) {
		return step.BadInput("%s has no name %q; 'ldfpg artifacts ls' shows its names", s.Location, name)
	}
	return s.Delete(ctx, nameKey(name))
}

// Names returns the names of each named address.
func (s *Store) Names(ctx context.Context) (map[string][]string, error) {
	names, err := readRecords[Name](ctx, s, "names")
	byAddress := map[string][]string{}
	for _, n := range names {
		byAddress[n.Address] = append(byAddress[n.Address], n.Name)
	}
	return byAddress, err
}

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

// Resolve returns the address that a name, or the start of an address, stands for.
func (s *Store) Resolve(ctx context.Context, reference string) (string, error) {
	var found []string
	var named Name
	var err error
	switch {
	case addressPrefix.MatchString(reference) && len(reference) == 2*sha256.Size: // a whole address needs no listing
		if _, err = s.read(ctx, manifestKey(reference)); err == nil {
			found = []string{reference}
		}
	case addressPrefix.MatchString(reference):
		found, err = s.Addresses(ctx)
		found = slices.DeleteFunc(found, func(address string) bool { return !strings.HasPrefix(address, reference) })
	case validName.MatchString(reference):
		if err = s.readRecord(ctx, nameKey(reference), &named); err == nil {
			found = []string{named.Address}
		}
	}
	if unlessMissing(err) != nil {
		return "", err
	}
	if len(found) != 1 {
		return "", step.BadInput("%q names %d artifacts in %s; 'ldfpg artifacts ls' lists their names and addresses", reference, len(found), s.Location)
	}
	return found[0], nil
}

// Find returns the artifact that a reference stands for.
func (s *Store) Find(ctx context.Context, reference string) (*Manifest, error) {
	address, err := s.Resolve(ctx, reference)
	if err != nil {
		return nil, err
	}
	m, err := s.Lookup(ctx, address)
	if err == nil && m == nil {
		err = step.BadInput("the artifact %s is no longer in %s; compute or copy it again", reference, s.Location)
	}
	return m, err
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
