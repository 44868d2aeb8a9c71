// Package testkit holds what the tests of several packages share.
package testkit

import (
	"cmp"
	"embed"
	"encoding/json"
	"flag"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ldfpg/ldfpg/internal/example"
)

//go:embed golden
var golden embed.FS

// Golden decodes a file of expected values.
func Golden(t testing.TB, name string, into any) {
	t.Helper()
	OK(t, json.Unmarshal(Must(golden.ReadFile("golden/"+name+".json"))(t), into))
}

// OK ends the test on an error.
func OK(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Must ends the test on an error, and otherwise gives the value: Must(f())(t).
func Must[T any](value T, err error) func(t rapid.TB) T {
	return func(t rapid.TB) T {
		t.Helper()
		OK(t, err)
		return value
	}
}

// Equal fails unless two values are deeply equal.
func Equal[T any](t rapid.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// Mentions fails unless the text holds every part.
func Mentions(t rapid.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// Refused fails unless there is an error that mentions every part.
func Refused(t rapid.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one about %q", parts)
	}
	Mentions(t, err.Error(), parts...)
}

// Tolerance passes a value within Abs + Rel·|want| of the wanted one.
type Tolerance struct{ Abs, Rel float64 }

// Check compares numbers, or slices of them nested to any depth.
func (tol Tolerance) Check(t rapid.TB, what string, got, want any) {
	t.Helper()
	a, b := Flat(got), Flat(want)
	if len(a) != len(b) || len(b) == 0 {
		t.Fatalf("%s: got %d values, want %d", what, len(a), len(b))
	}
	for i := range a {
		if !(math.Abs(a[i]-b[i]) <= tol.Abs+tol.Rel*math.Abs(b[i])) {
			t.Errorf("%s[%d]: got %v, want %v", what, i, a[i], b[i])
			return
		}
	}
}

// Flat returns the numbers in nested slices, arrays and structs, in order.
func Flat(nested any) (out []float64) {
	var walk func(v reflect.Value)
	walk = func(v reflect.Value) {
		switch kind := v.Kind(); kind {
		case reflect.Interface:
			walk(v.Elem())
		case reflect.Slice, reflect.Array:
			for i := range v.Len() {
				walk(v.Index(i))
			}
		case reflect.Struct:
			for i := range v.NumField() {
				walk(v.Field(i))
			}
		default:
			out = append(out, v.Convert(reflect.TypeFor[float64]()).Float())
		}
	}
	walk(reflect.ValueOf(nested))
	return out
}

// Property checks a property on generated cases, the same ones each time unless -rapid.seed says otherwise.
func Property(t *testing.T, property func(t *rapid.T)) {
	t.Helper()
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		OK(t, flag.Set("rapid.seed", "1"))
	}
	OK(t, flag.Set("rapid.nofailfile", "true"))
	rapid.Check(t, property)
}

// Shared returns a path in the folder of outside data that LDFPG_SHARED names, or skips the test.
func Shared(t testing.TB, path string) string {
	t.Helper()
	return filepath.Join(Env(t, "LDFPG_SHARED"), path)
}

// Env returns an environment variable, or skips the test.
func Env(t testing.TB, name string) string {
	t.Helper()
	if os.Getenv(name) == "" {
		t.Skipf("set %s to run this", name)
	}
	return os.Getenv(name)
}

// Python runs the interpreter that LDFPG_PYTHON names and returns its standard output, or skips the test.
func Python(t testing.TB, args ...string) []byte {
	t.Helper()
	var messages strings.Builder
	cmd := exec.CommandContext(t.Context(), Env(t, "LDFPG_PYTHON"), append([]string{"-B"}, args...)...)
	cmd.Stderr = &messages
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("python: %v\n%s", err, &messages)
	}
	return out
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

// Device returns the device that tests run models on: the CPU, unless LDFPG_TEST_DEVICE names another.
func Device() string { return cmp.Or(os.Getenv("LDFPG_TEST_DEVICE"), "cpu") }
