package execstep

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ldfpg/ldfpg/step"
)

// maxCheckpoint limits the checkpoint folder, which passes through memory.
const maxCheckpoint = 2 << 30

// entry is a file, a folder or a symbolic link as a listing found it.
type entry struct {
	name string // from the listed folder, which is "."
	info fs.FileInfo
	id   fileID
	// changed is set by the system at any change, even one that keeps the size and the
	// modification time.
	changed unix.Timespec
}

// fileID is the same for all hard links to a file.
type fileID struct{ device, inode uint64 }

func (e entry) same(other entry) bool {
	sameFile := e.name == other.name && e.id == other.id
	return sameFile && e.changed == other.changed && e.info.Size() == other.info.Size()
}

// listing is what a folder holds, with each folder before its entries.
type listing struct {
	entries []entry
	leftOut []string // sockets, pipes and devices, which mean nothing without their process or machine
	bytes   int64    // of its files, with those that have several names counted once
}

func (l listing) same(other listing) bool {
	return slices.EqualFunc(l.entries, other.entries, entry.same)
}

// list follows no link. A folder that has been removed counts as empty.
func list(dir string) (listing, error) {
	info, err := os.Lstat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return listing{}, nil
	}
	if err != nil {
		return listing{}, err
	}
	if !info.IsDir() {
		return listing{}, step.Permanent(errors.New("$LDFPG_CHECKPOINT is no longer a folder; do not replace it"))
	}
	var l listing
	counted := map[fileID]bool{}
	err = filepath.WalkDir(dir, func(path string, found fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name, err := filepath.Rel(dir, path)
		if err != nil {
			return err
		}
		if !canBeStored(found.Type()) {
			l.leftOut = append(l.leftOut, name)
			return nil
		}
		e, err := describe(path, name)
		if err != nil {
			return err
		}
		l.entries = append(l.entries, e)
		if e.info.Mode().IsRegular() && !counted[e.id] {
			counted[e.id] = true
			l.bytes += e.info.Size()
		}
		if l.bytes > maxCheckpoint {
			const tooLarge = "$LDFPG_CHECKPOINT holds more than the limit of %d GiB; keep less there"
			return step.Permanent(fmt.Errorf(tooLarge, maxCheckpoint>>30))
		}
		return nil
	})
	return l, err
}

func canBeStored(kind fs.FileMode) bool {
	return kind.IsRegular() || kind == fs.ModeDir || kind == fs.ModeSymlink
}

func describe(path, name string) (entry, error) {
	var stat unix.Stat_t // the standard library's has other fields on each system
	if err := unix.Lstat(path, &stat); err != nil {
		return entry{}, &fs.PathError{Op: "lstat", Path: path, Err: err}
	}
	info, err := os.Lstat(path)
	if err != nil {
		return entry{}, err
	}
	id := fileID{device: uint64(stat.Dev), inode: stat.Ino} //nolint:unconvert // it is signed on macOS
	return entry{name: name, info: info, id: id, changed: stat.Ctim}, nil
}
