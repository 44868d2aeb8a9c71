package artifacts

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/holds"
	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
	"github.com/ldfpg/ldfpg/internal/store/internal/objects"
	"github.com/ldfpg/ldfpg/step"
)

// Names has the names that people gave to artifacts.
type Names struct {
	objects   *objects.Store
	artifacts *Store
	holds     *holds.Store
}

// NewNames returns the names of a store's artifacts.
func NewNames(named *Store, held *holds.Store) *Names {
	return &Names{objects: named.objects, artifacts: named, holds: held}
}

// naming is the stored record of a name.
type naming struct {
	Format  int    `json:"format"`
	Name    string `json:"name"`
	Address string `json:"address"`
}

var (
	validName     = regexp.MustCompile(`^` + layout.NameForm + `$`)
	wholeAddress  = regexp.MustCompile(`^[0-9a-f]{64}$`)
	addressPrefix = regexp.MustCompile(`^[0-9a-f]{6,64}$`)
)

func nameKey(name string) string { return layout.Names + "/" + name + ".json" }

// Set names an artifact. It takes the name from another artifact only if move is set.
func (n *Names) Set(ctx context.Context, name, address string, move bool) error {
	if !validName.MatchString(name) || addressPrefix.MatchString(name) {
		return step.BadInput("%q cannot be a name; "+
			"use up to 100 letters, digits, _, . and -, not all of them hexadecimal", name)
	}
	release, err := n.holds.Hold(ctx, address)
	if err != nil {
		return err
	}
	defer release()
	// A gc may have taken the artifact since the caller found it, but cannot from here on.
	m, err := n.artifacts.Lookup(ctx, address)
	if err != nil {
		return err
	}
	if m == nil {
		return n.gone(fmt.Sprintf("%.12s", address))
	}
	record := naming{Format: objects.FormatVersion, Name: name, Address: address}
	if move {
		return n.objects.WriteRecord(ctx, nameKey(name), record)
	}
	return n.create(ctx, record)
}

// create stores a name, unless another artifact has it.
func (n *Names) create(ctx context.Context, record naming) error {
	if err := n.objects.CreateRecord(ctx, nameKey(record.Name), record); !errors.Is(err, fs.ErrExist) {
		return err
	}
	named, err := n.addressOf(ctx, record.Name)
	if err != nil {
		return err
	}
	if named != record.Address {
		return step.BadInput("%s already names %.12s in %s; choose another name, or pass --force",
			record.Name, named, n.objects.Location)
	}
	return nil
}

// Remove removes a name, even a damaged one, and leaves its artifact.
func (n *Names) Remove(ctx context.Context, name string) error {
	_, err := n.addressOf(ctx, name)
	if objects.IsMissing(err) || !validName.MatchString(name) {
		return step.BadInput("%s has no name %q; 'ldfpg artifacts ls' shows its names",
			n.objects.Location, name)
	}
	return n.objects.Delete(ctx, nameKey(name))
}

// ByAddress returns the names of each named address. It passes over a damaged name.
func (n *Names) ByAddress(ctx context.Context) (map[string][]string, error) {
	all, err := objects.ReadFolder[naming](ctx, n.objects, layout.Names)
	if err != nil {
		return nil, err
	}
	names := map[string][]string{}
	for _, record := range all {
		names[record.Address] = append(names[record.Address], record.Name)
	}
	return names, nil
}

// Protected returns the named addresses, for a gc. It fails if a name or its artifact's lineage is
// damaged, since then no one can tell what must stay.
func (n *Names) Protected(ctx context.Context) ([]string, error) {
	listed, err := n.objects.ListOwn(ctx, layout.Names)
	if err != nil {
		return nil, err
	}
	var addresses []string
	for _, object := range listed {
		name := layout.OwnerOf(object.Key)
		address, err := n.addressWithLineage(ctx, name)
		switch {
		case objects.IsDamaged(err):
			return nil, fmt.Errorf("%w, so gc cannot tell what the name %s protects; "+
				"compute and name that artifact again, or run 'ldfpg artifacts unname %[2]s'", err, name)
		case objects.IsMissing(err):
			continue // The name has just been removed.
		case err != nil:
			return nil, err
		}
		addresses = append(addresses, address)
	}
	return addresses, nil
}

// addressWithLineage returns what a name stands for, having checked that its lineage can be read.
func (n *Names) addressWithLineage(ctx context.Context, name string) (string, error) {
	address, err := n.addressOf(ctx, name)
	if err != nil {
		return "", err
	}
	_, err = n.artifacts.Lineage(ctx, address)
	return address, err
}

// Resolve returns the address that a name, or the start of an address, stands for.
func (n *Names) Resolve(ctx context.Context, reference string) (string, error) {
	found, err := n.matches(ctx, reference)
	if err != nil && !objects.IsMissing(err) {
		return "", err
	}
	if len(found) != 1 {
		return "", step.BadInput("%q names %s in %s; 'ldfpg artifacts ls' lists their names and addresses",
			reference, objects.NotOne(len(found), "artifact"), n.objects.Location)
	}
	return found[0], nil
}

// matches returns the addresses that a reference may stand for.
func (n *Names) matches(ctx context.Context, reference string) ([]string, error) {
	switch {
	case wholeAddress.MatchString(reference): // This needs no listing.
		if _, err := bucket.Read(ctx, n.objects, layout.ManifestKey(reference)); err != nil {
			return nil, err
		}
		return []string{reference}, nil
	case addressPrefix.MatchString(reference):
		addresses, err := n.artifacts.Addresses(ctx)
		if err != nil {
			return nil, err
		}
		differs := func(address string) bool { return !strings.HasPrefix(address, reference) }
		return slices.DeleteFunc(addresses, differs), nil
	case validName.MatchString(reference):
		address, err := n.addressOf(ctx, reference)
		if err != nil {
			return nil, err
		}
		return []string{address}, nil
	}
	return nil, nil
}

// Find returns the artifact that a name, or the start of an address, stands for.
func (n *Names) Find(ctx context.Context, reference string) (*Manifest, error) {
	address, err := n.Resolve(ctx, reference)
	if err != nil {
		return nil, err
	}
	m, err := n.artifacts.Lookup(ctx, address)
	if err != nil {
		return nil, err
	}
	if m == nil {
		return nil, n.gone(reference)
	}
	return m, nil
}

func (n *Names) addressOf(ctx context.Context, name string) (string, error) {
	var record naming
	err := n.objects.ReadRecord(ctx, nameKey(name), &record)
	return record.Address, err
}

func (n *Names) gone(reference string) error {
	return step.BadInput("the artifact %s is no longer in %s; compute or copy it again",
		reference, n.objects.Location)
}
