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
	"github.com/ldfpg/ldfpg/step"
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
		err = os.MkdirAll(local.Dir, 0o777)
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
	digest, _, err := DigestFile(target)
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
			if err == nil {
				_, err = io.Copy(io.MultiWriter(out, hash), object)
			}
			return err
		})
		got := hex.EncodeToString(hash.Sum(nil))
		if seen[got]++; missing(err) || err == nil && got != digest && seen[got] == 3 {
			return s.damaged(key)
		} else if err != nil || got == digest {
			return err
		}
	}
	return fmt.Errorf("%w: %s comes different each time", ErrUnreachable, key)
}

func (s *Store) damaged(key string) error {
	return fmt.Errorf("%s in %s is missing or %w", key, s.Location, ErrDamaged)
}

func inputFolder(f step.File) string { return "inputs/" + f.SHA256 }

// SendInput stores one of the user's files, for workers that do not share its file system.
func (s *Store) SendInput(ctx context.Context, f step.File) error {
	stored, err := s.List(ctx, inputFolder(f))
	if err != nil || slices.ContainsFunc(stored, func(o Object) bool { return path.Base(o.Key) == path.Base(f.Name) }) {
		return err
	}
	file, err := os.Open(f.Path)
	if err != nil {
		return step.BadInput("%w; put the file back, or run the spec anew", err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	key := inputFolder(f) + "/" + path.Base(f.Name)
	err = s.Put(ctx, key, file, info.Size())
	if changed := CheckUnchanged(f); changed != nil {
		return errors.Join(changed, s.Delete(ctx, key))
	}
	return err
}

// CheckUnchanged makes sure that one of the user's files is still what was planned with.
func CheckUnchanged(f step.File) error {
	if digest, _, err := DigestFile(f.Path); err != nil || digest != f.SHA256 {
		return step.BadInput("%s changed after the run was planned; run the command again, on a copy if a simulation is still writing to it", f.Path)
	}
	return nil
}

// FetchInput is the inverse of SendInput. It deletes a damaged copy, so that the next submission sends a new one.
func (s *Store) FetchInput(ctx context.Context, f step.File) (step.File, Local, error) {
	name := path.Base(f.Name)
	if err := checkKey(inputFolder(f) + "/" + name); err != nil {
		return f, Local{}, err
	}
	local, err := s.fetch(ctx, inputFolder(f), []File{{Name: name, SHA256: f.SHA256}})
	if errors.Is(err, ErrDamaged) {
		err = errors.Join(step.Permanent(fmt.Errorf("%w; submit the run again", err)), s.Delete(ctx, inputFolder(f)+"/"+name))
	}
	f.Path = filepath.Join(local.Dir, name)
	return f, local, err
}
