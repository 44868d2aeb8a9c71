package records

import (
	"context"

	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
	"github.com/ldfpg/ldfpg/internal/store/internal/objects"
)

// Failure is a stage that a run gave up on.
type Failure struct {
	Format   int    `json:"format"`
	Key      string `json:"key"`
	Message  string `json:"message"`
	BadInput bool   `json:"bad_input,omitempty"`
}

// Failures has the failures of each run.
type Failures struct{ objects *objects.Store }

func failureFolder(run string) string { return layout.Failures + "/" + run }

// Save records a failure until the run is submitted again.
func (f *Failures) Save(ctx context.Context, run string, failure Failure) error {
	failure.Format = objects.FormatVersion
	return f.objects.WriteRecord(ctx, failureFolder(run)+"/"+failure.Key+".json", failure)
}

// List returns a run's failures.
func (f *Failures) List(ctx context.Context, run string) ([]Failure, error) {
	return objects.ReadFolder[Failure](ctx, f.objects, failureFolder(run))
}
