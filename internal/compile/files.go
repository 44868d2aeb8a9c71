package compile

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
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/store/digest"
	"github.com/ldfpg/ldfpg/step"
)

var (
	fileType     = reflect.TypeFor[step.File]()
	fileListType = reflect.TypeFor[[]step.File]()
)

// isFileOrList reports whether a parameter belongs in a template's Files.
func isFileOrList(param step.Param) bool {
	return param.Type == fileType || param.Type == fileListType
}

// filePlace says how the files in a part of a parameter go into the plan.
type filePlace struct {
	nested bool // The parameter is more than a file or a list of files.
	named  bool // The files' names are part of the key.
}

// within returns the place of a part of what is at this place.
func (p filePlace) within(part step.Param) filePlace {
	p.named = p.named || part.KeysNames()
	return p
}

// inPlan returns a file as the plan holds it at this place.
func (p filePlace) inPlan(file step.File) any {
	if p.nested {
		return plan.NestedFile(file, p.named)
	}
	return file
}

// fileFinder finds the user's files, and reads each once for its digest.
type fileFinder struct {
	ctx     context.Context
	digests sync.Map // by absolute path
}

// find returns a value of a type with each file's name replaced by the file, and each pattern by
// its files.
func (f *fileFinder) find(value any, t reflect.Type, place filePlace) (any, error) {
	switch t.Kind() {
	case reflect.Pointer:
		return f.find(value, t.Elem(), place)
	case reflect.Interface:
		return value, nil
	}
	switch value := value.(type) {
	case spec.FileName:
		files, err := f.match(value, true)
		if err != nil {
			return nil, err
		}
		return place.inPlan(files[0]), nil
	case []any:
		if t.Kind() == reflect.Slice && t.Elem() == fileType {
			return f.findPatterns(value, place)
		}
		return f.findInList(value, t.Elem(), place)
	case map[string]any:
		return f.findInMapping(value, t, place)
	}
	return value, nil
}

// findPatterns is for a list of files, the one place where a pattern may match several.
func (f *fileFinder) findPatterns(items []any, place filePlace) (any, error) {
	found := []any{}
	var faults []error
	for _, item := range items {
		name, isName := item.(spec.FileName)
		if !isName { // It is {}, which stands for no file.
			continue
		}
		files, err := f.match(name, false)
		if err != nil {
			faults = append(faults, err)
			continue
		}
		for _, file := range files {
			found = append(found, place.inPlan(file))
		}
	}
	return found, errors.Join(faults...)
}

func (f *fileFinder) findInList(items []any, itemType reflect.Type, place filePlace) (any, error) {
	found := make([]any, len(items))
	var faults []error
	for i, item := range items {
		value, err := f.find(item, itemType, place)
		if err != nil {
			faults = append(faults, err)
		}
		found[i] = value
	}
	return found, errors.Join(faults...)
}

func (f *fileFinder) findInMapping(entries map[string]any, t reflect.Type, place filePlace) (any, error) {
	found := map[string]any{}
	var faults []error
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		var part step.Param
		if t.Kind() == reflect.Struct {
			part = *step.FindParam(step.ParamsOf(t), key) // The spec has refused any other key.
		} else {
			part.Type = t.Elem()
		}
		value, err := f.find(entries[key], part.Type, place.within(part))
		if err != nil {
			faults = append(faults, err)
		}
		found[key] = value
	}
	return found, errors.Join(faults...)
}

// match returns the files that a name or a pattern stands for: at least one.
func (f *fileFinder) match(name spec.FileName, onlyOne bool) ([]step.File, error) {
	paths, err := pathsOf(name.Node)
	if err != nil {
		return nil, err
	}
	needsOne := onlyOne || name.As != ""
	if needsOne && len(paths) > 1 {
		return nil, name.Errorf(
			"%s matches %d files, where one is needed; name that one", name.Text(), len(paths))
	}
	files := make([]step.File, len(paths))
	err = parallel.For(f.ctx, len(paths), func(i int) error {
		file, err := f.read(paths[i])
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			return name.Errorf("%s: %v; check the path%s", paths[i], pathErr.Err, commaHint(name.Node))
		}
		if err != nil {
			return err
		}
		file.Name = nameOf(name, paths[i])
		files[i] = file
		return nil
	})
	return files, err
}

// nameOf returns the name under which a step knows a file. It keeps the folders of a relative path
// that stays within the spec's own folder.
func nameOf(name spec.FileName, path string) string {
	if name.As != "" {
		return filepath.Clean(name.As)
	}
	if filepath.IsAbs(name.Text()) {
		return filepath.Base(path)
	}
	relative, err := filepath.Rel(name.Dir(), path)
	if err != nil || !filepath.IsLocal(relative) {
		return filepath.Base(path)
	}
	return relative
}

// read returns a file with its absolute path and its digest.
func (f *fileFinder) read(path string) (step.File, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return step.File{}, err
	}
	if sum, ok := f.digests.Load(absolute); ok {
		return step.File{Path: absolute, SHA256: sum.(string)}, nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return step.File{}, err
	}
	if !info.Mode().IsRegular() { // Reading a pipe or a device might never end.
		return step.File{}, &fs.PathError{Path: path, Err: errors.New("not a plain file")}
	}
	sum, _, err := digest.OfFile(path)
	if err != nil {
		return step.File{}, err
	}
	f.digests.Store(absolute, sum)
	return step.File{Path: absolute, SHA256: sum}, nil
}
