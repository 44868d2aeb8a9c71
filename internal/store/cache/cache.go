// Package cache keeps the folders that were downloaded from a bucket, up to a limit.
//
// Processes share a cache. An entry is in use while someone has a shared lock on its folder, and
// only entries in use take the cache past its limit.
package cache

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/ldfpg/ldfpg/internal/store/digest"
)

// Cache is a folder with a subfolder for each entry.
type Cache struct {
	Dir   string
	Limit int64 // in bytes
}

// Entry is a folder of the cache that is in use.
type Entry struct {
	Dir   string
	cache Cache
	lock  *flock.Flock
}

// Claim returns the entry for the files from some source, having made room for so many bytes in it.
// The entry keeps what it held before, and stays until it is released.
func (c Cache) Claim(ctx context.Context, source string, size int64) (*Entry, error) {
	dir := filepath.Join(c.Dir, digest.Of([]byte(source)))
	lock, err := makeAndShare(ctx, dir)
	if err != nil {
		return nil, err
	}
	entry := &Entry{Dir: dir, cache: c, lock: lock}
	// A folder's time says when it was last used.
	if err := os.Chtimes(dir, time.Time{}, time.Now()); err != nil {
		return nil, errors.Join(err, entry.Release())
	}
	if err := c.trim(reservation{dir: dir, size: size}); err != nil {
		return nil, errors.Join(err, entry.Release())
	}
	return entry, nil
}

// Release lets the cache evict the entry.
func (e *Entry) Release() error {
	if err := e.lock.Unlock(); err != nil {
		return err
	}
	return e.cache.trim(reservation{})
}

// makeAndShare makes a folder and takes a shared lock on it. It starts again if the folder is
// evicted in between.
func makeAndShare(ctx context.Context, dir string) (*flock.Flock, error) {
	for {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
		lock, err := share(ctx, dir)
		if !errors.Is(err, fs.ErrNotExist) {
			return lock, err
		}
	}
}

func share(ctx context.Context, dir string) (*flock.Flock, error) {
	const pause = 10 * time.Millisecond
	lock := lockOf(dir)
	if _, err := lock.TryRLockContext(ctx, pause); err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	if err := checkStillThere(lock); err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	return lock, nil
}

func lockOf(dir string) *flock.Flock { return flock.New(dir, flock.SetFlag(os.O_RDONLY)) }

// checkStillThere gives fs.ErrNotExist if the folder was evicted while its lock was waited for.
func checkStillThere(lock *flock.Flock) error {
	locked, err := lock.Stat()
	if err != nil {
		return err
	}
	present, err := os.Stat(lock.Path())
	if err != nil || !os.SameFile(locked, present) {
		return fs.ErrNotExist
	}
	return nil
}
