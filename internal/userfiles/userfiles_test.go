package userfiles

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// contents returns the files of a folder but its ledger.
func contents(t rapid.TB, dir string) map[string]string {
	all := map[string]string{}
	OK(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && name != LedgerFile {
			all[name] = string(Read(t, dir, name))
		}
		return err
	}))
	return all
}

func filesOf(named map[string]string) (files []File) {
	for _, name := range slices.Sorted(maps.Keys(named)) {
		files = append(files, Bytes(name, []byte(named[name])))
	}
	return files
}

var errFull = errors.New("the disk is full")

func TestAFolderHoldsOneRunsFilesAndAllOfTheUsers(t *testing.T) {
	root := t.TempDir()
	Property(t, func(t *rapid.T) {
		folder := Folder{Dir: Must(os.MkdirTemp(root, ""))(t)}
		name := rapid.SampledFrom([]string{"a", "b", "deep/c", "deep/d"})
		users, runs := map[string]string{}, map[string]string{}
		t.Repeat(map[string]func(*rapid.T){
			"the user writes or edits a file": func(t *rapid.T) {
				edited := name.Draw(t, "name")
				Write(t, folder.Dir, edited, "the user's")
				users[edited] = "the user's"
				delete(runs, edited)
			},
			"a run is exported": func(t *rapid.T) {
				next := rapid.MapOfN(name, rapid.SampledFrom([]string{"1", "2", "3"}), 1, 4).Draw(t, "files")
				files := filesOf(next)
				folder.Force = rapid.Bool().Draw(t, "force")
				breaks := rapid.Bool().Draw(t, "a write fails")
				if breaks {
					files = append(files, File{Name: "last", SHA256: "none", WriteTo: func(io.Writer) error { return errFull }})
				}
				clashes := slices.ContainsFunc(files, func(f File) bool { return users[f.Name] != "" }) && !folder.Force
				Equal(t, "the check refuses", folder.Check(slices.Collect(maps.Keys(next))) != nil, clashes)
				err := folder.Replace("run", files)
				Equal(t, "it fails", err != nil, clashes || breaks)
				if err == nil {
					runs = next
					maps.DeleteFunc(users, func(name, _ string) bool { return next[name] != "" })
				}
			},
			"": func(t *rapid.T) {
				wanted := maps.Clone(users)
				maps.Copy(wanted, runs)
				Equal(t, "the folder", contents(t, folder.Dir), wanted)
			},
		})
	})
}

func TestAMoveThatFailsIsUndone(t *testing.T) {
	folder := Folder{Dir: t.TempDir()}
	first := map[string]string{"a": "1", "b": "1"}
	OK(t, folder.Replace("first", filesOf(first)))
	Refused(t, folder.Replace("second", filesOf(map[string]string{"a": "2", "c": "2", "c/below a file": "2"})), "cannot be written")
	Equal(t, "the folder", contents(t, folder.Dir), first)
	Equal(t, "its run", ReadLedger(folder.Dir).Run, "first")
}

func TestAFailureLeavesNoNewFolder(t *testing.T) {
	root := t.TempDir()
	broken := File{Name: "a", SHA256: "none", WriteTo: func(io.Writer) error { return errFull }}
	Refused(t, Folder{Dir: filepath.Join(root, "new", "out")}.Replace("run", []File{broken}), "full")
	Equal(t, "entries", len(Must(os.ReadDir(root))(t)), 0)
}

func TestNotEvenForceTouchesAnInputOrFollowsALink(t *testing.T) {
	folder, elsewhere := Folder{Dir: t.TempDir()}, Write(t, t.TempDir(), "md.xtc", "precious")
	OK(t, folder.Replace("first", filesOf(map[string]string{"input": "1"})))
	OK(t, os.Symlink(elsewhere, folder.path("link")))
	Refused(t, folder.Check([]string{"link"}), "--force")

	folder.Force, folder.Inputs = true, []string{folder.path("input")}
	Refused(t, folder.Replace("second", filesOf(map[string]string{"input": "2"})), "is an input")
	OK(t, folder.Replace("second", filesOf(map[string]string{"link": "2"})))
	Equal(t, "the folder", contents(t, folder.Dir), map[string]string{"input": "1", "link": "2"})
	Equal(t, "what the link led to", string(Read(t, elsewhere)), "precious")
}

func TestALedgerCannotLeadOutOfItsFolder(t *testing.T) {
	root := t.TempDir()
	outside, folder := Write(t, root, "outside", "1"), Folder{Dir: filepath.Join(root, "out")}
	Write(t, folder.Dir, LedgerFile, `{"run": "x", "files": {"../outside": "`+Bytes("", []byte("1")).SHA256+`"}}`)
	OK(t, folder.Replace("run", filesOf(map[string]string{"a": "1"})))
	Equal(t, "the file outside", string(Read(t, outside)), "1")
}

func TestASingleFileIsTheProgramsUntilItIsChanged(t *testing.T) {
	path := Write(t, t.TempDir(), "more.xtc", "1")
	Refused(t, CheckSingle(path, false), "more.xtc", "--force")
	OK(t, CheckSingle(path, true))
	Mark(path)
	if CheckSingle(path, false) != nil {
		t.Skip("this file system has no extended attributes")
	}
	Write(t, path, "", "edited")
	Refused(t, CheckSingle(path, false), "--force")
}

func TestAFileThatIsSavedDuringADownloadStays(t *testing.T) {
	folder := Folder{Dir: t.TempDir()}
	slow := File{Name: "a", SHA256: "none", WriteTo: func(io.Writer) error {
		Write(t, folder.Dir, "a", "the user's")
		return nil
	}}
	Refused(t, folder.Replace("run", []File{slow}), "--force")
	Equal(t, "the folder", contents(t, folder.Dir), map[string]string{"a": "the user's"})
}
