package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/step"
)

// Folder is a Bucket in a directory. It makes the directory on the first write.
type Folder string

func (f Folder) path(key string) (string, error) {
	return filepath.Join(string(f), filepath.FromSlash(key)), checkKey(key)
}

// Put implements Bucket.
func (f Folder) Put(ctx context.Context, key string, content io.ReadSeeker, size int64) error {
	return persist(ctx, func() error { return f.write(key, content, size, os.Rename) })
}

// Create implements Bucket.
func (f Folder) Create(ctx context.Context, key string, content []byte) error {
	return persist(ctx, func() error { return f.write(key, bytes.NewReader(content), int64(len(content)), os.Link) })
}

// write goes in the order that survives a crash: temporary file, length, sync, close, publish, sync the folder.
func (f Folder) write(key string, content io.ReadSeeker, size int64, publish func(from, to string) error) error {
	path, err := f.path(key)
	if err != nil {
		return err
	}
	if _, err := content.Seek(0, io.SeekStart); err != nil {
		return step.Permanent(err)
	}
	pending := filepath.Join(string(f), pendingFolder, rand.Text())
	if err := makeFolder(filepath.Dir(pending)); err != nil {
		return err
	}
	// Objects never change, so their files are read-only.
	file, err := os.OpenFile(pending, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o444)
	if err != nil {
		return err
	}
	defer os.Remove(pending)
	written, err := io.Copy(file, content)
	if err == nil && written != size {
		err = step.Permanent(fmt.Errorf("%s: got %d bytes of %d", key, written, size))
	}
	if err == nil {
		err = shareWithGroup(pending, 0o040)
	}
	if err == nil && !volatile(key) {
		err = file.Sync()
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	// Delete may remove the folder, once empty, between these two steps.
	for tries := 0; tries == 0 || missing(err) && tries < 4; tries++ {
		if err = makeFolder(filepath.Dir(path)); err == nil {
			err = publish(pending, path)
		}
	}
	if err != nil || volatile(key) {
		return err
	}
	return unlessMissing(syncFolder(filepath.Dir(path)))
}

// volatile objects speak of live processes, and need not outlast a power cut.
func volatile(key string) bool {
	top, _, _ := strings.Cut(key, "/")
	return slices.Contains([]string{leaseFolder, holdFolder, progressFolder, pulseFolder, logFolder}, top)
}

// makeFolder is os.MkdirAll, made durable.
func makeFolder(path string) error {
	err := os.Mkdir(path, 0o777)
	switch {
	case errors.Is(err, fs.ErrExist):
		return nil
	case errors.Is(err, fs.ErrNotExist) && filepath.Dir(path) != path:
		if err := makeFolder(filepath.Dir(path)); err != nil {
			return err
		}
		if err := os.Mkdir(path, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	case err != nil:
		return err
	}
	if err := shareWithGroup(path, 0o070); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(path))
}

// shareWithGroup gives the group some rights to a new file or folder, whatever the umask, if the folder
// that holds it is a group's: one that the group can write to, with the setgid bit.
func shareWithGroup(path string, rights fs.FileMode) error {
	const groupsFolder = fs.ModeSetgid | 0o020
	parent, err := os.Stat(filepath.Dir(path))
	if err != nil || parent.Mode()&groupsFolder != groupsFolder {
		return err
	}
	own, err := os.Stat(path)
	if err != nil || own.Mode()&rights == rights {
		return err
	}
	return os.Chmod(path, own.Mode()|rights)
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// Open implements Bucket.
func (f Folder) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	path, err := f.path(key)
	if err != nil {
		return nil, err
	}
	var file *os.File
	err = persist(ctx, func() (err error) {
		file, err = os.Open(path)
		return err
	})
	if err != nil {
		return nil, err
	}
	return file, nil
}

// List implements Bucket.
func (f Folder) List(ctx context.Context, folder string) (objects []Object, err error) {
	err = persist(ctx, func() (err error) {
		objects, err = f.list(folder)
		return err
	})
	return objects, err
}

func (f Folder) list(folder string) ([]Object, error) {
	root, err := f.path(folder)
	if err != nil {
		return nil, err
	}
	var objects []Object
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil && !entry.IsDir() {
			if info, err = entry.Info(); err == nil {
				objects = append(objects, Object{folder + filepath.ToSlash(path[len(root):]), info.Size(), info.ModTime()})
			}
		}
		return unlessMissing(err)
	})
	slices.SortFunc(objects, func(a, b Object) int { return strings.Compare(a.Key, b.Key) })
	return objects, err
}

// Delete implements Bucket.
func (f Folder) Delete(ctx context.Context, key string) error {
	path, err := f.path(key)
	if err != nil {
		return err
	}
	if err := persist(ctx, func() error { return os.Remove(path) }); err != nil {
		return unlessMissing(err)
	}
	// Folders below the top ones go when they are empty. Removing one that is not fails, which ends the climb.
	for depth := strings.Count(key, "/"); depth > 1 && os.Remove(filepath.Dir(path)) == nil; depth-- {
		path = filepath.Dir(path)
	}
	return nil
}
