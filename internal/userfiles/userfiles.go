// Package userfiles writes results into the user's own folders. It never replaces or deletes a file
// that the program did not write, unless it is forced to, and it writes a set of files whole or not
// at all.
package userfiles

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/ldfpg/ldfpg/internal/store/digest"
	"github.com/ldfpg/ldfpg/step"
)

// File is a file to write.
type File struct {
	// Name is its path within the folder.
	Name    string
	SHA256  string
	WriteTo func(io.Writer) error
}

// Bytes returns a file with some content.
func Bytes(name string, content []byte) File {
	write := func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	}
	return File{Name: name, SHA256: digest.Of(content), WriteTo: write}
}

// Folder is a folder that the user named for results.
type Folder struct {
	Dir string
	// Force allows replacing files that the program did not write.
	Force bool
	// Inputs are the paths of files that the command reads. Not even Force touches them.
	Inputs []string
}

// Check finds out before any work whether files of these names can be written without harm.
// It leaves nothing behind.
func (f Folder) Check(names []string) error {
	ledger := ReadLedger(f.Dir)
	isOwn := func(name string) bool { return ledger.lists(name, f.digestOf(name)) }
	for _, name := range names {
		if err := f.checkTarget(name, isOwn); err != nil {
			return err
		}
	}
	probe, err := os.CreateTemp(nearestExisting(f.Dir), ".ldfpg-")
	if err != nil {
		return f.unwritable(err)
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// Add writes some files beside those that are there, all of them or none. It replaces a file only
// if forced to.
func (f Folder) Add(files []File) error {
	noneIsOwn := func(string) bool { return false }
	return f.change(func() (*change, error) {
		needed, err := f.needed(files, noneIsOwn)
		if err != nil {
			return nil, err
		}
		return &change{files: needed}, nil
	})
}

// Replace makes the folder hold a run's files in place of any earlier run's, or leaves it as it
// was. The user's own files stay.
func (f Folder) Replace(run string, files []File) error {
	return f.change(func() (*change, error) { return f.replacement(run, files) })
}

func (f Folder) replacement(run string, files []File) (*change, error) {
	own := f.Own()
	needed, err := f.needed(files, func(name string) bool { return own[name] != "" })
	if err != nil {
		return nil, err
	}
	next := &Ledger{Format: ledgerFormat, Run: run, Files: map[string]string{}}
	for _, file := range files {
		next.Files[file.Name] = file.SHA256
	}
	var stale []string
	for name, sum := range own {
		if next.Files[name] != "" {
			continue
		}
		if f.isInput(name) {
			next.Files[name] = sum // The file stays, and is still the program's.
		} else {
			stale = append(stale, name)
		}
	}
	slices.Sort(stale)
	return &change{files: needed, stale: stale, ledger: next, earlier: own}, nil
}

// needed returns the files that the folder does not hold yet, if all of them may be written.
func (f Folder) needed(files []File, isOwn func(name string) bool) ([]File, error) {
	var needed []File
	for _, file := range files {
		if f.holds(file) {
			continue
		}
		if err := f.checkTarget(file.Name, isOwn); err != nil {
			return nil, err
		}
		needed = append(needed, file)
	}
	return needed, nil
}

// checkTarget refuses to write a file over one that is not the program's to replace.
func (f Folder) checkTarget(name string, isOwn func(name string) bool) error {
	path := f.path(name)
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return f.unwritable(err)
	case info.IsDir():
		return step.BadInput("%s is a folder, where a file is to go; choose another --out", path)
	case f.isInput(name):
		return step.BadInput("%s is an input, and the results would replace it; choose another --out", path)
	case f.Force || isOwn(name):
		return nil
	}
	return notOurs(path)
}

func (f Folder) path(name string) string { return filepath.Join(f.Dir, filepath.FromSlash(name)) }

func (f Folder) isInput(name string) bool {
	path := f.path(name)
	return slices.ContainsFunc(f.Inputs, func(input string) bool { return SameFile(input, path) })
}

// holds reports whether the folder has a file with just that name and content.
func (f Folder) holds(file File) bool { return f.digestOf(file.Name) == file.SHA256 }

// digestOf returns the digest of a plain file, and nothing for a link or anything else.
func (f Folder) digestOf(name string) string {
	info, err := os.Lstat(f.path(name))
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	sum, _, err := digest.OfFile(f.path(name))
	if err != nil {
		return ""
	}
	return sum
}

func notOurs(path string) error {
	return step.BadInput("%s exists, and is not as this command wrote it; "+
		"choose another name for the output, or pass --force to replace it", path)
}

func (f Folder) unwritable(cause error) error {
	// The path in the cause may be that of a staged file, which means nothing to the user.
	if pathErr, ok := errors.AsType[*fs.PathError](cause); ok {
		cause = pathErr.Err
	}
	return step.BadInput("the results cannot be written to %s: %w; "+
		"make room there, or choose another --out", f.Dir, cause)
}
