package engine

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"regexp"

	"github.com/gofrs/flock"

	"github.com/ldfpg/ldfpg/internal/disk"
	"github.com/ldfpg/ldfpg/step"
)

// home is the absolute path of the folder in which a machine keeps what is its own.
type home string

func findHome(path string) (home, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return "", step.BadInput("the home %s is a file; set LDFPG_HOME to a folder", path)
	}
	return home(path), nil
}

func (h home) store() string   { return filepath.Join(string(h), "store") }
func (h home) cache() string   { return filepath.Join(string(h), "cache") }
func (h home) server() string  { return filepath.Join(string(h), "server") }
func (h home) runs() string    { return filepath.Join(string(h), "runs") }
func (h home) workers() string { return filepath.Join(string(h), "workers") }

func (h home) unwritable(cause error) error {
	return step.BadInput("the home %s cannot be written (%v); make room there, or set LDFPG_HOME to a folder that can",
		string(h), cause)
}

// workFolderName matches the folders of team workers. The home may be a folder in which the user keeps
// "workers" of their own, and those must not be deleted.
var workFolderName = regexp.MustCompile(`^work-[A-Z2-7]{26}$`)

// workFolder holds a team worker's working files. It stays locked while the worker lives.
type workFolder struct{ lock *flock.Flock }

func lockOn(dir string) *flock.Flock { return flock.New(dir, flock.SetFlag(os.O_RDONLY)) }

// claimWorkFolder makes a folder for a team worker, and deletes those of workers that were killed.
func (h home) claimWorkFolder() (workFolder, error) {
	if err := os.MkdirAll(h.workers(), 0o700); err != nil {
		return workFolder{}, h.unwritable(err)
	}
	// This keeps another worker from deleting the new folder before it is locked.
	guard := lockOn(h.workers())
	if err := guard.Lock(); err != nil {
		return workFolder{}, err
	}
	defer guard.Close()
	if err := h.removeAbandonedWork(); err != nil {
		return workFolder{}, err
	}
	dir := filepath.Join(h.workers(), "work-"+rand.Text())
	if err := os.Mkdir(dir, 0o700); err != nil {
		return workFolder{}, err
	}
	own := workFolder{lock: lockOn(dir)}
	return own, own.lock.Lock()
}

func (h home) removeAbandonedWork() error {
	entries, err := os.ReadDir(h.workers())
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !entry.IsDir() || !workFolderName.MatchString(entry.Name()) {
			continue
		}
		other := workFolder{lock: lockOn(filepath.Join(h.workers(), entry.Name()))}
		isAbandoned, _ := other.lock.TryLock() // a folder that cannot be locked is left alone
		if !isAbandoned {
			continue
		}
		if err := other.remove(); err != nil {
			return err
		}
	}
	return nil
}

func (w workFolder) path() string { return w.lock.Path() }

func (w workFolder) remove() error {
	err := disk.RemoveTree(w.path())
	return errors.Join(err, w.lock.Close())
}
