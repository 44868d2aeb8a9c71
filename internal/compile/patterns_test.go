package compile

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func withPattern(pattern string) string {
	return `steps: {a: {uses: source, with: {files: "` + pattern + `"}}}`
}

// matchesOf returns the names of the files that a pattern matches in a folder.
func matchesOf(t *testing.T, dir, pattern string) []string {
	t.Helper()
	p := mustBuild(t, dir, withPattern(pattern))
	var names []string
	for _, file := range stageOf(p, "a").UserFiles() {
		names = append(names, file.Name)
	}
	return names
}

func TestPatternsComeInNaturalOrder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "données [v2]")
	for _, name := range []string{"run10.xtc", "run2.xtc", "._run2.xtc", "run 1.xtc"} {
		Write(t, dir, name, name)
	}
	checkSame(t, "files", matchesOf(t, dir, "*.xtc"), []string{"run 1.xtc", "run2.xtc", "run10.xtc"})
}

func TestTwoStarsMatchFoldersAtAnyDepth(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "runs {a,b} [1]")
	for _, name := range []string{
		"md/run.xtc", "md/r10/run.xtc", "md/r2/{c}/run.xtc", "md/.ldfpg/run.xtc", "md/._run.xtc",
		"../far/run.xtc",
	} {
		Write(t, dir, name, name)
	}
	links := map[string]string{"md/r2/up": "..", "md/recent": "r2", "md/scratch": "../../far"}
	for link, target := range links {
		OK(t, os.Symlink(target, filepath.Join(dir, link)))
	}

	all := []string{"md/r2/{c}/run.xtc", "md/r10/run.xtc", "md/run.xtc", "md/scratch/run.xtc"}
	for _, pattern := range []string{"md/**/run.xtc", "**/*.xtc", "md/**", "m*/**/**/*.xtc"} {
		checkSame(t, pattern, matchesOf(t, dir, pattern), all)
	}
	checkSame(t, "braces", matchesOf(t, dir, "**/{c}/*.xtc"), []string{"md/r2/{c}/run.xtc"})

	for pattern, want := range map[string]string{
		"md/**.xtc":                 "stand alone",
		"**/*.dcd":                  "matches no file",
		"none/**":                   "matches no file",
		"md/run.xtc,md/r10/run.xtc": "brackets",
	} {
		_, err := build(t, dir, withPattern(pattern))
		checkBadInput(t, err, "spec.yaml:1:", want)
	}
}
