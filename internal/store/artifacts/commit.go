package artifacts

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"unicode/utf8"

	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/digest"
	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
	"github.com/ldfpg/ldfpg/internal/store/internal/objects"
	"github.com/ldfpg/ldfpg/step"
)

// attemptLength is the length of the random name of an attempt's folder.
const attemptLength = 12

// Commit stores the files in dir under a prefix of their own, and then the manifest, if there is
// none yet. It returns the manifest that counts, which is another's if that one came first.
func (s *Store) Commit(ctx context.Context, m Manifest, dir string) (*Manifest, error) {
	files, err := listOutputs(dir)
	if err != nil {
		return nil, err
	}
	m.Format = objects.FormatVersion
	m.Attempt = rand.Text()[:attemptLength]
	m.Files = files
	err = parallel.For(ctx, len(files), func(i int) error {
		if err := files[i].measure(dir); err != nil {
			return err
		}
		return s.upload(ctx, &m, files[i], dir)
	})
	if err != nil {
		s.discard(ctx, &m)
		return nil, err
	}
	return s.publish(ctx, &m)
}

// Import stores an artifact of another store under its own manifest. Its files are in dir.
func (s *Store) Import(ctx context.Context, m *Manifest, dir string) error {
	err := parallel.For(ctx, len(m.Files), func(i int) error {
		return s.upload(ctx, m, m.Files[i], dir)
	})
	if err != nil {
		return err
	}
	_, err = s.publish(ctx, m)
	return err
}

// ImportLineage stores only the record of how an artifact of another store was made.
func (s *Store) ImportLineage(ctx context.Context, m *Manifest) error {
	return s.objects.WriteRecord(ctx, layout.LineageKey(m.Address), m)
}

// listOutputs returns the files in a folder, with only their names set.
func listOutputs(dir string) ([]File, error) {
	files := []File{} // A manifest without files has an empty list, not null.
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		isFile := err == nil && !entry.IsDir()
		if isFile && !entry.Type().IsRegular() {
			return fmt.Errorf("the output %s is a link or a device; write a plain file", name)
		}
		// This comes before the walk's own error, since a folder with such a name cannot be read either.
		if !utf8.ValidString(name) {
			return step.Permanent(fmt.Errorf("the name of the output %q is not UTF-8; give it another", name))
		}
		if !isFile {
			return err
		}
		files = append(files, File{Name: name})
		return nil
	})
	return files, err
}

func (f *File) pathIn(dir string) string { return filepath.Join(dir, filepath.FromSlash(f.Name)) }

// measure sets a file's digest and size from its copy in a folder.
func (f *File) measure(dir string) error {
	var err error
	f.SHA256, f.Size, err = digest.OfFile(f.pathIn(dir))
	return err
}

func (s *Store) upload(ctx context.Context, m *Manifest, file File, dir string) error {
	content, err := os.Open(file.pathIn(dir))
	if err != nil {
		return err
	}
	defer content.Close()
	return s.objects.Put(ctx, m.keyOf(file), content, file.Size)
}

// publish writes the manifest of stored files, and returns the manifest that counts.
func (s *Store) publish(ctx context.Context, m *Manifest) (*Manifest, error) {
	text, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return nil, err
	}
	key := layout.ManifestKey(m.Address)
	if err := s.objects.Create(ctx, key, text); !errors.Is(err, fs.ErrExist) {
		return m, err
	}
	first, err := s.Lookup(ctx, m.Address)
	if err != nil {
		return nil, err
	}
	if first == nil {
		return nil, fmt.Errorf("%s was removed while it was being written", key)
	}
	if first.Attempt != m.Attempt {
		s.discard(ctx, m)
	}
	return first, nil
}

// discard deletes the files of an attempt that has no manifest. What it cannot delete is left to gc.
func (s *Store) discard(ctx context.Context, m *Manifest) {
	ctx, cancel := bucket.Parting(ctx, bucket.Patience)
	defer cancel()
	for _, file := range m.Files {
		if err := s.objects.Delete(ctx, m.keyOf(file)); err != nil {
			return
		}
	}
}
