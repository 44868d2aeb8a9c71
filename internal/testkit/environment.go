package testkit

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Env returns an environment variable, or skips the test.
func Env(t testing.TB, name string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		t.Skipf("set %s to run this", name)
	}
	return value
}

// Shared returns a path in the folder of outside data that LDFPG_SHARED names, or skips the test.
func Shared(t testing.TB, path string) string {
	t.Helper()
	return filepath.Join(Env(t, "LDFPG_SHARED"), path)
}

// Python runs the interpreter that LDFPG_PYTHON names and returns its standard output, or skips
// the test.
func Python(t testing.TB, args ...string) []byte {
	t.Helper()
	interpreter := Env(t, "LDFPG_PYTHON")
	args = append([]string{"-B"}, args...) // -B leaves no compiled files beside the script.
	var messages strings.Builder
	cmd := exec.CommandContext(t.Context(), interpreter, args...)
	cmd.Stderr = &messages
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("python: %v\n%s", err, &messages)
	}
	return out
}

// Device returns the device that tests run models on: the CPU, unless LDFPG_TEST_DEVICE names
// another.
func Device() string { return cmp.Or(os.Getenv("LDFPG_TEST_DEVICE"), "cpu") }
