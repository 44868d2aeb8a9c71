package plan

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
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

var fileType = reflect.TypeFor[step.File]()

// filePlace says how the files in a part of a parameter go into the plan.
type filePlace struct {
	nested bool // the parameter is more than a file or a list of files
	named  bool // their names are part of the key
}

func (p filePlace) stored(file step.File) any {
	if p.nested {
		return map[string]any{nestedMark: nestedFile{File: file, Named: p.named}}
	}
	return file
}

// find returns a value of a type with each file's name replaced by the file, and each pattern by its files.
func (f *files) find(value any, t reflect.Type, place filePlace) (any, error) {
	if t.Kind() == reflect.Pointer {
		return f.find(value, t.Elem(), place)
	}
	if t.Kind() == reflect.Interface {
		return value, nil
	}
	switch value := value.(type) {
	case spec.FileName:
		found, err := f.match(value, true)
		if err != nil {
			return nil, err
		}
		return place.stored(found[0]), nil
	case []any:
		return f.findInList(value, t, place)
	case map[string]any:
		return f.findInMapping(value, t, place)
	}
	return value, nil
}

func (f *files) findInList(items []any, t reflect.Type, place filePlace) (any, error) {
	takesPatterns := t.Kind() == reflect.Slice && t.Elem() == fileType
	all := []any{}
	var errs []error
	for _, item := range items {
		name, isName := item.(spec.FileName)
		if isName && takesPatterns {
			found, err := f.match(name, false)
			errs = append(errs, err)
			for _, file := range found {
				all = append(all, place.stored(file))
			}
		} else if !takesPatterns { // {} adds nothing to a list of files
			found, err := f.find(item, t.Elem(), place)
			errs = append(errs, err)
			all = append(all, found)
		}
	}
	return all, errors.Join(errs...)
}

func (f *files) findInMapping(entries map[string]any, t reflect.Type, place filePlace) (any, error) {
	all := map[string]any{}
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		var part step.Param
		if t.Kind() == reflect.Struct {
			part = *step.FindParam(step.ParamsOf(t), key) // the spec has refused any other key
		} else {
			part.Type = t.Elem()
		}
		inner := filePlace{nested: place.nested, named: place.named || part.KeysNames()}
		found, err := f.find(entries[key], part.Type, inner)
		errs = append(errs, err)
		all[key] = found
	}
	return all, errors.Join(errs...)
}

// match returns the files that a name or a pattern stands for: at least one.
func (f *files) match(name spec.FileName, onlyOne bool) ([]step.File, error) {
	paths, err := pathsOf(name.Node)
	if err != nil {
		return nil, err
	}
	if len(paths) > 1 && (onlyOne || name.As != "") {
		return nil, name.Errorf("%s matches %d files, where one is needed; name that one", name.Text(), len(paths))
	}
	found := make([]step.File, len(paths))
	err = parallel.For(f.ctx, len(paths), func(i int) (err error) {
		found[i], err = f.digest(paths[i])
		found[i].Name = nameOf(name, paths[i])
		pathErr, ok := errors.AsType[*fs.PathError](err)
		if !ok {
			return err
		}
		return name.Errorf("%s: %v; check the path%s", paths[i], pathErr.Err, commaHint(name.Node))
	})
	return found, err
}

// nameOf returns the name under which a step knows a file.
func nameOf(name spec.FileName, path string) string {
	if name.As != "" {
		return filepath.Clean(name.As)
	}
	relative, err := filepath.Rel(name.Dir(), path)
	if err != nil || filepath.IsAbs(name.Text()) || !filepath.IsLocal(relative) {
		return filepath.Base(path)
	}
	return relative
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
