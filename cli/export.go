package cli

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/ldfpg/ldfpg/activities"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/step"
)

// exporter copies a plan's outputs from the store to the user's folder.
type exporter struct {
	dir       string // empty for none
	plan      *plan.Plan
	store     *store.Store
	steps     step.Registry
	specFiles []string
}

func sameFile(a, b string) bool {
	first, err1 := os.Stat(a)
	second, err2 := os.Stat(b)
	return err1 == nil && err2 == nil && os.SameFile(first, second)
}

// check finds out before any training whether the outputs can be written without harm. It leaves nothing behind.
func (e *exporter) check() error {
	if e.dir == "" {
		return nil
	}
	for _, o := range e.plan.Outputs {
		target := filepath.Join(e.dir, o.Name)
		for _, stage := range e.plan.Stages {
			if slices.ContainsFunc(stage.Files, func(f step.File) bool { return sameFile(f.Path, target) }) {
				return step.BadInput("%s is an input, and the results would replace it; choose another --out", target)
			}
		}
	}
	existing := filepath.Clean(e.dir)
	for _, err := os.Lstat(existing); err != nil && existing != filepath.Dir(existing); _, err = os.Lstat(existing) {
		existing = filepath.Dir(existing)
	}
	probe, err := os.CreateTemp(existing, ".ldfpg-")
	if err != nil {
		return step.BadInput("the results cannot be written to %s: %v; choose another --out", e.dir, errors.Unwrap(err))
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// export returns the paths that it wrote. Each file appears whole or not at all.
func (e *exporter) export(ctx context.Context, trial plan.Trial, artifacts []*store.Manifest) (paths []string, err error) {
	if e.dir == "" {
		return nil, nil
	}
	for _, o := range e.plan.Outputs {
		m := artifacts[trial.Stages[o.Label]]
		if !slices.ContainsFunc(m.Files, func(f store.File) bool { return f.Name == o.File }) {
			return paths, step.BadInput("the output %s is %s/%s, but that step made no such file; see what %s holds", o.Name, o.Label, o.File, e.store.Where(m))
		}
		dir, err := activities.Fetch(ctx, e.store, m, o.File)
		if err != nil {
			return paths, err
		}
		file, err := os.Open(filepath.Join(dir, o.File))
		if err != nil {
			return paths, err
		}
		paths = append(paths, filepath.Join(e.dir, o.Name))
		if err := errors.Join(replaceFile(paths[len(paths)-1], file), file.Close()); err != nil {
			return nil, err
		}
	}
	resolved := filepath.Join(e.dir, spec.ResolvedFile)
	if slices.ContainsFunc(e.specFiles, func(path string) bool { return sameFile(path, resolved) }) {
		return paths, nil // the user's own spec stays as they wrote it
	}
	text, err := e.plan.Resolved(trial, e.steps)
	if err != nil {
		return paths, err
	}
	return append(paths, resolved), replaceFile(resolved, bytes.NewReader(text))
}

func replaceFile(path string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o666))
	if err != nil {
		return err
	}
	if _, err = io.Copy(file, content); err == nil {
		err = file.CloseAtomicallyReplace()
	}
	return errors.Join(err, file.Cleanup())
}
