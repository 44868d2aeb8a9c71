package engine

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/ldfpg/ldfpg/internal/compile"
	"github.com/ldfpg/ldfpg/internal/schedule"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/store/artifacts"
	"github.com/ldfpg/ldfpg/internal/userfiles"
	"github.com/ldfpg/ldfpg/step"
)

// What a sweep leaves besides its best trial's outputs.
const (
	rankingFile   = "results.csv"
	sweepPageFile = "sweep.html"
)

// folder returns the user's folder, in which the run's own inputs are never replaced.
func (s *submission) folder() userfiles.Folder {
	inputs := step.Paths(s.plan.UserFiles(everyTemplate))
	return userfiles.Folder{Dir: s.options.Out, Force: s.options.Force, Inputs: slices.Concat(inputs, s.run.Specs)}
}

// rememberFolder keeps a run's folder in its record when it is submitted again without one, for as long as that
// folder holds its files.
func (s *submission) rememberFolder(ctx context.Context) {
	if s.run.Out != "" {
		return
	}
	earlier, err := s.store.Runs.Load(ctx, s.run.ID)
	if err != nil || earlier.Out == "" {
		return
	}
	if userfiles.ReadLedger(earlier.Out).Run == earlier.ID {
		s.run.Out = earlier.Out
	}
}

// runsOwnSpec reports whether the run's spec is the folder's pipeline.yaml, which then stays as the user wrote it.
func (s *submission) runsOwnSpec() bool {
	resolved := filepath.Join(s.options.Out, spec.ResolvedFile)
	return slices.ContainsFunc(s.run.Specs, func(path string) bool { return userfiles.SameFile(path, resolved) })
}

// outputNames returns the names of the files that the run may write.
func (s *submission) outputNames() []string {
	var names []string
	for _, output := range s.plan.Outputs {
		names = append(names, output.Name)
	}
	if s.plan.Swept {
		names = append(names, rankingFile, sweepPageFile)
	}
	if !s.runsOwnSpec() {
		names = append(names, spec.ResolvedFile)
	}
	return names
}

// checkFolder finds out before any training whether the outputs can be written without harm.
func (s *submission) checkFolder(ctx context.Context) error {
	if s.options.Out == "" {
		return nil
	}
	if err := s.adoptFolder(ctx); err != nil {
		return err
	}
	return s.folder().Check(s.outputNames())
}

// export writes the run's files to its folder, and returns their paths.
func (s *submission) export(ctx context.Context, status *Status) ([]string, error) {
	dir := s.options.Out
	if dir == "" {
		return nil, nil
	}
	files, err := s.filesOf(ctx, status)
	if err != nil || len(files) == 0 {
		return nil, err
	}
	folder := s.folder()
	if status.Best() == nil && holdsAWinner(folder) {
		s.observe.Note(fmt.Sprintf("No trial has won, so %s is left as it was; 'ldfpg results %s' has the trials.",
			dir, s.run.ID))
		return nil, nil
	}
	if s.runsOwnSpec() {
		files = slices.DeleteFunc(files, func(file userfiles.File) bool { return file.Name == spec.ResolvedFile })
	}
	if err := verifyExported(dir, files); err != nil {
		return nil, err
	}
	if err := folder.Replace(s.run.ID, files); err != nil {
		return nil, err
	}
	return pathsOf(dir, files), nil
}

func pathsOf(dir string, files []userfiles.File) []string {
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = filepath.Join(dir, file.Name)
	}
	return paths
}

// holdsAWinner reports whether an earlier run has left the files of a best trial in a folder.
func holdsAWinner(folder userfiles.Folder) bool {
	for name := range folder.Own() {
		if name != rankingFile && name != sweepPageFile {
			return true
		}
	}
	return false
}

// verifyExported reads the stored files that a folder has already. They are not copied again, so damage to them
// would go unseen until the user's copy was the only good one.
func verifyExported(dir string, files []userfiles.File) error {
	exported := userfiles.ReadLedger(dir).Files
	for _, file := range files {
		if exported[file.Name] != file.SHA256 {
			continue
		}
		if err := file.WriteTo(io.Discard); err != nil {
			return err
		}
	}
	return nil
}

// filesOf returns what a run leaves in a folder: a sweep's ranking and page, and the best trial's outputs.
func (e *Engine) filesOf(ctx context.Context, status *Status) ([]userfiles.File, error) {
	var files []userfiles.File
	if status.Plan.Swept {
		page, err := e.SweepPage(ctx, status)
		if err != nil {
			return nil, err
		}
		files = append(files, userfiles.Bytes(rankingFile, status.CSV()), userfiles.Bytes(sweepPageFile, page))
	}
	best := status.Best()
	if best == nil {
		return files, nil
	}
	outputs, err := e.outputsOf(ctx, status, best)
	if err != nil {
		return nil, err
	}
	return append(files, outputs...), nil
}

// outputsOf returns a trial's outputs, and the spec that makes them again.
func (e *Engine) outputsOf(ctx context.Context, status *Status, trial *schedule.Outcome) ([]userfiles.File, error) {
	var files []userfiles.File
	for _, output := range status.Plan.Outputs {
		stage := trial.Stage(output.Label)
		if stage == nil {
			continue // the last round does not run this template
		}
		made := stage.Artifact.Files
		at := slices.IndexFunc(made, func(file artifacts.File) bool { return file.Name == output.File })
		if at < 0 {
			return nil, step.BadInput("the output %s is %s/%s, but that step made no such file; see what %s holds",
				output.Name, output.Label, output.File, stage.Folder)
		}
		file := e.storedFile(ctx, stage.Artifact, made[at])
		file.Name = output.Name
		files = append(files, file)
	}
	resolved, err := compile.Resolved(status.Plan, trial.StagesByLabel(), e.config.Steps)
	if err != nil {
		return nil, err
	}
	return append(files, userfiles.Bytes(spec.ResolvedFile, resolved)), nil
}
