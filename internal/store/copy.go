package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/ldfpg/ldfpg/internal/parallel"
)

// Copied says what became of each artifact of a lineage.
type Copied struct {
	// Sent went with their files, and Present were there already.
	Sent, Present []*Manifest
	// Described have only the record of how they were made.
	Described []*Manifest
}

// CopyTo copies an artifact and its names to another store. Of what it came from, the files go along only
// where withFiles says so.
func (s *Store) CopyTo(ctx context.Context, to *Store, address string, withFiles func(*Manifest) bool) (Copied, error) {
	var copied Copied
	lineage, err := s.Lineage(ctx, address)
	if err != nil {
		return copied, err
	}
	names, err := s.Names(ctx)
	if err != nil {
		return copied, err
	}
	if err := to.Probe(ctx); err != nil {
		return copied, err
	}
	var addresses []string
	for _, m := range lineage {
		addresses = append(addresses, m.Address)
	}
	release, err := to.holdAddresses(ctx, addresses)
	if err != nil {
		return copied, err
	}
	defer release()
	for _, m := range lineage {
		there, err := to.Lookup(ctx, m.Address)
		if errors.Is(err, ErrDamaged) {
			err = to.Forget(ctx, m.Address)
		}
		switch {
		case err != nil:
		case there != nil && there.Content() != m.Content():
			err = fmt.Errorf("%s has another result for %.12s (%s), as a GPU can give; copy to a prefix of its own",
				to.Location, m.Address, m.Step)
		case there != nil:
			copied.Present = append(copied.Present, m)
		case m.Address == address || withFiles(m) && !m.Absent:
			copied.Sent = append(copied.Sent, m)
			err = s.send(ctx, to, m.Address)
		default:
			copied.Described = append(copied.Described, m)
			err = to.writeRecord(ctx, lineageKey(m.Address), m)
		}
		if err != nil {
			return copied, err
		}
	}
	for _, name := range names[address] {
		if err := to.SetName(ctx, name, address, false); err != nil {
			return copied, err
		}
	}
	return copied, nil
}

// send copies an artifact's files and its last checkpoint, from which init_from goes on.
func (s *Store) send(ctx context.Context, to *Store, address string) error {
	m, err := s.Lookup(ctx, address)
	if err != nil {
		return err
	}
	if m == nil {
		return s.damaged(manifestKey(address))
	}
	local, err := s.Fetch(ctx, m)
	if err != nil {
		return err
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
		return err
	}
	c, err := s.FinalCheckpoint(ctx, address)
	if err != nil {
		return err
	}
	if c.Data != nil {
		if err := to.SaveCheckpoint(ctx, address, c); err != nil {
			return err
		}
	}
	_, err = to.publish(ctx, *m)
	return err
}
