package userfiles

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"

	"github.com/gofrs/flock"
)

// change is what is to happen to a folder.
type change struct {
	files []File
	stale []string // the names of files to delete
	// ledger is nil if the folder's own stays as it is. earlier has the program's files that are there now.
	ledger  *Ledger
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

const stagingPrefix = ".ldfpg-staging-"

var stagingName = regexp.MustCompile(`^` + regexp.QuoteMeta(stagingPrefix) + `[A-Z2-7]{26}$`)

// change decides on a change and makes it, while no other command changes the folder.
func (f Folder) change(decide func() (*change, error)) (err error) {
	parent := existingParent(f.Dir)
	if err := os.MkdirAll(f.Dir, 0o777); err != nil {
		return f.unwritable(err)
	}
	defer func() {
		if err != nil {
			removeEmpty(f.Dir, parent)
		}
	}()
	lock := flock.New(f.Dir, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	if lock.Lock() == nil { // some cluster file systems have no locks, and must still get their results
		f.clearStaging()
	}
	c, err := decide()
	if err != nil {
		return err
	}
	sameLedger := c.ledger == nil || reflect.DeepEqual(*c.ledger, ReadLedger(f.Dir))
	if len(c.files) == 0 && len(c.stale) == 0 && sameLedger {
		return nil
	}
	staging := filepath.Join(f.Dir, stagingPrefix+rand.Text())
	if err := os.Mkdir(staging, 0o777); err != nil {
		return f.unwritable(err)
	}
	defer os.RemoveAll(staging)
	before := f.marks(c.leaving())
	for i, file := range c.files {
		if err := f.stage(file, staged(staging, "new", i)); err != nil {
			return err
		}
	}
	// Staging can be a long download, and the user may have saved a file meanwhile.
	for name, mark := range f.marks(c.leaving()) {
		if mark != before[name] && !f.Force {
			return notOurs(f.path(name))
		}
	}
	if err := f.swap(c, staging); err != nil {
		return f.unwritable(err)
	}
	return nil
}

func staged(staging, kind string, i int) string { return filepath.Join(staging, kind+strconv.Itoa(i)) }

// clearStaging deletes what a command that was killed had staged.
func (f Folder) clearStaging() {
	entries, _ := os.ReadDir(f.Dir) // a folder that cannot be read fails further on
	for _, entry := range entries {
		if stagingName.MatchString(entry.Name()) {
			os.RemoveAll(f.path(entry.Name()))
		}
	}
}

func (f Folder) stage(file File, path string) error {
	out, err := os.Create(path)
	if err != nil {
		return f.unwritable(err)
	}
	defer out.Close()
	err = file.WriteTo(out)
	if err == nil {
		err = out.Sync()
	}
	if fault, ok := errors.AsType[*fs.PathError](err); ok && fault.Path == path {
		return f.unwritable(err)
	}
	return err
}

// swap moves all the old files out before any new one comes in, so that not even a crash leaves a mix of two runs.
// It needs no space but the ledger's, and undoes its moves on an error.
func (f Folder) swap(c *change, staging string) (err error) {
	var undo []func()
	defer func() {
		if err != nil {
			for _, back := range slices.Backward(undo) {
				back()
			}
		}
	}()
	move := func(from, to string) error {
		err := os.Rename(from, to)
		if err == nil {
			undo = append(undo, func() { _ = os.Rename(to, from) }) // the first error is the one to report
		}
		return err
	}
	if c.ledger != nil {
		before := ReadLedger(f.Dir)
		during := Ledger{Format: c.ledger.Format, Run: c.ledger.Run, Files: c.ledger.Files, Earlier: c.earlier}
		if err := during.write(f.Dir); err != nil {
			return err
		}
		undo = append(undo, func() { f.restoreLedger(before) })
	}
	for i, name := range c.leaving() {
		if err := move(f.path(name), staged(staging, "old", i)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for i, file := range c.files {
		folder := filepath.Dir(f.path(file.Name))
		parent := existingParent(folder)
		undo = append(undo, func() { removeEmpty(folder, parent) })
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return err
		}
		if err := move(staged(staging, "new", i), f.path(file.Name)); err != nil {
			return err
		}
	}
	for _, name := range c.stale {
		removeEmpty(filepath.Dir(f.path(name)), filepath.Clean(f.Dir))
	}
	if c.ledger != nil {
		_ = c.ledger.write(f.Dir) // the one that was written before lists these files too
	}
	return nil
}

func (f Folder) restoreLedger(l Ledger) {
	if l.Run == "" {
		os.Remove(f.path(LedgerFile))
		return
	}
	_ = l.write(f.Dir) // the one that is there lists its files too
}

// removeEmpty removes a folder and those above it, as far as they are empty and lie below another.
func removeEmpty(dir, below string) {
	for dir = filepath.Clean(dir); dir != below; dir = filepath.Dir(dir) {
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() || os.Remove(dir) != nil {
			return
		}
	}
}
