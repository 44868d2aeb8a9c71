// Package harness lets tests drive the program as users do. The test binary stands in for ldfpg, so
// nothing else has to be built, and a [Desk] is a folder in which to run it:
//
//	d := NewDesk(t)
//	d.Write("spec.yaml", "steps: {a: {uses: prob}}")
//	d.Exits(BadInput, "run", "spec.yaml").Says(`"probe"?`)
//
// Tests learn what happened from the commands' output and from the files that docs/formats.md
// describes, and not from the packages behind them.
package harness

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ldfpg/ldfpg/cli"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// asProgram is the variable that makes the test binary act as ldfpg.
const asProgram = "LDFPG_TEST_AS_PROGRAM"

// Main is the TestMain of every package that uses the harness. When a test starts the binary again,
// Main runs ldfpg, with the test plugins added as any author would add them.
func Main(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		cli.Main(probe, pacedEncoder, clockedDDPM)
	}
	os.Exit(m.Run())
}

// programEnvironment returns the environment in which the test binary acts as ldfpg. It lacks the
// settings that could lead the program to the developer's own stores and servers.
func programEnvironment() []string {
	isSetting := func(variable string) bool {
		prefix, _, _ := strings.Cut(variable, "_")
		return slices.Contains([]string{"LDFPG", "TEMPORAL", "AWS"}, prefix)
	}
	inherited := slices.DeleteFunc(os.Environ(), isSetting)
	return append(inherited, asProgram+"=1")
}

// ProgramFolder returns a new folder in which the test binary has the name ldfpg.
func ProgramFolder(t testing.TB) string {
	dir := t.TempDir()
	binary := Must(os.Executable())(t)
	OK(t, os.Symlink(binary, filepath.Join(dir, "ldfpg")))
	return dir
}

// SearchFirst returns a setting of PATH that has some folders before the usual ones.
func SearchFirst(folders ...string) string {
	return "PATH=" + strings.Join(folders, ":") + ":" + os.Getenv("PATH")
}

// InRepository returns the absolute form of a path from the repository's root.
func InRepository(t testing.TB, path string) string {
	dir := Must(os.Getwd())(t)
	for !Exists(filepath.Join(dir, "go.mod")) {
		parent := filepath.Dir(dir)
		if parent == dir {
			t.Fatal("the test does not run inside the repository")
		}
		dir = parent
	}
	return filepath.Join(dir, path)
}

// Exists reports whether there is a file or a folder at a path.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Expect fails the test unless a claim holds.
func Expect(t testing.TB, claim string, holds bool) {
	t.Helper()
	if !holds {
		t.Errorf("not true: %s", claim)
	}
}

// Omits fails the test if the text holds any of the parts.
func Omits(t testing.TB, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%s holds %q:\n%.2000s", what, part, text)
		}
	}
}
