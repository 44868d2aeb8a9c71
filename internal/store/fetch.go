package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/ldfpg/ldfpg/internal/parallel"
)

// Local is a folder on this machine with files from the store, checked against their digests.
type Local struct {
	Dir     string
	release func() error
}

// Close lets the cache drop the folder.
func (l Local) Close() error {
	if l.release == nil {
		return nil
	}
	return l.release()
}

// Fetch makes an artifact's files local or, with names given, only those. Close the result when done.
func (s *Store) Fetch(ctx context.Context, m *Manifest, names ...string) (Local, error) {
	files := slices.DeleteFunc(slices.Clone(m.Files), func(f File) bool { return len(names) > 0 && !slices.Contains(names, f.Name) })
	return s.fetch(ctx, m.folder(), files)
}

func (s *Store) fetch(ctx context.Context, folder string, files []File) (local Local, err error) {
	if s.remote == nil {
		local.Dir, err = Folder(s.Location).path(folder)
	} else {
		local, err = s.remote.cache.claim(ctx, Digest([]byte(s.Location+"/"+folder)), (&Manifest{Files: files}).Size())
	}
	if err == nil && len(files) == 0 {
		err = makeFolder(local.Dir)
	}
	if err == nil {
		err = parallel.For(ctx, len(files), func(i int) error { return s.fetchFile(ctx, folder, local.Dir, files[i]) })
	}
	if err != nil {
		return Local{}, errors.Join(err, local.Close())
	}
	return local, nil
}

func (s *Store) fetchFile(ctx context.Context, folder, dir string, f File) error {
	key, target := path.Join(folder, f.Name), filepath.Join(dir, filepath.FromSlash(f.Name))
	var digest string
	err := persist(ctx, func() (err error) {
		digest, _, err = DigestFile(target)
		return err
	})
	switch {
	case digest == f.SHA256 || unlessMissing(err) != nil:
		return err
	case s.remote == nil:
		return s.damaged(key)
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return err
	}
	// The file gets its name only once it is whole.
	file, err := renameio.NewPendingFile(target, renameio.WithTempDir(filepath.Dir(target)), renameio.WithPermissions(0o444))
	if err != nil {
		return err
	}
	err = s.download(ctx, key, f.SHA256, func() (io.Writer, error) {
		_, err := file.Seek(0, io.SeekStart)
		return file, errors.Join(err, file.Truncate(0))
	})
	if err == nil {
		err = file.CloseAtomicallyReplace()
	}
	return errors.Join(err, file.Cleanup())
}

// download copies an object to the writer that restart gives for each try. Wrong content counts as
// damage only when it comes the same three times: it may have been cut or garbled on its way.
func (s *Store) download(ctx context.Context, key, digest string, restart func() (io.Writer, error)) error {
	seen := map[string]int{}
	for range 12 {
		hash := sha256.New()
		err := s.stream(ctx, key, func(object io.Reader) error {
			hash.Reset()
			out, err := restart()
			if err != nil {
				return localFault{err}
			}
			_, err = io.Copy(io.MultiWriter(localWriter{out}, hash), object)
			return err
		})
		got := hex.EncodeToString(hash.Sum(nil))
		if seen[got]++; missing(err) || err == nil && got != digest && seen[got] == 3 {
			return s.damaged(key)
		} else if err != nil || got == digest {
			return err
		}
	}
	return fmt.Errorf("%w: %s comes different each time", ErrUnavailable, key)
}

// localWriter marks its errors as this machine's.
type localWriter struct{ io.Writer }

func (w localWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	if err != nil {
		return n, localFault{err}
	}
	return n, nil
}

func (s *Store) damaged(key string) error {
	return fmt.Errorf("%s in %s is missing or %w", key, s.Location, ErrDamaged)
}
