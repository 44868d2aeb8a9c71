package execstep

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/nlpodyssey/safetensors"

	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

// folderOf describes all that an attempt left in its checkpoint folder, by path.
func folderOf(t *testing.T, a *attempt) map[string]string {
	OK(t, a.err)
	dir := filepath.Join(a.Work, "checkpoint")
	all := map[string]string{}
	OK(t, filepath.WalkDir(dir, func(path string, found fs.DirEntry, err error) error {
		OK(t, err)
		info := Must(found.Info())(t)
		description := fmt.Sprintf("%v, modified at %d", info.Mode(), info.ModTime().UnixNano())
		switch {
		case info.Mode().IsRegular():
			names := info.Sys().(*syscall.Stat_t).Nlink
			description += fmt.Sprintf(", %d names for %q", names, Read(t, path))
		case !info.IsDir():
			description += ", leads to " + Must(os.Readlink(path))(t)
		}
		all[strings.TrimPrefix(path, dir)] = description
		return nil
	}))
	return all
}

// everyKindOfEntry is a script that fills a folder. $OUTSIDE is a file that lies elsewhere.
const everyKindOfEntry = `
	mkdir -p empty/deeper locked shared
	: > nothing
	echo a > script
	ln script twin
	echo b > locked/file

	# These names are not UTF-8, or too long for a plain tar header.
	mkdir "$(printf 'caf\351')"
	echo c > "$(printf 'caf\351/\377\n x')"
	echo d > "$(printf 'caf\351/\376\n x')"
	echo e > "$(printf %0200d 1)"

	ln -s script latest
	ln -s gone dangling
	ln -s "$OUTSIDE" absolute
	ln -s .. up
	ln -s "$(printf '\351')" odd

	touch -t 200102030405 script empty
	touch -h -t 200203040506 absolute
	chmod 750 script
	chmod 400 locked/file
	chmod 500 locked
	chmod 1770 shared
`

func TestACheckpointFolderComesBackAsItWasLeft(t *testing.T) {
	outside := Write(t, t.TempDir(), "outside", "the user's")
	t.Setenv("OUTSIDE", outside)
	before := Must(os.Stat(outside))(t)
	const showFolders = "ls -ld empty/deeper locked shared | cut -c1-10"
	w := new(worker)
	first := w.attempt(t, inCheckpoint(everyKindOfEntry+showFolders))
	saves := w.saves
	second := w.attempt(t, inCheckpoint(showFolders))
	for _, a := range []*attempt{first, second} {
		// Only root could delete the test's folders otherwise.
		t.Cleanup(func() { OK(t, os.Chmod(filepath.Join(a.Work, "checkpoint", "locked"), 0o700)) })
	}
	Equal(t, "the folder", folderOf(t, second), folderOf(t, first))
	Equal(t, "the modes of its folders", second.log.String(), first.log.String())
	Equal(t, "saves of an unchanged folder", w.saves-saves, 0)

	after := Must(os.Stat(outside))(t)
	Equal(t, "the mode of a link's target", after.Mode(), before.Mode())
	Equal(t, "the time of a link's target", after.ModTime(), before.ModTime())
}

func TestEveryChangeOfACheckpointFolderIsStored(t *testing.T) {
	for _, change := range []string{
		"rm state",
		"cd ..; rm -r checkpoint; mkdir checkpoint",
		"chmod 600 state",
		"mkdir done",
		"ln -s state latest",
		"echo 2 > state; touch -t 200102030405 state",
	} {
		w := new(worker)
		OK(t, w.attempt(t, inCheckpoint("echo 1 > state; touch -t 200102030405 state")).err)
		changed := w.attempt(t, inCheckpoint(change))
		next := w.attempt(t, shell("true"))
		Equal(t, change, folderOf(t, next), folderOf(t, changed))
	}
}

func TestARemovedCheckpointFolderComesBackEmpty(t *testing.T) {
	w := new(worker)
	OK(t, w.attempt(t, inCheckpoint("echo 1 > state")).err)
	OK(t, w.attempt(t, shell("rm -r $LDFPG_CHECKPOINT")).err)
	next := w.attempt(t, shell("true"))
	Equal(t, "entries, with the folder itself", len(folderOf(t, next)), 1)
}

func TestAChangeThatKeepsSizeAndTimeIsStoredWhileTheCommandRuns(t *testing.T) {
	// After 3 s the folder has settled, and is listed but no longer read. The last change is undone,
	// so only a save while the command runs can see it.
	w := new(worker)
	params := inCheckpoint(`
		put() { echo $1 > state; touch -t 200102030405 state; }
		put 1; sleep 3; put 2; sleep 1; put 1`)
	params["checkpoint_seconds"] = 0.05
	OK(t, w.attempt(t, params).err)
	Equal(t, "all three states were stored", w.saves >= 3, true)
}

func TestAPipeInACheckpointFolderIsLeftOutWithAWarning(t *testing.T) {
	w := new(worker)
	first := w.attempt(t, inCheckpoint("mkfifo pipe; echo 1 > state"))
	OK(t, first.err)
	Mentions(t, first.warnings.String(), "pipe", "is not stored")
	Equal(t, "entries", w.attempt(t, inCheckpoint("ls")).log.String(), "state\n")
}

func TestAFailedCommandLeavesItsCheckpointToTheNextAttempt(t *testing.T) {
	w := new(worker)
	countToThree := inCheckpoint(`printf x >> count; test "$(cat count)" = xxx`)
	Refused(t, w.attempt(t, countToThree).err, "exit status 1")
	Refused(t, w.attempt(t, countToThree).err, "exit status 1")
	OK(t, w.attempt(t, countToThree).err)
}

func TestAnUntouchedCheckpointFolderIsNotStored(t *testing.T) {
	w := new(worker)
	OK(t, w.attempt(t, shell("true")).err)
	Equal(t, "saves", w.saves, 0)
}

func TestASaveThatFailsWhileTheCommandRunsIsAWarningAndIsRepeated(t *testing.T) {
	refused := filepath.Join(t.TempDir(), "refused")
	t.Setenv("REFUSED", refused)
	w := new(worker)
	w.onSave = func() error {
		w.onSave = nil
		return errors.Join(errors.New("the store is away"), os.WriteFile(refused, nil, 0o666))
	}
	params := inCheckpoint(`echo 1 > state; for _ in $(seq 600); do test -e "$REFUSED" || sleep 0.05; done`)
	params["checkpoint_seconds"] = 0.05
	first := w.attempt(t, params)
	OK(t, first.err)
	Mentions(t, first.warnings.String(), "was not stored: the store is away")
	Equal(t, "the next attempt's state", w.attempt(t, inCheckpoint("cat state")).log.String(), "1\n")
}

func TestALastSaveThatFailsIsReportedBesideTheCommandsOwnFailure(t *testing.T) {
	w := &worker{onSave: func() error { return errors.New("the store is away") }}
	Refused(t, w.attempt(t, inCheckpoint("echo 1 > state")).err, "the store is away")
	Refused(t, w.attempt(t, inCheckpoint("echo 1 > state; exit 5")).err, "exit status 5", "the store is away")
}

func TestACheckpointFolderThatCannotBeStoredIsNotWorthARetry(t *testing.T) {
	for script, want := range map[string]string{
		"cd ..; rmdir checkpoint; ln -s run checkpoint":       "no longer a folder",
		"dd if=/dev/null of=sparse bs=1048576 seek=2049 2>&1": "more than the limit of 2 GiB",
	} {
		w := new(worker)
		err := w.attempt(t, inCheckpoint(script)).err
		Refused(t, err, want)
		Equal(t, want+" is permanent", step.IsPermanent(err), true)
	}
}

// checkpointOf returns checkpoint number 7, with some bytes in each tensor.
func checkpointOf(t *testing.T, format string, contents map[string][]byte) []byte {
	tensors := map[string]safetensors.TensorView{}
	for name, content := range contents {
		shape := []uint64{uint64(len(content))}
		tensors[name] = Must(safetensors.NewTensorView(safetensors.U8, shape, content))(t)
	}
	notes := map[string]string{"ldfpg_format": format, "number": "7"}
	return Must(safetensors.Serialize(tensors, notes))(t)
}

func TestACheckpointThatCannotBeReadIsRefusedForGood(t *testing.T) {
	noArchive := map[string][]byte{".": []byte("no tar archive")}
	for _, c := range []struct {
		checkpoint []byte
		want       string
	}{
		{checkpointOf(t, "3", noArchive), "has format 3, and this release reads up to 2; upgrade ldfpg"},
		{checkpointOf(t, "2", noArchive), "is not a command's"},
		{checkpointOf(t, "0", noArchive), "is not a command's"},
		{checkpointOf(t, "", noArchive), "is not a command's"},
		{[]byte("no safetensors file"), "is not a command's"},
		{checkpointOf(t, "1", map[string][]byte{"/../state": {0}}), "outside its folder"},
	} {
		w := &worker{checkpoint: c.checkpoint}
		a := w.attempt(t, shell("echo started"))
		Refused(t, a.err, c.want)
		Equal(t, c.want+" is permanent", step.IsPermanent(a.err), true)
		Equal(t, "the log", a.log.String(), "")
	}
}

func TestACheckpointOfFormat1Restores(t *testing.T) {
	files := map[string][]byte{"/deep/state": []byte("\x00five"), "/empty": {0}}
	w := &worker{checkpoint: checkpointOf(t, "1", files)}
	a := w.attempt(t, inCheckpoint("cat deep/state empty; echo six > deep/state"))
	OK(t, a.err)
	Equal(t, "its files", a.log.String(), "five")
	_, header, err := safetensors.ReadMetadata(w.checkpoint)
	OK(t, err)
	Equal(t, "the last checkpoint's number", header.Metadata()["number"], fmt.Sprint(7+w.saves))
}

func TestNoRestoreWritesOutsideItsFolder(t *testing.T) {
	outside := t.TempDir()
	file := Write(t, outside, "file", "the user's")
	toFolder := tar.Header{Typeflag: tar.TypeSymlink, Name: "link", Linkname: outside}
	toFile := tar.Header{Typeflag: tar.TypeSymlink, Name: "link", Linkname: file}
	for _, headers := range [][]tar.Header{
		{toFolder, {Typeflag: tar.TypeReg, Name: "link/new"}},
		{toFolder, {Typeflag: tar.TypeDir, Name: "link"}, {Typeflag: tar.TypeReg, Name: "link/new"}},
		{toFolder, {Typeflag: tar.TypeLink, Name: "twin", Linkname: "link/file"}},
		{toFile, {Typeflag: tar.TypeReg, Name: "link"}},
		{{Typeflag: tar.TypeReg, Name: "../new"}},
		{{Typeflag: tar.TypeReg, Name: outside + "/new"}},
	} {
		var archive bytes.Buffer
		writer := tar.NewWriter(&archive)
		for _, header := range headers {
			OK(t, writer.WriteHeader(&header))
		}
		OK(t, writer.Close())
		w := &worker{checkpoint: checkpointOf(t, "2", map[string][]byte{".": archive.Bytes()})}
		Refused(t, w.attempt(t, shell("true")).err, "checkpoint")
		Equal(t, "files outside", len(Must(os.ReadDir(outside))(t)), 1)
		Equal(t, "the file outside", string(Read(t, file)), "the user's")
	}
}
