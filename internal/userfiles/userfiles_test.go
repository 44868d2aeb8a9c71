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

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/ldfpg/ldfpg/internal/store/digest"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// texts has the content of some files, by name.
type texts map[string]string

func (t texts) files() []File {
	var files []File
	for _, name := range slices.Sorted(maps.Keys(t)) {
		files = append(files, Bytes(name, []byte(t[name])))
	}
	return files
}

// checkFolder fails unless a folder holds just these files, besides its ledger.
func checkFolder(t rapid.TB, dir string, want texts) {
	t.Helper()
	got := texts{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if name != LedgerFile {
			got[name] = string(Read(t, dir, name))
		}
		return nil
	})
	OK(t, err)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the folder (-want +got):\n%s", diff)
	}
}

func brokenFile(name string) File {
	write := func(io.Writer) error { return errors.New("the disk is full") }
	return File{Name: name, SHA256: "none", WriteTo: write}
}

// folderModel is a folder, and what it should hold.
type folderModel struct {
	folder Folder
	ofUser texts
	ofRun  texts
}

var someName = rapid.SampledFrom([]string{"a", "b", "deep/c", "deep/d"})

func (m *folderModel) userWrites(t *rapid.T) {
	name := someName.Draw(t, "name")
	Write(t, m.folder.Dir, name, "the user's")
	m.ofUser[name] = "the user's"
	delete(m.ofRun, name)
}

func (m *folderModel) runIsExported(t *rapid.T) {
	someContent := rapid.SampledFrom([]string{"1", "2", "3"})
	next := texts(rapid.MapOfN(someName, someContent, 1, 4).Draw(t, "files"))
	m.folder.Force = rapid.Bool().Draw(t, "force")
	breaks := rapid.Bool().Draw(t, "a write fails")

	names := slices.Collect(maps.Keys(next))
	isUsers := func(name string) bool { return m.ofUser[name] != "" }
	clashes := slices.ContainsFunc(names, isUsers) && !m.folder.Force
	Equal(t, "the check refuses", m.folder.Check(names) != nil, clashes)

	files := next.files()
	if breaks {
		files = append(files, brokenFile("last"))
	}
	err := m.folder.Replace("run", files)
	Equal(t, "it fails", err != nil, clashes || breaks)
	if err != nil {
		return
	}
	m.ofRun = next
	for _, name := range names {
		delete(m.ofUser, name)
	}
}

func (m *folderModel) check(t *rapid.T) {
	want := maps.Clone(m.ofUser)
	maps.Copy(want, m.ofRun)
	checkFolder(t, m.folder.Dir, want)
}

func TestAFolderHoldsOneRunsFilesAndAllOfTheUsers(t *testing.T) {
	root := t.TempDir()
	Property(t, func(t *rapid.T) {
		dir := Must(os.MkdirTemp(root, ""))(t)
		model := &folderModel{folder: Folder{Dir: dir}, ofUser: texts{}, ofRun: texts{}}
		t.Repeat(map[string]func(*rapid.T){
			"the user writes or edits a file": model.userWrites,
			"a run is exported":               model.runIsExported,
			"":                                model.check,
		})
	})
}

func TestAMoveThatFailsIsUndone(t *testing.T) {
	folder := Folder{Dir: t.TempDir()}
	first := texts{"a": "1", "b": "1"}
	OK(t, folder.Replace("first", first.files()))

	impossible := texts{"a": "2", "c": "2", "c/below a file": "2"}
	Refused(t, folder.Replace("second", impossible.files()), "cannot be written")
	checkFolder(t, folder.Dir, first)
	Equal(t, "its run", ReadLedger(folder.Dir).Run, "first")
}

func TestAFailureLeavesNoNewFolder(t *testing.T) {
	root := t.TempDir()
	folder := Folder{Dir: filepath.Join(root, "new", "out")}
	Refused(t, folder.Replace("run", []File{brokenFile("a")}), "full")
	entries := Must(os.ReadDir(root))(t)
	Equal(t, "entries", len(entries), 0)
}

func TestNotEvenForceTouchesAnInputOrFollowsALink(t *testing.T) {
	folder := Folder{Dir: t.TempDir()}
	OK(t, folder.Replace("first", texts{"input": "1"}.files()))
	elsewhere := Write(t, t.TempDir(), "md.xtc", "precious")
	OK(t, os.Symlink(elsewhere, folder.path("link")))
	Refused(t, folder.Check([]string{"link"}), "--force")

	folder.Force = true
	folder.Inputs = []string{folder.path("input")}
	Refused(t, folder.Replace("second", texts{"input": "2"}.files()), "is an input")
	OK(t, folder.Replace("second", texts{"link": "2"}.files()))
	checkFolder(t, folder.Dir, texts{"input": "1", "link": "2"})
	Equal(t, "what the link led to", string(Read(t, elsewhere)), "precious")
}

func TestALedgerCannotLeadOutOfItsFolder(t *testing.T) {
	root := t.TempDir()
	outside := Write(t, root, "outside", "1")
	folder := Folder{Dir: filepath.Join(root, "out")}
	edited := `{"run": "x", "files": {"../outside": "` + digest.Of([]byte("1")) + `"}}`
	Write(t, folder.Dir, LedgerFile, edited)

	OK(t, folder.Replace("run", texts{"a": "1"}.files()))
	Equal(t, "the file outside", string(Read(t, outside)), "1")
}

func TestAddingReplacesAFileOnlyByForce(t *testing.T) {
	folder := Folder{Dir: t.TempDir()}
	OK(t, folder.Replace("run", texts{"a": "1"}.files()))
	OK(t, folder.Add(texts{"a": "1", "b": "1"}.files()))
	Refused(t, folder.Add(texts{"a": "2", "c": "2"}.files()), "--force")
	checkFolder(t, folder.Dir, texts{"a": "1", "b": "1"})

	folder.Force = true
	OK(t, folder.Add(texts{"a": "2"}.files()))
	checkFolder(t, folder.Dir, texts{"a": "2", "b": "1"})
}

func TestOnlyUnchangedFilesAreAdopted(t *testing.T) {
	folder := Folder{Dir: t.TempDir()}
	Write(t, folder.Dir, "same", "1")
	Write(t, folder.Dir, "edited", "the user's")
	OK(t, folder.Adopt("first", texts{"same": "1", "edited": "1"}.files()))

	OK(t, folder.Replace("second", texts{"new": "2"}.files()))
	checkFolder(t, folder.Dir, texts{"edited": "the user's", "new": "2"})
}

func TestASingleFileIsTheProgramsUntilItIsChanged(t *testing.T) {
	dir := t.TempDir()
	path := Write(t, dir, "more.xtc", "1")
	Refused(t, CheckSingle(path, false), "more.xtc", "--force")
	OK(t, CheckSingle(path, true))

	Mark(path)
	if storedMark(path) == "" {
		t.Skip("this file system has no extended attributes")
	}
	OK(t, CheckSingle(path, false))
	Write(t, dir, "more.xtc", "edited")
	Refused(t, CheckSingle(path, false), "--force")
}

func TestAFileThatIsSavedDuringADownloadStays(t *testing.T) {
	folder := Folder{Dir: t.TempDir()}
	userSaves := func(io.Writer) error {
		Write(t, folder.Dir, "a", "the user's")
		return nil
	}
	download := File{Name: "a", SHA256: "none", WriteTo: userSaves}
	Refused(t, folder.Replace("run", []File{download}), "--force")
	checkFolder(t, folder.Dir, texts{"a": "the user's"})
}
