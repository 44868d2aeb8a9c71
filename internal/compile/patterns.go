package compile

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/ldfpg/ldfpg/internal/spec"
)

var (
	patternSigns = regexp.MustCompile(`[*?[\\]`)
	// In a pattern of a spec, braces are letters like any other. The first three pairs leave alone
	// what is escaped already.
	escapeBraces = strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, `{`, `\{`, `}`, `\}`)
)

// pathsOf returns the path that a name stands for or, if it is a pattern, its matches in natural
// order. The name of a file that exists is never a pattern.
func pathsOf(name spec.Node) ([]string, error) {
	text := name.Text()
	path := spec.Locate(name.Dir(), text)
	_, err := os.Stat(path)
	exists := err == nil
	if exists || !strings.ContainsAny(text, "*?[") {
		return []string{path}, nil
	}

	glob := globOneDepth
	for part := range strings.SplitSeq(text, "/") {
		if part == "**" {
			glob = globAnyDepth
		} else if strings.Contains(part, "**") {
			return nil, name.Errorf(
				"in the pattern %s, ** must stand alone between slashes, as in md/**/*.xtc", text)
		}
	}
	escapedDir := patternSigns.ReplaceAllString(name.Dir(), `\$0`)
	matches, err := glob(spec.Locate(escapedDir, text))
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, name.Errorf("the pattern %s cannot search %s: %v; make it readable, or narrow the pattern",
			path, pathErr.Path, pathErr.Err)
	}
	if err != nil || len(matches) == 0 {
		return nil, name.Errorf("the pattern %s matches no file; check it, "+
			"and that it is relative to the right folder%s", path, commaHint(name))
	}
	return matches, nil
}

// commaHint is for a name that may be a list in the form that flags take.
func commaHint(name spec.Node) string {
	if !strings.Contains(name.Text(), ",") {
		return ""
	}
	return ". Several files go in brackets, as in [a.xtc, b.xtc]"
}

func isHidden(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }

// globOneDepth passes over hidden files as a shell does, such as the ._ twins that macOS leaves.
func globOneDepth(pattern string) ([]string, error) {
	matches, err := filepath.Glob(pattern)
	if err != nil {
		return nil, err
	}
	if !isHidden(pattern) {
		matches = slices.DeleteFunc(matches, isHidden)
	}
	slices.SortFunc(matches, naturalOrder)
	return matches, nil
}

// globAnyDepth passes over hidden files and folders, such as the store. It follows links, and
// takes a file that several paths lead to only once.
func globAnyDepth(pattern string) ([]string, error) {
	base, rest := doublestar.SplitPattern(escapeBraces.Replace(pattern))
	matches, err := doublestar.Glob(
		linkedFolder(base), rest, doublestar.WithNoHidden(), doublestar.WithFailOnIOErrors())
	if err != nil {
		return nil, err
	}
	slices.SortFunc(matches, naturalOrder)

	var paths []string
	seen := map[string]bool{}
	for _, match := range matches {
		path := filepath.Join(base, match)
		info, err := os.Stat(path)
		if err == nil && info.IsDir() {
			continue
		}
		target, err := realPath(path)
		isBrokenLink := err != nil // It stays, so that reading it reports it.
		if isBrokenLink || !seen[target] {
			paths = append(paths, path)
		}
		seen[target] = true
	}
	return paths, nil
}

func realPath(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

// linkedFolder is a file system like os.DirFS, but it takes names that are not UTF-8, and links
// cannot lead a walk through it in circles.
type linkedFolder string

func (f linkedFolder) path(name string) string { return filepath.Join(string(f), name) }

func (f linkedFolder) Open(name string) (fs.File, error) { return os.Open(f.path(name)) }

func (f linkedFolder) Stat(name string) (fs.FileInfo, error) { return os.Stat(f.path(name)) }

// ReadDir finds nothing in a folder that the path to it has passed through already.
func (f linkedFolder) ReadDir(name string) ([]fs.DirEntry, error) {
	folder, err := f.Stat(name)
	switch {
	case errors.Is(err, syscall.ENOTDIR):
		return nil, fs.ErrNotExist
	case err != nil:
		return nil, err
	case !folder.IsDir():
		return nil, fs.ErrNotExist
	}
	for above := name; above != "."; {
		above = filepath.Dir(above)
		passed, err := f.Stat(above)
		if err == nil && os.SameFile(passed, folder) {
			return nil, nil
		}
	}
	return os.ReadDir(f.path(name))
}

// naturalOrder puts run2 before run10.
func naturalOrder(a, b string) int {
	byNumbers := strings.Compare(padNumbers(a), padNumbers(b))
	return cmp.Or(byNumbers, strings.Compare(a, b))
}

var digits = regexp.MustCompile(`[0-9]+`)

// padNumbers gives every number in a text the same width, so that they sort as numbers do.
func padNumbers(text string) string {
	const width = 20
	return digits.ReplaceAllStringFunc(text, func(number string) string {
		return strings.Repeat("0", max(0, width-len(number))) + number
	})
}
