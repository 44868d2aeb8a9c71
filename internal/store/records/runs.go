package records

import (
	"context"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
	"github.com/ldfpg/ldfpg/internal/store/internal/objects"
	"github.com/ldfpg/ldfpg/step"
)

// Runs reads the records of runs. RunWriter writes them.
type Runs struct{ objects *objects.Store }

func runKey(id string) string { return layout.Runs + "/" + id + ".json" }

// Load gives fs.ErrNotExist for an unknown run.
func (r *Runs) Load(ctx context.Context, id string) (Run, error) {
	var run Run
	if err := r.objects.ReadRecord(ctx, runKey(id), &run); err != nil {
		return Run{}, err
	}
	return run.withPaths(unescapePath), nil
}

// List returns all runs, the latest first.
func (r *Runs) List(ctx context.Context) ([]Run, error) {
	runs, err := objects.ReadFolder[Run](ctx, r.objects, layout.Runs)
	if err != nil {
		return nil, err
	}
	for i, run := range runs {
		runs[i] = run.withPaths(unescapePath)
	}
	slices.SortFunc(runs, func(a, b Run) int { return b.Submitted.Compare(a.Submitted) })
	return runs, nil
}

// Find returns the latest run with an ID or a name, or else the only one whose ID starts so.
func (r *Runs) Find(ctx context.Context, name string) (Run, error) {
	runs, err := r.List(ctx)
	if err != nil {
		return Run{}, err
	}
	return r.Choose(runs, name)
}

// Choose is Find among runs that have been listed.
func (r *Runs) Choose(runs []Run, name string) (Run, error) {
	if len(runs) == 0 {
		return Run{}, step.BadInput("%s has no runs; go to the folder where %q was started, "+
			"or name its store with --store", r.objects.Location, name)
	}
	var begun []Run
	for _, run := range runs {
		if run.ID == name || run.Name == name {
			return run, nil
		}
		if name != "" && strings.HasPrefix(run.ID, name) {
			begun = append(begun, run)
		}
	}
	if len(begun) != 1 {
		return Run{}, step.BadInput("%q names %s in %s; 'ldfpg runs' lists their IDs and folders",
			name, objects.NotOne(len(begun), "run"), r.objects.Location)
	}
	return begun[0], nil
}
