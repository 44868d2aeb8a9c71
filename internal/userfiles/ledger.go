package userfiles

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"
)

// LedgerFile lists the files that a run wrote to a folder.
const LedgerFile = ".ldfpg-files.json"

// Ledger is what that file holds.
type Ledger struct {
	Format int    `json:"format"`
	Run    string `json:"run"`
	// Files has the digest of each file, by name.
	Files map[string]string `json:"files"`
	// Earlier has those of the run before, while they are being replaced.
	Earlier map[string]string `json:"earlier,omitempty"`
}

// ReadLedger returns a folder's ledger. It is empty if there is none that can be read.
func ReadLedger(dir string) Ledger {
	var l Ledger
	text, err := os.ReadFile(filepath.Join(dir, LedgerFile))
	if err != nil || json.Unmarshal(text, &l) != nil {
		return Ledger{}
	}
	return l
}

func (l Ledger) write(dir string) error {
	text, err := json.MarshalIndent(l, "", "  ")
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(dir, LedgerFile), append(text, '\n'), 0o666, renameio.WithTempDir(dir))
}

// lists reports whether a file is one that the program wrote, and no one has changed.
func (l Ledger) lists(name, digest string) bool {
	return digest != "" && (l.Files[name] == digest || l.Earlier[name] == digest)
}

// Adopt enters those of a run's files into the ledger that the folder holds unchanged.
func (f Folder) Adopt(run string, files []File) error {
	held := map[string]string{}
	for _, file := range files {
		if f.digest(file.Name) == file.SHA256 {
			held[file.Name] = file.SHA256
		}
	}
	if len(held) == 0 {
		return nil
	}
	l := ReadLedger(f.Dir)
	maps.Copy(held, l.Files)
	adopted := Ledger{Format: 1, Run: cmp.Or(l.Run, run), Files: held}
	if err := adopted.write(f.Dir); err != nil {
		return f.unwritable(err)
	}
	return nil
}

// Check finds out before any work whether files of these names can be written without harm. It leaves nothing behind.
func (f Folder) Check(names []string) error {
	l := ReadLedger(f.Dir)
	for _, name := range names {
		if err := f.checkTarget(name, l.lists); err != nil {
			return err
		}
	}
	probe, err := os.CreateTemp(existingParent(f.Dir), ".ldfpg-")
	if err != nil {
		return f.unwritable(err)
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// existingParent returns the folder itself, or else the nearest above it that exists.
func existingParent(dir string) string {
	for dir = filepath.Clean(dir); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); err == nil {
			break
		}
	}
	return dir
}

// Own returns the digests of the program's files in the folder, by name.
func (f Folder) Own() map[string]string {
	l := ReadLedger(f.Dir)
	own := map[string]string{}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(l.Files)), slices.Collect(maps.Keys(l.Earlier))) {
		if !fs.ValidPath(name) || own[name] != "" {
			continue
		}
		if digest := f.digest(name); l.lists(name, digest) {
			own[name] = digest
		}
	}
	return own
}

// Replace makes the folder hold a run's files in place of any earlier run's, or leaves it as it was.
// The user's own files stay.
func (f Folder) Replace(run string, files []File) error {
	return f.change(func() (*change, error) {
		next := Ledger{Format: 1, Run: run, Files: map[string]string{}}
		for _, file := range files {
			next.Files[file.Name] = file.SHA256
		}
		own := f.Own()
		c := &change{files: f.changed(files), ledger: &next, earlier: own}
		for _, file := range c.files {
			if err := f.checkTarget(file.Name, func(name, _ string) bool { return own[name] != "" }); err != nil {
				return nil, err
			}
		}
		for _, name := range slices.Sorted(maps.Keys(own)) {
			switch {
			case next.Files[name] != "":
			case f.isInput(name):
				next.Files[name] = own[name]
			default:
				c.stale = append(c.stale, name)
			}
		}
		return c, nil
	})
}
