package store

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/step"
)

// Manifest describes an artifact. An artifact exists once its manifest does.
type Manifest struct {
	Format int `json:"format"`
	// Address is where the artifact lives: the hash of Key and of its inputs' contents.
	Address string `json:"address"`
	Key     string `json:"key"`
	// Attempt is the folder, under the address, that holds the files.
	Attempt  string             `json:"attempt"`
	Step     string             `json:"step"`
	Version  int                `json:"step_version"`
	Params   json.RawMessage    `json:"params"`
	Inputs   map[string]string  `json:"inputs,omitempty"`  // their addresses
	Sources  []step.File        `json:"sources,omitempty"` // the user's files that it read
	Files    []File             `json:"files"`
	Metrics  map[string]float64 `json:"metrics,omitempty"`
	Device   string             `json:"device"`
	Finished time.Time          `json:"finished"`
	Seconds  float64            `json:"seconds"`
	Program  string             `json:"program"`
	// Share is how much of its training an early look did. It is 0 for any other artifact.
	Share float64 `json:"share,omitempty"`
	// Absent says that the store has only this record of how the artifact was made, and not its files.
	Absent bool `json:"absent,omitempty"`
}

// File is one file of an artifact.
type File struct {
	Name   string `json:"name"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// Has reports whether the artifact has a file.
func (m *Manifest) Has(name string) bool {
	return slices.ContainsFunc(m.Files, func(f File) bool { return f.Name == name })
}

// Size returns the bytes of all its files.
func (m *Manifest) Size() (size int64) {
	for _, f := range m.Files {
		size += f.Size
	}
	return size
}

// Content returns a digest of the artifact's files.
func (m *Manifest) Content() string {
	var list []byte
	for _, f := range m.Files {
		list = fmt.Appendf(list, "%q %s\n", f.Name, f.SHA256)
	}
	return Digest(list)
}

// Address returns where a stage's artifact and checkpoints live. A GPU does not repeat itself to the bit,
// so equal keys are not enough: a decoder must never meet another encoder than its own.
func Address(key string, inputs map[string]*Manifest) string {
	contents := map[string]string{"": key}
	for name, m := range inputs {
		contents[name] = m.Content()
	}
	return Digest(fmt.Appendf(nil, "%q", contents)) // fmt prints maps in the order of their keys
}

func manifestKey(address string) string { return artifactFolder + "/" + address + "/manifest.json" }

// lineageKey is where the manifest of an absent artifact is kept, for the lineage of what came from it.
func lineageKey(address string) string { return artifactFolder + "/" + address + "/lineage.json" }

func (m *Manifest) folder() string { return artifactFolder + "/" + m.Address + "/" + m.Attempt }

// Where returns the location of an artifact's files, for people.
func (s *Store) Where(m *Manifest) string { return s.Location + "/" + m.folder() }

// Lookup returns the artifact at an address, or nil if there is none. One with a file that is missing
// or of the wrong size gives ErrDamaged.
func (s *Store) Lookup(ctx context.Context, address string) (*Manifest, error) {
	m := &Manifest{}
	if err := s.readRecord(ctx, manifestKey(address), m); err != nil {
		return nil, unlessMissing(err)
	}
	escapes := func(f File) bool { return !fs.ValidPath(f.Name) }
	if m.Address != address || !fs.ValidPath(m.Attempt) || slices.ContainsFunc(m.Files, escapes) {
		return nil, fmt.Errorf("%s in %s is %w: it describes another artifact, or names a file outside its folder", manifestKey(address), s.Location, ErrDamaged)
	}
	if len(m.Files) == 0 {
		return m, nil
	}
	objects, err := s.List(ctx, m.folder())
	if err != nil {
		return nil, err
	}
	sizes := map[string]int64{}
	for _, o := range objects {
		sizes[o.Key] = o.Size
	}
	for _, f := range m.Files {
		if size, ok := sizes[m.folder()+"/"+f.Name]; !ok || size != f.Size {
			return nil, s.damaged(m.folder() + "/" + f.Name)
		}
	}
	return m, nil
}

// Forget sets a damaged artifact's manifest aside, so that its stage can be computed again. Its lineage
// stays known, and gc keeps its files for as long as it would have kept the artifact.
func (s *Store) Forget(ctx context.Context, address string) error {
	var m Manifest
	err := s.readRecord(ctx, manifestKey(address), &m)
	if err == nil {
		err = s.writeRecord(ctx, lineageKey(address), m)
	}
	if unlessMissing(err) != nil && !errors.Is(err, ErrDamaged) {
		return err
	}
	return s.Delete(ctx, manifestKey(address))
}

// Commit stores the files in dir under a prefix of their own, and then the manifest, if there is none
// yet. It returns the manifest that counts, which is another's if that one came first.
func (s *Store) Commit(ctx context.Context, m Manifest, dir string) (*Manifest, error) {
	m.Format, m.Attempt, m.Files = FormatVersion, rand.Text()[:12], []File{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err == nil && !entry.IsDir() && !entry.Type().IsRegular():
			return fmt.Errorf("the output %s is a link or a device; write a plain file", name)
		case !utf8.ValidString(name):
			return step.Permanent(fmt.Errorf("the name of the output %q is not UTF-8; give it another", name))
		case err == nil && !entry.IsDir():
			m.Files = append(m.Files, File{Name: name})
		}
		return err
	})
	if err == nil {
		err = parallel.For(ctx, len(m.Files), func(i int) error { return s.upload(ctx, m.folder(), dir, &m.Files[i]) })
	}
	if err != nil {
		s.discard(ctx, &m)
		return nil, err
	}
	return s.publish(ctx, m)
}

// publish writes the manifest of stored files.
func (s *Store) publish(ctx context.Context, m Manifest) (*Manifest, error) {
	text, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return nil, err
	}
	if err := s.Create(ctx, manifestKey(m.Address), text); !errors.Is(err, fs.ErrExist) {
		return &m, err
	}
	first, err := s.Lookup(ctx, m.Address)
	if err == nil && first == nil {
		err = fmt.Errorf("%s was removed while it was being written", manifestKey(m.Address))
	}
	if err == nil && first.Attempt != m.Attempt {
		s.discard(ctx, &m)
	}
	return first, err
}

func (s *Store) upload(ctx context.Context, folder, dir string, f *File) (err error) {
	local := filepath.Join(dir, filepath.FromSlash(f.Name))
	if f.SHA256, f.Size, err = DigestFile(local); err != nil {
		return err
	}
	file, err := os.Open(local)
	if err != nil {
		return err
	}
	defer file.Close()
	return s.Put(ctx, path.Join(folder, f.Name), file, f.Size)
}

// discard deletes the files of an attempt that has no manifest. What it cannot delete is left to gc.
func (s *Store) discard(ctx context.Context, m *Manifest) {
	ctx, cancel := Parting(ctx, usualPatience)
	defer cancel()
	for _, f := range m.Files {
		if s.Delete(ctx, path.Join(m.folder(), f.Name)) != nil {
			return
		}
	}
}
