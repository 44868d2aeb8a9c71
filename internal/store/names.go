package store

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/step"
)

// Name is a name that people gave to an artifact.
type Name struct {
	Format  int    `json:"format"`
	Name    string `json:"name"`
	Address string `json:"address"`
}

const nameForm = `[A-Za-z0-9][A-Za-z0-9_.-]{0,99}`

var (
	validName     = form(nameForm)
	addressPrefix = regexp.MustCompile(`^[0-9a-f]{6,64}$`)
)

func nameKey(name string) string { return nameFolder + "/" + name + ".json" }

// SetName names an artifact. It moves a name that another has only if told to.
func (s *Store) SetName(ctx context.Context, name, address string, move bool) error {
	if !validName.MatchString(name) || addressPrefix.MatchString(name) {
		return step.BadInput("%q cannot be a name; use up to 100 letters, digits, _, . and -, not all of them hexadecimal", name)
	}
	release, err := s.holdAddresses(ctx, []string{address})
	if err != nil {
		return err
	}
	defer release()
	// A gc may have taken the artifact since it was found, and cannot from here on.
	m, err := s.Lookup(ctx, address)
	if err != nil {
		return err
	}
	if m == nil {
		return step.BadInput("the artifact %.12s is no longer in %s; compute or copy it again", address, s.Location)
	}
	text, err := json.Marshal(Name{FormatVersion, name, address})
	if err != nil {
		return err
	}
	if move {
		return s.write(ctx, nameKey(name), text)
	}
	if err := s.Create(ctx, nameKey(name), text); !errors.Is(err, fs.ErrExist) {
		return err
	}
	var before Name
	if err := s.readRecord(ctx, nameKey(name), &before); err != nil || before.Address == address {
		return err
	}
	return step.BadInput("%s already names %.12s in %s; choose another name, or pass --force", name, before.Address, s.Location)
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
	names, err := readRecords[Name](ctx, s, nameFolder)
	byAddress := map[string][]string{}
	for _, n := range names {
		byAddress[n.Address] = append(byAddress[n.Address], n.Name)
	}
	return byAddress, err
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
		return "", step.BadInput("%q names %s in %s; 'ldfpg artifacts ls' lists their names and addresses", reference, notOne(len(found), "artifact"), s.Location)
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

func notOne(count int, thing string) string {
	if count == 0 {
		return "no " + thing
	}
	return fmt.Sprintf("%d %ss", count, thing)
}
