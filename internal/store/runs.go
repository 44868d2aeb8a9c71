package store

import (
	"context"
	"errors"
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
	// Subject is the user's file that says best what the run is about.
	Subject string `json:"subject,omitempty"`
}

// Unfinished reports whether the run is under way or waits to be resumed, given the runs that were submitted after it.
// One of those takes its place if it has the same plan, as when Slurm requeues a job on another machine.
func (r Run) Unfinished(later []Run) bool {
	replaces := func(other Run) bool {
		return other.Plan == r.Plan && (r.State == Interrupted || other.State == Done)
	}
	return (r.State == Running || r.State == Interrupted) && !slices.ContainsFunc(later, replaces)
}

func runKey(id string) string { return runFolder + "/" + id + ".json" }

// SaveRun writes a run's record.
func (s *Store) SaveRun(ctx context.Context, r Run) error {
	r.Format = FormatVersion
	return s.writeRecord(ctx, runKey(r.ID), r.withPaths(escapePath))
}

// withPaths returns the run with each of its paths in another form.
func (r Run) withPaths(form func(string) string) Run {
	r.Home, r.Out, r.Subject = form(r.Home), form(r.Out), form(r.Subject)
	r.Specs = slices.Clone(r.Specs)
	for i, path := range r.Specs {
		r.Specs[i] = form(path)
	}
	return r
}

// escapePath keeps the bytes that JSON would lose.
func escapePath(path string) string { return step.RawPath(path).Escaped() }

func unescapePath(text string) string {
	var path step.RawPath
	if path.UnmarshalText([]byte(text)) != nil {
		return text
	}
	return string(path)
}

// LoadRun gives fs.ErrNotExist for an unknown run.
func (s *Store) LoadRun(ctx context.Context, id string) (Run, error) {
	var r Run
	err := s.readRecord(ctx, runKey(id), &r)
	return r.withPaths(unescapePath), err
}

// EndRun records how a run ended. A run whose record is lost has still ended.
func (s *Store) EndRun(ctx context.Context, id, state string) error {
	r, err := s.LoadRun(ctx, id)
	if missing(err) || errors.Is(err, ErrDamaged) {
		return nil
	}
	if err != nil {
		return err
	}
	r.State, r.Ended = state, time.Now().UTC()
	if err := s.SaveRun(ctx, r); err != nil {
		return err
	}
	return s.Delete(ctx, pulseKey(id))
}

// Runs returns all runs, the latest first.
func (s *Store) Runs(ctx context.Context) ([]Run, error) {
	runs, err := readRecords[Run](ctx, s, runFolder)
	for i, r := range runs {
		runs[i] = r.withPaths(unescapePath)
	}
	slices.SortFunc(runs, func(a, b Run) int { return b.Submitted.Compare(a.Submitted) })
	return runs, err
}

// FindRun returns the run with an ID, or else the latest with that name, or the only one whose ID starts so.
func (s *Store) FindRun(ctx context.Context, name string) (Run, error) {
	runs, err := s.Runs(ctx)
	if err != nil {
		return Run{}, err
	}
	return s.ChooseRun(runs, name)
}

// ChooseRun is FindRun among runs that have been read.
func (s *Store) ChooseRun(runs []Run, name string) (Run, error) {
	if len(runs) == 0 {
		return Run{}, step.BadInput("%s has no runs; go to the folder where %q was started, or name its store with --store", s.Location, name)
	}
	if i := slices.IndexFunc(runs, func(r Run) bool { return r.ID == name || r.Name == name }); i >= 0 {
		return runs[i], nil
	}
	runs = slices.DeleteFunc(slices.Clone(runs), func(r Run) bool { return name == "" || !strings.HasPrefix(r.ID, name) })
	if len(runs) != 1 {
		return Run{}, step.BadInput("%q names %s in %s; 'ldfpg runs' lists their IDs and folders", name, notOne(len(runs), "run"), s.Location)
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
	return s.writeRecord(ctx, failureFolder+"/"+run+"/"+f.Key+".json", f)
}

// Failures returns a run's failures.
func (s *Store) Failures(ctx context.Context, run string) ([]Failure, error) {
	return readRecords[Failure](ctx, s, failureFolder+"/"+run)
}

// Restart forgets a run's failures and progress, so that they are tried again.
func (s *Store) Restart(ctx context.Context, run string) error {
	if err := s.clear(ctx, progressFolder+"/"+run); err != nil {
		return err
	}
	return s.clear(ctx, failureFolder+"/"+run)
}
