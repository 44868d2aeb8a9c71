package plan

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/step"
)

// files finds the user's files, and reads each once for its digest.
type files struct {
	ctx     context.Context
	digests sync.Map
}

// find resolves a parameter that holds a file name, or a list of names and patterns.
func (f *files) find(value any) (any, error) {
	if name, one := value.(spec.Node); one {
		found, err := f.match(name)
		if err == nil && len(found) > 1 {
			err = name.Errorf("%s matches %d files, where one is needed; name that one", name.Text(), len(found))
		}
		if err != nil {
			return nil, err
		}
		return found[0], nil
	}
	all, errs := []step.File{}, []error{}
	for _, item := range value.([]any) {
		found, err := f.match(item.(spec.Node))
		all, errs = append(all, found...), append(errs, err)
	}
	return all, errors.Join(errs...)
}

var patternSigns = regexp.MustCompile(`[*?[\\]`)

func (f *files) match(name spec.Node) ([]step.File, error) {
	paths := []string{spec.Locate(name.Dir(), name.Text())}
	if _, err := os.Stat(paths[0]); err != nil && strings.ContainsAny(name.Text(), "*?[") {
		matches, err := filepath.Glob(spec.Locate(patternSigns.ReplaceAllString(name.Dir(), `\$0`), name.Text()))
		// As in a shell, a pattern passes over hidden files, such as the ._ twins that macOS leaves.
		matches = slices.DeleteFunc(matches, func(path string) bool {
			return strings.HasPrefix(filepath.Base(path), ".") && !strings.HasPrefix(filepath.Base(name.Text()), ".")
		})
		if err != nil || len(matches) == 0 {
			return nil, name.Errorf("the pattern %s matches no file; check it, and that it is relative to the right folder", paths[0])
		}
		paths = matches
		slices.SortFunc(paths, naturalOrder)
	}
	found := make([]step.File, len(paths))
	return found, parallel.For(f.ctx, len(paths), func(i int) (err error) {
		found[i], err = f.digest(paths[i])
		if found[i].Name, _ = filepath.Rel(name.Dir(), paths[i]); filepath.IsAbs(name.Text()) || !filepath.IsLocal(found[i].Name) {
			found[i].Name = filepath.Base(paths[i])
		}
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			return name.Errorf("%s: %v; check the path", paths[i], pathErr.Err)
		}
		return err
	})
}

func (f *files) digest(path string) (file step.File, err error) {
	if file.Path, err = filepath.Abs(path); err != nil {
		return file, err
	}
	if known, ok := f.digests.Load(file.Path); ok {
		return known.(step.File), nil
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return file, &fs.PathError{Path: path, Err: errors.New("not a plain file")}
	}
	if file.SHA256, _, err = store.DigestFile(path); err == nil {
		f.digests.Store(file.Path, file)
	}
	return file, err
}

var digits = regexp.MustCompile(`[0-9]+`)

// naturalOrder puts run2 before run10.
func naturalOrder(a, b string) int {
	padded := func(s string) string {
		return digits.ReplaceAllStringFunc(s, func(n string) string { return strings.Repeat("0", max(0, 20-len(n))) + n })
	}
	return cmp.Or(strings.Compare(padded(a), padded(b)), strings.Compare(a, b))
}
