package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
)

// cache holds folders downloaded from a bucket. Processes share it: a folder is in use while someone
// has a shared lock on it, and only folders in use take it past its limit.
type cache struct {
	dir   string
	limit int64
}

var cacheEntry = form(digestForm)

// claim returns an entry's folder, having made room for so many bytes in it.
func (c cache) claim(ctx context.Context, name string, size int64) (Local, error) {
	dir := filepath.Join(c.dir, name)
	for {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return Local{}, err
		}
		lock := lockFolder(dir)
		_, err := lock.TryRLockContext(ctx, 10*time.Millisecond)
		if err == nil {
			err = stillThere(lock)
		}
		if err == nil {
			err = errors.Join(os.Chtimes(dir, time.Time{}, time.Now()), c.trim(name, size))
			return Local{dir, func() error { return errors.Join(lock.Unlock(), c.trim("", 0)) }}, err
		}
		if unlockErr := lock.Unlock(); !missing(err) || unlockErr != nil {
			return Local{}, errors.Join(err, unlockErr)
		}
	}
}

func lockFolder(dir string) *flock.Flock { return flock.New(dir, flock.SetFlag(os.O_RDONLY)) }

// stillThere fails if the folder was evicted while its lock was waited for.
func stillThere(lock *flock.Flock) error {
	held, err := lock.Stat()
	if err != nil {
		return err
	}
	if now, err := os.Stat(lock.Path()); err != nil || !os.SameFile(held, now) {
		return fs.ErrNotExist
	}
	return nil
}

// trim evicts the entries used longest ago, counting the named one as at least so large.
func (c cache) trim(growing string, size int64) error {
	type entry struct {
		dir  string
		size int64
		used time.Time
	}
	listed, err := os.ReadDir(c.dir)
	var entries []entry
	var total int64
	for _, folder := range listed {
		info, err := folder.Info()
		if err != nil {
			continue // another process evicted it
		}
		if !folder.IsDir() || !cacheEntry.MatchString(folder.Name()) {
			continue // the home may be a folder in which the user has a "cache" of their own
		}
		e := entry{dir: filepath.Join(c.dir, folder.Name()), used: info.ModTime()}
		files, _ := Folder(c.dir).list(folder.Name()) // likewise
		for _, f := range files {
			e.size += f.Size
		}
		if folder.Name() == growing {
			e.size = max(e.size, size)
		}
		entries, total = append(entries, e), total+e.size
	}
	slices.SortFunc(entries, func(a, b entry) int { return a.used.Compare(b.used) })
	for _, e := range entries {
		if total <= c.limit {
			break
		}
		lock := lockFolder(e.dir)
		if free, _ := lock.TryLock(); free && stillThere(lock) == nil {
			err, total = errors.Join(err, os.RemoveAll(e.dir)), total-e.size
		}
		err = errors.Join(err, lock.Unlock())
	}
	return err
}
