package engine

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/store/records"
	"github.com/ldfpg/ldfpg/internal/userfiles"
	"github.com/ldfpg/ldfpg/pipelines"
	"github.com/ldfpg/ldfpg/step"
)

// Load returns the record and the plan of the run that a user has named. A reference is a run's ID or the start
// of one, its spec's name, or its --out folder.
func (e *Engine) Load(ctx context.Context, reference string) (records.Run, *plan.Plan, error) {
	run, err := e.find(ctx, reference)
	if err != nil {
		return records.Run{}, nil, err
	}
	p, err := plan.Load(ctx, e.store, run.Plan)
	return run, p, err
}

func (e *Engine) find(ctx context.Context, reference string) (records.Run, error) {
	runs, err := e.store.Runs.List(ctx)
	if err != nil {
		return records.Run{}, err
	}
	return e.choose(runs, reference)
}

// choose prefers a whole ID or a name to a folder, and a folder to the start of an ID.
func (e *Engine) choose(runs []records.Run, reference string) (records.Run, error) {
	ofFolder, isFolder := runOfFolder(runs, reference)
	isName := slices.ContainsFunc(runs, hasName(reference))
	if isFolder && !isName {
		written := userfiles.ReadLedger(reference).Run
		if written != "" && written != ofFolder.ID {
			e.observe.Warn(fmt.Sprintf("%s is taken for %s, which was last sent there; its files are still those of %s",
				reference, ofFolder.ID, written))
		}
		return ofFolder, nil
	}
	named, err := e.store.Runs.Choose(runs, reference)
	if err != nil {
		return records.Run{}, explainSpecFile(reference, err)
	}
	if isFolder && ofFolder.ID != named.ID {
		e.observe.Warn(fmt.Sprintf("%s is taken for the latest run of that name; for the folder's run, write ./%[1]s",
			reference))
	}
	return named, nil
}

func hasName(name string) func(records.Run) bool {
	return func(run records.Run) bool { return run.ID == name || run.Name == name }
}

// explainSpecFile gives a better error if a reference that names no run is the path of a spec.
func explainSpecFile(reference string, notFound error) error {
	if !strings.HasSuffix(reference, ".yaml") {
		return notFound
	}
	given, err := spec.Load(reference, pipelines.Recipes)
	if err != nil {
		return notFound
	}
	return step.BadInput("%s is a spec's file; give the name of its runs, which is %s", reference, given.Name)
}

// runOfFolder returns the run whose files a folder holds, or a later one that is to write there.
func runOfFolder(runs []records.Run, dir string) (records.Run, bool) {
	if dir == "" {
		return records.Run{}, false
	}
	written := userfiles.ReadLedger(dir).Run
	for _, run := range runs {
		mayStillWrite := run.State != records.Done || run.Cluster != ""
		couldBeItsRun := written == "" || mayStillWrite
		if run.ID == written {
			return run, true
		}
		if couldBeItsRun && wasSentTo(run, dir) {
			return run, true
		}
	}
	return records.Run{}, false
}

func wasSentTo(run records.Run, dir string) bool {
	isOnAnotherMachine := run.Cluster != "" && !isThisMachine(run.Machine)
	if run.Out == "" || isOnAnotherMachine {
		return false
	}
	absolute, _ := filepath.Abs(dir) // with no working folder, the second test still works
	return run.Out == absolute || userfiles.SameFile(run.Out, dir)
}

func checkLabel(run records.Run, p *plan.Plan, label string) error {
	if p.Template(label) == nil {
		return step.BadInput("%s has no step %q; %s", run.ID, label, spec.Suggest(label, p.Labels()))
	}
	return nil
}
