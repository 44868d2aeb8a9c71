package store

import (
	"context"
	"fmt"

	"github.com/ldfpg/ldfpg/internal/store/artifacts"
	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
	"github.com/ldfpg/ldfpg/internal/store/internal/objects"
)

// Copied says what became of each artifact of a lineage.
type Copied struct {
	// Sent went with their files, and Present were there already.
	Sent, Present []*artifacts.Manifest
	// Described have only the record of how they were made.
	Described []*artifacts.Manifest
}

// CopyTo copies an artifact and its names to another store. Of what it came from, the files go
// along only where withFiles says so.
func (s *Store) CopyTo(
	ctx context.Context, to *Store, address string, withFiles func(*artifacts.Manifest) bool,
) (Copied, error) {
	lineage, err := s.Artifacts.Lineage(ctx, address)
	if err != nil {
		return Copied{}, err
	}
	names, err := s.Names.ByAddress(ctx)
	if err != nil {
		return Copied{}, err
	}
	if err := to.Probe(ctx); err != nil {
		return Copied{}, err
	}
	release, err := to.Holds.Hold(ctx, addressesOf(lineage)...)
	if err != nil {
		return Copied{}, err
	}
	defer release()

	c := copying{from: s, to: to, chosen: address, withFiles: withFiles}
	for _, m := range lineage {
		if err := c.copyArtifact(ctx, m); err != nil {
			return c.copied, err
		}
	}
	for _, name := range names[address] {
		if err := to.Names.Set(ctx, name, address, false); err != nil {
			return c.copied, err
		}
	}
	return c.copied, nil
}

func addressesOf(manifests []*artifacts.Manifest) []string {
	var addresses []string
	for _, m := range manifests {
		addresses = append(addresses, m.Address)
	}
	return addresses
}

// copying is one call of CopyTo.
type copying struct {
	from, to  *Store
	chosen    string // This is the address that the caller named.
	withFiles func(*artifacts.Manifest) bool
	copied    Copied
}

func (c *copying) copyArtifact(ctx context.Context, m *artifacts.Manifest) error {
	there, err := c.lookupAtDestination(ctx, m.Address)
	if err != nil {
		return err
	}
	switch {
	case there != nil && there.Content() != m.Content():
		return fmt.Errorf("%s has another result for %.12s (%s), as a GPU can give; "+
			"copy to a prefix of its own", c.to.Location, m.Address, m.Step)
	case there != nil:
		c.copied.Present = append(c.copied.Present, m)
		return nil
	case c.needsFiles(m):
		c.copied.Sent = append(c.copied.Sent, m)
		return c.send(ctx, m.Address)
	default:
		c.copied.Described = append(c.copied.Described, m)
		return c.to.Artifacts.ImportLineage(ctx, m)
	}
}

// lookupAtDestination forgets a damaged artifact there, so that the copy takes its place.
func (c *copying) lookupAtDestination(ctx context.Context, address string) (*artifacts.Manifest, error) {
	m, err := c.to.Artifacts.Lookup(ctx, address)
	if objects.IsDamaged(err) {
		return nil, c.to.Artifacts.Forget(ctx, address)
	}
	return m, err
}

func (c *copying) needsFiles(m *artifacts.Manifest) bool {
	if m.Address == c.chosen {
		return true
	}
	return c.withFiles(m) && !m.Absent
}

// send copies an artifact's files and its final checkpoint, from which init_from goes on.
func (c *copying) send(ctx context.Context, address string) error {
	m, err := c.from.Artifacts.Lookup(ctx, address)
	if err != nil {
		return err
	}
	if m == nil {
		return c.from.objects.Damaged(layout.ManifestKey(address))
	}
	local, err := c.from.Artifacts.Fetch(ctx, m)
	if err != nil {
		return err
	}
	defer local.Close()
	// The checkpoint goes first, so that the artifact is never there without it.
	final, err := c.from.Checkpoints.Final(ctx, address)
	if err != nil {
		return err
	}
	if final.Data != nil {
		if err := c.to.Checkpoints.Save(ctx, address, final); err != nil {
			return err
		}
	}
	return c.to.Artifacts.Import(ctx, m, local.Dir)
}
