package testkit

import (
	"embed"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"pgregory.net/rapid"

	"github.com/ldfpg/ldfpg/internal/example"
)

//go:embed golden
var golden embed.FS

// Golden decodes a file of expected values.
func Golden(t testing.TB, name string, into any) {
	t.Helper()
	text := Must(golden.ReadFile("golden/" + name + ".json"))(t)
	OK(t, json.Unmarshal(text, into))
}

// Example writes the embedded example to a temporary folder.
func Example(t testing.TB) (topology, trajectory string) {
	t.Helper()
	dir := t.TempDir()
	for name, content := range example.Files() {
		Write(t, dir, name, content)
	}
	return filepath.Join(dir, example.Topology), filepath.Join(dir, example.Trajectory)
}

// Write makes a file, and its folder, and returns its path.
func Write[T string | []byte](t rapid.TB, dir, name string, content T) string {
	t.Helper()
	path := filepath.Join(dir, name)
	OK(t, os.MkdirAll(filepath.Dir(path), 0o777))
	OK(t, os.WriteFile(path, []byte(content), 0o666))
	return path
}

// Read returns a file's content.
func Read(t rapid.TB, path ...string) []byte {
	t.Helper()
	return Must(os.ReadFile(filepath.Join(path...)))(t)
}
