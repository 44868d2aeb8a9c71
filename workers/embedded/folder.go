package embedded

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/ldfpg/ldfpg/internal/disk"
	"github.com/ldfpg/ldfpg/step"
)

const (
	// markerFile shows that ldfpg made the folder. It is empty, so it is never half written.
	markerFile  = ".ldfpg-server"
	privateMode = 0o700
	// neededSpace is about what a new database takes.
	neededSpace = 4 << 20
)

// schemaForm matches the schema file of any release.
var schemaForm = regexp.MustCompile(`^\d+\.\d+ \d+\.\d+\n$`)

// claimFolder makes the server's folder, or checks that ldfpg made it. It changes nothing in anyone else's.
func claimFolder(dir string) error {
	_, err := os.Lstat(dir)
	isNew := errors.Is(err, fs.ErrNotExist)
	if isNew {
		if err := os.MkdirAll(dir, privateMode); err != nil {
			return unusable(dir, err)
		}
	}
	ours, err := isOurs(dir)
	if err != nil {
		return unusable(dir, err)
	}
	if !ours && !isNew {
		return step.BadInput("%s was not made by ldfpg, which needs that name for its embedded server; "+
			"set LDFPG_HOME or --home to another folder", dir)
	}
	if err := os.Chmod(dir, privateMode); err != nil {
		return unusable(dir, err)
	}
	if hasMarker(dir) {
		return nil
	}
	if err := os.WriteFile(filepath.Join(dir, markerFile), nil, 0o600); err != nil {
		return unusable(dir, err)
	}
	return nil
}

func hasMarker(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, markerFile))
	return err == nil
}

// isOurs knows a folder by its marker or, since the first release wrote none, by the content of its files.
func isOurs(dir string) (bool, error) {
	info, err := os.Stat(dir)
	if err != nil || !info.IsDir() {
		return false, err
	}
	// The listing comes first: another process that is making the folder writes the marker before any other file.
	entries, err := os.ReadDir(dir)
	if err != nil {
		return false, err
	}
	if hasMarker(dir) || holdsOurKeys(filepath.Join(dir, keysFile)) {
		return true, nil
	}
	// With its keys damaged or not yet written, a folder is known by its lock and its other files.
	isUnknown := func(entry fs.DirEntry) bool { return !isEarlyFile(dir, entry.Name()) }
	if !slices.ContainsFunc(entries, isUnknown) {
		return true, nil
	}
	isPrivate := info.Mode().Perm() == privateMode
	schema, _ := os.ReadFile(filepath.Join(dir, schemaFile)) // a missing file simply does not match
	return isPrivate && isEarlyFile(dir, lockFile) && schemaForm.Match(schema), nil
}

// isEarlyFile reports whether a file is one that a host writes before its keys, and has the content that it writes.
func isEarlyFile(dir, name string) bool {
	if name != lockFile && name != hostFile {
		return false
	}
	text, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		return false
	}
	if name == lockFile {
		return len(text) == 0
	}
	var published host
	if json.Unmarshal(text, &published) != nil {
		return false
	}
	again, err := json.Marshal(published)
	return err == nil && bytes.Equal(again, text)
}

// checkSpace refuses a disk that is nearly full, where the server might start and then take no run.
func checkSpace(dir string) error {
	var sizes syscall.Statfs_t
	err := syscall.Statfs(dir, &sizes)
	if err == nil && sizes.Bavail*uint64(sizes.Bsize) >= neededSpace {
		return nil
	}
	return checkWritable(dir) // some file systems report no sizes
}

// checkWritable returns what keeps a database from being written in a folder. Temporal's errors often lose
// that cause.
func checkWritable(dir string) error { return disk.CheckRoom(dir, neededSpace) }

// unusable explains an error of the folder's file system.
func unusable(dir string, cause error) error {
	remedy := "set LDFPG_HOME to a writable folder of your own, and share only LDFPG_STORE"
	if errors.Is(cause, syscall.ENOSPC) || errors.Is(cause, syscall.EDQUOT) {
		remedy = "free some space there, or set LDFPG_HOME to a folder on another disk"
	}
	if errno, ok := errors.AsType[syscall.Errno](cause); ok {
		cause = errno // the path may be that of a temporary file
	}
	return step.BadInput("the embedded server cannot use %s: %v; %s", dir, cause, remedy)
}

// startFailure returns one line with the cause and the remedy.
func startFailure(dir string, err error) error {
	if step.IsBadInput(err) {
		return err
	}
	if cause := checkWritable(dir); cause != nil {
		return unusable(dir, cause)
	}
	line, _, _ := strings.Cut(err.Error(), "\n")
	return fmt.Errorf("the embedded server cannot start: %s; "+
		"try again, or delete %s, which loses no result or checkpoint", line, dir)
}
