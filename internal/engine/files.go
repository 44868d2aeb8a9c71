package engine

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/ldfpg/ldfpg/internal/store/artifacts"
	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/userfiles"
	"github.com/ldfpg/ldfpg/step"
)

// File is a file of an artifact, on this machine and checked against its digest. It must not be changed.
type File struct {
	*os.File
	local artifacts.Local
}

// Close also lets the cache drop the file.
func (f File) Close() error {
	err := f.File.Close()
	return errors.Join(err, f.local.Close())
}

// damagedError is a file of an artifact that does not match its digest.
type damagedError struct {
	error
	address string
}

func (e damagedError) Unwrap() error { return e.error }

// OpenFile fetches one file of an artifact.
func (e *Engine) OpenFile(ctx context.Context, manifest *artifacts.Manifest, name string) (File, error) {
	if !manifest.Has(name) {
		return File{}, step.BadInput("the artifact %.12s has no file %q", manifest.Address, name)
	}
	local, err := e.store.Artifacts.Fetch(ctx, manifest, name)
	if errors.Is(err, bucket.ErrDamaged) {
		return File{}, damagedError{error: err, address: manifest.Address}
	}
	if err != nil {
		return File{}, err
	}
	opened, err := os.OpenInRoot(local.Dir, name)
	if err != nil {
		return File{}, errors.Join(err, local.Close())
	}
	return File{File: opened, local: local}, nil
}

// storedFile returns a file of an artifact for a user's folder. It is fetched only when it is written.
func (e *Engine) storedFile(ctx context.Context, manifest *artifacts.Manifest, stored artifacts.File) userfiles.File {
	writeTo := func(w io.Writer) error {
		file, err := e.OpenFile(ctx, manifest, stored.Name)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(w, file.File)
		return err
	}
	return userfiles.File{Name: stored.Name, SHA256: stored.SHA256, WriteTo: writeTo}
}

// Get copies an artifact's files to a folder, and returns their paths. Only with force does it replace files
// that are there.
func (e *Engine) Get(ctx context.Context, manifest *artifacts.Manifest, dir string, force bool) ([]string, error) {
	var files []userfiles.File
	for _, stored := range manifest.Files {
		files = append(files, e.storedFile(ctx, manifest, stored))
	}
	folder := userfiles.Folder{Dir: dir, Force: force}
	return pathsOf(dir, files), folder.Add(files)
}
