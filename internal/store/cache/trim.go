package cache

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"
)

// entryName is the form of the cache's own folders. The user may have others beside them.
var entryName = regexp.MustCompile(`^[0-9a-f]{64}$`)

// reservation is room for an entry that is about to be filled.
type reservation struct {
	dir  string
	size int64
}

// usage is how large an entry is, and when it was last claimed.
type usage struct {
	dir  string
	size int64
	used time.Time
}

// trim evicts the entries that were used longest ago, until the rest are within the limit.
func (c Cache) trim(reserved reservation) error {
	entries, err := c.measure()
	if err != nil {
		return err
	}
	var total int64
	for i := range entries {
		entry := &entries[i]
		if entry.dir == reserved.dir {
			entry.size = max(entry.size, reserved.size)
		}
		total += entry.size
	}
	var failures []error
	for _, entry := range entries {
		if total <= c.Limit {
			break
		}
		evicted, err := evictIfFree(entry.dir)
		if err != nil {
			failures = append(failures, err) // The other entries can still go.
		}
		if evicted {
			total -= entry.size
		}
	}
	return errors.Join(failures...)
}

// measure returns the entries, with the one that was used longest ago first.
func (c Cache) measure() ([]usage, error) {
	folders, err := os.ReadDir(c.Dir)
	if err != nil {
		return nil, err
	}
	var entries []usage
	for _, folder := range folders {
		if !folder.IsDir() || !entryName.MatchString(folder.Name()) {
			continue
		}
		info, err := folder.Info()
		if err != nil {
			continue // Another process has evicted it.
		}
		dir := filepath.Join(c.Dir, folder.Name())
		entries = append(entries, usage{dir: dir, size: sizeOf(dir), used: info.ModTime()})
	}
	slices.SortFunc(entries, func(a, b usage) int { return a.used.Compare(b.used) })
	return entries, nil
}

// sizeOf adds up the files in a folder. It ignores errors, as another process may be evicting it.
func sizeOf(dir string) int64 {
	var size int64
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}

// evictIfFree removes an entry, unless it is in use or another process has removed it.
func evictIfFree(dir string) (evicted bool, err error) {
	lock := lockOf(dir)
	free, _ := lock.TryLock() // A folder that cannot be locked counts as in use.
	if !free || checkStillThere(lock) != nil {
		return false, lock.Unlock()
	}
	return true, errors.Join(os.RemoveAll(dir), lock.Unlock())
}
