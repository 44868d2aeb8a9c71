package execstep

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/nlpodyssey/safetensors"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// folderOf describes all that a try left in its checkpoint folder. The worker resets the modes of folders to delete them.
func folderOf(t *testing.T, r *try) map[string]string {
	OK(t, r.err)
	dir, all := filepath.Join(r.Work, "checkpoint"), map[string]string{}
	OK(t, filepath.WalkDir(dir, func(path string, found fs.DirEntry, err error) error {
		OK(t, err)
		info := Must(found.Info())(t)
		content, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			content = fmt.Sprint(info.Sys().(*syscall.Stat_t).Nlink, " names for ", string(Read(t, path)))
		}
		all[path[len(dir):]] = fmt.Sprint(info.Mode(), " ", info.ModTime().UnixNano(), " ", content)
		return nil
	}))
	return all
}

func inCheckpoint(script string) map[string]any { return shell("cd $LDFPG_CHECKPOINT\n" + script) }

func TestACheckpointFolderComesBackAsItWasLeft(t *testing.T) {
	outside := Write(t, t.TempDir(), "outside", "the user's")
	before := Must(os.Stat(outside))(t)
	const showFolders = "\nls -ld empty/deeper locked shared | cut -c1-10"
	w := new(worker)
	first := w.try(t, inCheckpoint(`mkdir -p empty/deeper locked shared "$(printf 'caf\351')"
		echo a > script; chmod 750 script; ln script twin; : > nothing; echo b > locked/file; chmod 400 locked/file
		echo c > "$(printf 'caf\351/\377\n x')"; echo d > "$(printf 'caf\351/\376\n x')"; echo e > `+fmt.Sprintf("%0200d", 1)+`
		ln -s script latest; ln -s gone dangling; ln -s `+outside+` absolute; ln -s .. up; ln -s "$(printf '\351')" odd
		touch -t 200102030405 script empty; touch -h -t 200203040506 absolute; chmod 500 locked; chmod 1770 shared`+showFolders))
	saves := w.saves
	second := w.try(t, inCheckpoint(showFolders))
	Equal(t, "the folder", folderOf(t, second), folderOf(t, first))
	Equal(t, "the modes of its folders", second.log.String(), first.log.String())
	Equal(t, "saves of an unchanged folder", w.saves-saves, 0)
	after := Must(os.Stat(outside))(t)
	Equal(t, "a link's target is untouched", after.Mode() == before.Mode() && after.ModTime().Equal(before.ModTime()), true)
}

func TestEveryChangeOfACheckpointFolderIsStored(t *testing.T) {
	for _, change := range []string{
		"rm state", "cd ..; rm -r checkpoint; mkdir checkpoint", "chmod 600 state", "mkdir done", "ln -s state latest",
		"echo 2 > state; touch -t 200102030405 state",
	} {
		w := new(worker)
		OK(t, w.try(t, inCheckpoint("echo 1 > state; touch -t 200102030405 state")).err)
		changed := w.try(t, inCheckpoint(change))
		Equal(t, change, folderOf(t, w.try(t, shell("true"))), folderOf(t, changed))
	}
}

func TestARemovedCheckpointFolderComesBackEmpty(t *testing.T) {
	w := new(worker)
	OK(t, w.try(t, inCheckpoint("echo 1 > state")).err)
	OK(t, w.try(t, shell("rm -r $LDFPG_CHECKPOINT")).err)
	Equal(t, "entries", len(folderOf(t, w.try(t, shell("true")))), 1)
}

func TestAChangeThatKeepsSizeAndTimeIsStoredWhileTheCommandRuns(t *testing.T) {
	// After 3 s the folder is no longer read at each look. The last change is undone, so only a look can see it.
	w := new(worker)
	params := inCheckpoint(`put() { echo $1 > state; touch -t 200102030405 state; }; put 1; sleep 3; put 2; sleep 1; put 1`)
	params["checkpoint_seconds"] = 0.05
	OK(t, w.try(t, params).err)
	Equal(t, "all three states were stored", w.saves >= 3, true)
}

func TestAPipeInACheckpointFolderIsLeftOutWithAWarning(t *testing.T) {
	w := new(worker)
	first := w.try(t, inCheckpoint("mkfifo pipe; echo 1 > state"))
	OK(t, first.err)
	Mentions(t, first.warnings.String(), "pipe", "is not stored")
	Equal(t, "entries", w.try(t, inCheckpoint("ls")).log.String(), "state\n")
}

func checkpointOf(t *testing.T, format string, contents map[string][]byte) []byte {
	tensors := map[string]safetensors.TensorView{}
	for name, content := range contents {
		tensors[name] = Must(safetensors.NewTensorView(safetensors.U8, []uint64{uint64(len(content))}, content))(t)
	}
	return Must(safetensors.Serialize(tensors, map[string]string{"ldfpg_format": format, "number": "7"}))(t)
}

func TestACheckpointOfFormat1Restores(t *testing.T) {
	w := &worker{checkpoint: checkpointOf(t, "1", map[string][]byte{"/deep/state": []byte("\x00five"), "/empty": {0}})}
	r := w.try(t, inCheckpoint("cat deep/state empty; echo six > deep/state"))
	OK(t, r.err)
	Equal(t, "its files", r.log.String(), "five")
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
		Refused(t, w.try(t, shell("true")).err, "checkpoint")
		Equal(t, "files outside", len(Must(os.ReadDir(outside))(t)), 1)
		Equal(t, "the file outside", string(Read(t, file)), "the user's")
	}
}
