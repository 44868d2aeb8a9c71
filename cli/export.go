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

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/step"
)

// What a sweep leaves besides its best trial's outputs.
const (
	rankingFile     = "results.csv"
	sweepReportFile = "sweep.html"
)

func sameFile(a, b string) bool {
	first, err1 := os.Stat(a)
	second, err2 := os.Stat(b)
	return err1 == nil && err2 == nil && os.SameFile(first, second)
}

// checkOut finds out before any training whether the outputs can be written without harm. It leaves nothing behind.
func (e *execution) checkOut() error {
	if e.out == "" {
		return nil
	}
	inputs := e.plan.UserFiles(func(*plan.Template) bool { return true })
	outputs := append(slices.Clone(e.plan.Outputs), plan.Output{Name: spec.ResolvedFile})
	if e.plan.Swept {
		outputs = append(outputs, plan.Output{Name: rankingFile}, plan.Output{Name: sweepReportFile})
	}
	for _, o := range outputs {
		if target := filepath.Join(e.out, o.Name); slices.ContainsFunc(inputs, func(f step.File) bool { return sameFile(f.Path, target) }) {
			return step.BadInput("%s is an input, and the results would replace it; choose another --out", target)
		}
	}
	existing := filepath.Clean(e.out)
	for _, err := os.Lstat(existing); err != nil && existing != filepath.Dir(existing); _, err = os.Lstat(existing) {
		existing = filepath.Dir(existing)
	}
	probe, err := os.CreateTemp(existing, ".ldfpg-")
	if err != nil {
		return step.BadInput("the results cannot be written to %s: %v; choose another --out", e.out, errors.Unwrap(err))
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// export copies the best trial's outputs from the store, and returns the paths that it wrote.
func (e *execution) export(ctx context.Context, result *runResult) (paths []string, err error) {
	if e.out == "" {
		return nil, nil
	}
	write := func(name string, content []byte) error {
		paths = append(paths, filepath.Join(e.out, name))
		return replaceFile(paths[len(paths)-1], bytes.NewReader(content))
	}
	if e.plan.Swept {
		var ranking bytes.Buffer
		if err := errors.Join(result.csv(&ranking), write(rankingFile, ranking.Bytes())); err != nil {
			return nil, err
		}
		page, err := result.html(ctx, e.store)
		if err == nil {
			err = write(sweepReportFile, page)
		}
		if err != nil {
			return paths, err
		}
	}
	best := result.Trials[0]
	if e.plan.Swept && (best.Rank != 1 || best.Round != len(e.plan.Rounds)) || best.State != store.Done {
		return paths, nil
	}
	for _, o := range e.plan.Outputs {
		stage := best.Stage(o.Label)
		if stage == nil {
			continue
		}
		if !stage.Artifact.Has(o.File) {
			return paths, step.BadInput("the output %s is %s/%s, but that step made no such file; see what %s holds", o.Name, o.Label, o.File, stage.Folder)
		}
		target := filepath.Join(e.out, o.Name)
		if err := copyOut(ctx, e.store, stage.Artifact, o.File, target); err != nil {
			if errors.Is(err, store.ErrDamaged) {
				err = errors.Join(err, e.store.Forget(ctx, stage.Address))
			}
			return paths, err
		}
		paths = append(paths, target)
	}
	if slices.ContainsFunc(e.record.Specs, func(path string) bool { return sameFile(path, filepath.Join(e.out, spec.ResolvedFile)) }) {
		return paths, nil // the user's own spec stays as they wrote it
	}
	text, err := e.plan.Resolved(best, e.steps)
	if err == nil {
		err = write(spec.ResolvedFile, text)
	}
	return paths, err
}

func copyOut(ctx context.Context, s *store.Store, m *store.Manifest, name, target string) error {
	local, err := s.Fetch(ctx, m, name)
	if err != nil {
		return err
	}
	defer local.Close()
	file, err := os.Open(filepath.Join(local.Dir, name))
	if err != nil {
		return err
	}
	defer file.Close()
	return replaceFile(target, file)
}

// replaceFile makes a file appear whole or not at all.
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
