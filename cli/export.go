package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/internal/userfiles"
	"github.com/ldfpg/ldfpg/step"
)

// What a sweep leaves besides its best trial's outputs.
const (
	rankingFile     = "results.csv"
	sweepReportFile = "sweep.html"
)

func (e *execution) outFolder() userfiles.Folder {
	inputs := step.Paths(e.plan.UserFiles(func(*plan.Template) bool { return true }))
	return userfiles.Folder{Dir: e.out, Force: e.force, Inputs: slices.Concat(inputs, e.record.Specs)}
}

// rememberFolder keeps a run's folder in its record when it is run again without --out, while that holds its files.
func (e *execution) rememberFolder(ctx context.Context) {
	if e.record.Out != "" {
		return
	}
	known, err := e.store.LoadRun(ctx, e.record.ID)
	if err == nil && known.Out != "" && userfiles.ReadLedger(known.Out).Run == known.ID {
		e.record.Out = known.Out
	}
}

// runsOwnSpec reports whether the run's spec is the folder's pipeline.yaml, which then stays as the user wrote it.
func (e *execution) runsOwnSpec() bool {
	return slices.ContainsFunc(e.record.Specs, func(path string) bool {
		return userfiles.SameFile(path, filepath.Join(e.out, spec.ResolvedFile))
	})
}

// outputNames returns the names of the files that the run may write.
func (e *execution) outputNames() (names []string) {
	for _, o := range e.plan.Outputs {
		names = append(names, o.Name)
	}
	if e.plan.Swept {
		names = append(names, rankingFile, sweepReportFile)
	}
	if !e.runsOwnSpec() {
		names = append(names, spec.ResolvedFile)
	}
	return names
}

// checkOut finds out before any training whether the outputs can be written without harm.
func (e *execution) checkOut(ctx context.Context) error {
	if e.out == "" {
		return nil
	}
	if err := e.adoptFolder(ctx); err != nil {
		return err
	}
	return e.outFolder().Check(e.outputNames())
}

// export writes the run's files to its folder, and returns their paths. A run with no best
// trial does not take the place of one that had results.
func (e *execution) export(ctx context.Context, result *runResult) (paths []string, err error) {
	if e.out == "" {
		return nil, nil
	}
	files, err := result.files(ctx, e.store, e.steps)
	if err != nil || len(files) == 0 {
		return nil, err
	}
	folder := e.outFolder()
	if result.Best() == nil {
		for name := range folder.Own() {
			if name != rankingFile && name != sweepReportFile {
				fmt.Fprintf(e.stderr, "No trial has won, so %s is left as it was; 'ldfpg results %s' has the trials.\n", e.out, e.record.ID)
				return nil, nil
			}
		}
	}
	if e.runsOwnSpec() {
		files = slices.DeleteFunc(files, func(f userfiles.File) bool { return f.Name == spec.ResolvedFile })
	}
	if err := verifyExported(e.out, files); err != nil {
		return nil, err
	}
	if err := folder.Replace(e.record.ID, files); err != nil {
		return nil, err
	}
	for _, f := range files {
		paths = append(paths, filepath.Join(e.out, f.Name))
	}
	return paths, nil
}

// verifyExported reads the stored files that a folder has already. They are not copied again, and damage to
// them would go unseen until the user's copy was the only good one.
func verifyExported(dir string, files []userfiles.File) error {
	exported := userfiles.ReadLedger(dir).Files
	for _, f := range files {
		if exported[f.Name] != f.SHA256 {
			continue
		}
		if err := f.WriteTo(io.Discard); err != nil {
			return err
		}
	}
	return nil
}

// files returns a sweep's ranking and report, and the best trial's outputs.
func (r *runResult) files(ctx context.Context, s *store.Store, steps step.Registry) (files []userfiles.File, err error) {
	if r.plan.Swept {
		var ranking bytes.Buffer
		if err := r.csv(&ranking); err != nil {
			return nil, err
		}
		page, err := r.html(ctx, s)
		if err != nil {
			return nil, err
		}
		files = append(files, userfiles.Bytes(rankingFile, ranking.Bytes()), userfiles.Bytes(sweepReportFile, page))
	}
	best := r.Best()
	if best == nil {
		return files, nil
	}
	for _, o := range r.plan.Outputs {
		stage := best.Stage(o.Label)
		if stage == nil {
			continue
		}
		at := slices.IndexFunc(stage.Artifact.Files, func(f store.File) bool { return f.Name == o.File })
		if at < 0 {
			return nil, step.BadInput("the output %s is %s/%s, but that step made no such file; see what %s holds",
				o.Name, o.Label, o.File, stage.Folder)
		}
		files = append(files, storedFile(ctx, s, stage.Artifact, stage.Artifact.Files[at], o.Name))
	}
	resolved, err := r.plan.Resolved(best, steps)
	if err != nil {
		return nil, err
	}
	return append(files, userfiles.Bytes(spec.ResolvedFile, resolved)), nil
}

// damagedError is a file of an artifact that did not match its digest.
type damagedError struct {
	error
	address string
}

func (e damagedError) Unwrap() error { return e.error }

// storedFile returns a file of an artifact, under another name.
func storedFile(ctx context.Context, s *store.Store, m *store.Manifest, f store.File, name string) userfiles.File {
	return userfiles.File{Name: name, SHA256: f.SHA256, WriteTo: func(w io.Writer) error {
		local, err := s.Fetch(ctx, m, f.Name)
		if errors.Is(err, store.ErrDamaged) {
			return damagedError{err, m.Address}
		}
		if err != nil {
			return err
		}
		defer local.Close()
		file, err := os.Open(filepath.Join(local.Dir, f.Name))
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(w, file)
		return err
	}}
}
