package harness

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// Desk is a folder in which a user runs commands. Its methods take paths from that folder, or
// absolute ones.
type Desk struct {
	testing.TB
	Dir string
	// Env is added to the environment of each command.
	Env []string
	// Program, if set, is run in place of the test binary.
	Program string
}

// NewDesk returns a desk in an empty folder.
func NewDesk(t testing.TB) *Desk { return &Desk{TB: t, Dir: t.TempDir()} }

// In returns the same desk for use in a subtest, so that a failure is the subtest's.
func (d *Desk) In(t testing.TB) *Desk {
	same := *d
	same.TB = t
	return &same
}

// Path returns the absolute path of a file.
func (d *Desk) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(d.Dir, name)
}

// Write makes a file, and its folder, and returns its absolute path.
func (d *Desk) Write(name, content string) string {
	d.Helper()
	return Write(d, d.Path(name), "", content)
}

// Read returns a file's content.
func (d *Desk) Read(name string) string {
	d.Helper()
	return string(Read(d, d.Path(name)))
}

// Remove removes a file, which must be there.
func (d *Desk) Remove(name string) {
	d.Helper()
	OK(d, os.Remove(d.Path(name)))
}

// Has reports whether a file or a folder is there.
func (d *Desk) Has(name string) bool { return Exists(d.Path(name)) }

// Glob returns the absolute paths that match a pattern.
func (d *Desk) Glob(pattern string) []string { return Must(filepath.Glob(d.Path(pattern)))(d) }

// Lines returns how many lines a file has. One that is not there yet has none.
func (d *Desk) Lines(name string) int { return countLines(d.Path(name)) }

func countLines(path string) int {
	text, _ := os.ReadFile(path) // A missing file has no lines.
	return bytes.Count(text, []byte("\n"))
}

// Figures returns the numbers in the metrics.json of a folder.
func (d *Desk) Figures(folder string) map[string]float64 {
	d.Helper()
	text := Read(d, d.Path(folder), "metrics.json")
	var figures map[string]float64
	OK(d, json.Unmarshal(text, &figures))
	return figures
}

// SameFiles fails the test unless two files are equal byte for byte.
func (d *Desk) SameFiles(got, want string) {
	d.Helper()
	if d.Read(got) != d.Read(want) {
		d.Errorf("%s differs from %s", got, want)
	}
}

// Digests returns the digest of every file under a folder, by its path.
func (d *Desk) Digests(folder string) map[string]string {
	d.Helper()
	return Must(digestsUnder(d.Path(folder)))(d)
}

func digestsUnder(folder string) (map[string]string, error) {
	digests := map[string]string{}
	err := filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		digests[path] = Digest(content)
		return nil
	})
	return digests, err
}

// Digest returns the SHA-256 of some bytes in hexadecimal, as manifests and reports show it.
func Digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// Checkpoints returns the files of all checkpoints in the desk's own store.
func (d *Desk) Checkpoints() []string { return d.Glob(".ldfpg/store/checkpoints/*/*") }

// UntilRunsSays waits for the list of runs to hold a text. That same list must also hold the others.
func (d *Desk) UntilRunsSays(text string, others ...string) {
	d.Helper()
	var listed string
	d.Until("runs says "+text, func() bool {
		listed = d.Run("runs").Stdout()
		return strings.Contains(listed, text)
	})
	Mentions(d, listed, others...)
}
