package userfiles

import (
	"os"
	"reflect"
	"slices"

	"github.com/gofrs/flock"
)

// change is what is to happen to a folder.
type change struct {
	// files are to be written, and stale has the names of those to delete.
	files []File
	stale []string
	// ledger is the one to write. It is nil if the folder's own stays as it is.
	ledger *Ledger
	// earlier has the digests of the program's files that are there now.
	earlier map[string]string
}

// leaving returns the names whose present files are to go.
func (c *change) leaving() []string {
	names := slices.Clone(c.stale)
	for _, file := range c.files {
		names = append(names, file.Name)
	}
	return names
}

// isNeededIn reports whether the change would alter anything in a folder.
func (c *change) isNeededIn(dir string) bool {
	if len(c.files) > 0 || len(c.stale) > 0 {
		return true
	}
	return c.ledger != nil && !reflect.DeepEqual(*c.ledger, ReadLedger(dir))
}

// change decides on a change and makes it. If that fails, it leaves no new folder behind.
func (f Folder) change(decide func() (*change, error)) error {
	existing := nearestExisting(f.Dir)
	if err := os.MkdirAll(f.Dir, 0o777); err != nil {
		return f.unwritable(err)
	}
	if err := f.changeUnderLock(decide); err != nil {
		removeEmpty(f.Dir, existing)
		return err
	}
	return nil
}

// changeUnderLock keeps other commands out from the decision to the last move.
func (f Folder) changeUnderLock(decide func() (*change, error)) error {
	lock := flock.New(f.Dir, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	// Some cluster file systems have no locks, and must still get their results. But without the
	// lock, a staging folder may be that of a command that still runs.
	if err := lock.Lock(); err == nil {
		f.clearStaging()
	}
	decided, err := decide()
	if err != nil {
		return err
	}
	if !decided.isNeededIn(f.Dir) {
		return nil
	}
	return f.apply(decided)
}

// apply writes the new files to a staging folder, and then swaps them for the old ones.
func (f Folder) apply(c *change) error {
	staged, err := f.newStaging()
	if err != nil {
		return err
	}
	defer os.RemoveAll(staged.dir)
	before := f.marks(c.leaving())
	for i, file := range c.files {
		if err := f.stage(file, staged.incoming(i)); err != nil {
			return err
		}
	}
	// Staging can be a long download, and the user may have saved a file meanwhile.
	for name, mark := range f.marks(c.leaving()) {
		if mark != before[name] && !f.Force {
			return notOurs(f.path(name))
		}
	}
	s := swap{folder: f, change: c, staging: staged}
	if err := s.perform(); err != nil {
		s.rollBack()
		return f.unwritable(err)
	}
	return nil
}

// marks returns the size and time of those files that exist.
func (f Folder) marks(names []string) map[string]string {
	marks := map[string]string{}
	for _, name := range names {
		if info, err := os.Lstat(f.path(name)); err == nil {
			marks[name] = markOf(info)
		}
	}
	return marks
}
