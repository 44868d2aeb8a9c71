package bucket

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
	"strings"

	"github.com/ldfpg/ldfpg/step"
)

// PendingFolder is where a Folder keeps a file while it is written.
const PendingFolder = "pending"

// Folder is a Bucket in a directory. It makes the directory on the first write.
type Folder struct {
	Dir string
	// Volatile, if set, picks the objects that need not outlast a power cut. They are not synced.
	Volatile func(key string) bool
}

// Path returns the file or directory that a key stands for.
func (f Folder) Path(key string) (string, error) {
	if err := CheckKey(key); err != nil {
		return "", err
	}
	return filepath.Join(f.Dir, filepath.FromSlash(key)), nil
}

func (f Folder) isDurable(key string) bool { return f.Volatile == nil || !f.Volatile(key) }

// Put implements Bucket.
func (f Folder) Put(_ context.Context, key string, content io.ReadSeeker, size int64) error {
	return f.write(key, content, size, os.Rename)
}

// Create implements Bucket. Unlike a rename, a link fails if its name is taken.
func (f Folder) Create(_ context.Context, key string, content []byte) error {
	return f.write(key, bytes.NewReader(content), int64(len(content)), os.Link)
}

// namer gives a finished file its final name.
type namer func(pending, path string) error

// write goes in the order that survives a crash: fill a temporary file, sync and close it, give it
// its name, and sync the directory.
func (f Folder) write(key string, content io.ReadSeeker, size int64, name namer) error {
	path, err := f.Path(key)
	if err != nil {
		return err
	}
	if _, err := content.Seek(0, io.SeekStart); err != nil {
		return step.Permanent(err)
	}
	file, err := f.createPending()
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := f.fill(file, key, content, size); err != nil {
		return errors.Join(err, file.Close())
	}
	if err := file.Close(); err != nil {
		return err
	}
	if err := publish(file.Name(), path, name); err != nil {
		return err
	}
	if !f.isDurable(key) {
		return nil
	}
	// The directory is gone if another has deleted the object already.
	return ignoreMissing(syncDir(filepath.Dir(path)))
}

func (f Folder) createPending() (*os.File, error) {
	dir := filepath.Join(f.Dir, PendingFolder)
	if err := MakeDir(dir); err != nil {
		return nil, err
	}
	// Objects never change, so their files are read-only.
	return os.OpenFile(filepath.Join(dir, rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o444)
}

func (f Folder) fill(file *os.File, key string, content io.Reader, size int64) error {
	written, err := io.Copy(file, content)
	if err != nil {
		return err
	}
	if written != size {
		return step.Permanent(fmt.Errorf("%s: got %d bytes of %d", key, written, size))
	}
	if err := shareWithGroup(file.Name(), groupMayRead); err != nil {
		return err
	}
	if !f.isDurable(key) {
		return nil
	}
	return file.Sync()
}

// publish makes a file's directory and names the file. A Delete may remove the empty directory
// between the two, and then both are done again.
func publish(pending, path string, name namer) error {
	const mostRounds = 4
	var err error
	for range mostRounds {
		err = MakeDir(filepath.Dir(path))
		if err == nil {
			err = name(pending, path)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return err
}

// Open implements Bucket.
func (f Folder) Open(_ context.Context, key string) (io.ReadCloser, error) {
	path, err := f.Path(key)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// List implements Bucket. It leaves out whatever is deleted while it lists.
func (f Folder) List(_ context.Context, folder string) ([]Object, error) {
	root, err := f.Path(folder)
	if err != nil {
		return nil, err
	}
	var objects []Object
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return ignoreMissing(err)
		}
		if entry.IsDir() {
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return ignoreMissing(err)
		}
		key := folder + filepath.ToSlash(strings.TrimPrefix(path, root))
		objects = append(objects, Object{Key: key, Size: info.Size(), Modified: info.ModTime()})
		return nil
	})
	if err != nil {
		return nil, err
	}
	SortByKey(objects)
	return objects, nil
}

// Delete implements Bucket. Directories below the top ones go too, once they are empty.
func (f Folder) Delete(_ context.Context, key string) error {
	path, err := f.Path(key)
	if err != nil {
		return err
	}
	if err := os.Remove(path); err != nil {
		return ignoreMissing(err)
	}
	for depth := strings.Count(key, "/"); depth > 1; depth-- {
		path = filepath.Dir(path)
		if wasEmpty := os.Remove(path) == nil; !wasEmpty {
			break
		}
	}
	return nil
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
