package store

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/ldfpg/ldfpg/step"
)

// The states of a run, a trial or a stage.
const (
	Pending     = "pending"
	Running     = "running"
	Done        = "done"
	Failed      = "failed"
	Stopped     = "stopped" // a trial that early stopping left behind
	Cancelled   = "cancelled"
	Interrupted = "interrupted"
)

// Run is the record of a submitted spec. Its trials' states follow from its plan and the artifacts.
type Run struct {
	Format    int       `json:"format"`
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Plan      string    `json:"plan"` // its digest
	State     string    `json:"state"`
	Submitted time.Time `json:"submitted"`
	Ended     time.Time `json:"ended,omitzero"`
	Machine   string    `json:"machine"`
	Home      string    `json:"home"`
	// Cluster is the address of the Temporal that runs it. A local run has none.
	Cluster string   `json:"cluster,omitempty"`
	Out     string   `json:"out,omitempty"`
	Specs   []string `json:"specs,omitempty"` // the files that it was read from
	Slots   int      `json:"slots"`
}

func runKey(id string) string { return "runs/" + id + ".json" }

// SaveRun writes a run's record.
func (s *Store) SaveRun(ctx context.Context, r Run) error {
	r.Format = FormatVersion
	return s.writeRecord(ctx, runKey(r.ID), r)
}

// LoadRun gives fs.ErrNotExist for an unknown run.
func (s *Store) LoadRun(ctx context.Context, id string) (r Run, err error) {
	return r, s.readRecord(ctx, runKey(id), &r)
}

// EndRun records how a run ended.
func (s *Store) EndRun(ctx context.Context, id, state string) error {
	r, err := s.LoadRun(ctx, id)
	if err != nil {
		return err
	}
	r.State, r.Ended = state, time.Now().UTC()
	return s.SaveRun(ctx, r)
}

// Runs returns all runs, the latest first.
func (s *Store) Runs(ctx context.Context) ([]Run, error) {
	runs, err := readRecords[Run](ctx, s, "runs")
	slices.SortFunc(runs, func(a, b Run) int { return b.Submitted.Compare(a.Submitted) })
	return runs, err
}

// FindRun returns the run with an ID, or else the latest with that name, or the only one whose ID starts so.
func (s *Store) FindRun(ctx context.Context, name string) (Run, error) {
	runs, err := s.Runs(ctx)
	if err != nil {
		return Run{}, err
	}
	if len(runs) == 0 {
		return Run{}, step.BadInput("%s has no runs; go to the folder where %q was started, or name its store with --store", s.Location, name)
	}
	if i := slices.IndexFunc(runs, func(r Run) bool { return r.ID == name || r.Name == name }); i >= 0 {
		return runs[i], nil
	}
	if runs = slices.DeleteFunc(runs, func(r Run) bool { return name == "" || !strings.HasPrefix(r.ID, name) }); len(runs) != 1 {
		return Run{}, step.BadInput("%q names %s in %s; 'ldfpg runs' lists their IDs", name, notOne(len(runs), "run"), s.Location)
	}
	return runs[0], nil
}

// Failure is a stage that a run gave up on.
type Failure struct {
	Format   int    `json:"format"`
	Key      string `json:"key"`
	Message  string `json:"message"`
	BadInput bool   `json:"bad_input,omitempty"`
}

// SaveFailure records a failure until the run is submitted again.
func (s *Store) SaveFailure(ctx context.Context, run string, f Failure) error {
	f.Format = FormatVersion
	return s.writeRecord(ctx, "failures/"+run+"/"+f.Key+".json", f)
}

// Failures returns a run's failures.
func (s *Store) Failures(ctx context.Context, run string) ([]Failure, error) {
	return readRecords[Failure](ctx, s, "failures/"+run)
}

// Restart forgets a run's failures and progress, so that they are tried again.
func (s *Store) Restart(ctx context.Context, run string) error {
	if err := s.prune(ctx, progressFolder+"/"+run, 0); err != nil {
		return err
	}
	return s.prune(ctx, "failures/"+run, 0)
}
