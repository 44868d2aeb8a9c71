package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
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
		return Run{}, step.BadInput("%q names %d runs in %s; 'ldfpg runs' lists their IDs", name, len(runs), s.Location)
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
	if err := s.DeleteFolder(ctx, progressFolder+"/"+run); err != nil {
		return err
	}
	return s.DeleteFolder(ctx, "failures/"+run)
}

const progressFolder = "progress"

// Progress is the latest news of a running stage.
type Progress struct {
	Format  int          `json:"format"`
	Key     string       `json:"key"`
	Name    string       `json:"name"`
	Machine string       `json:"machine"`
	Done    float64      `json:"done"`
	Total   int          `json:"total"`
	Loss    *float64     `json:"loss,omitempty"`
	Curve   [][2]float64 `json:"curve,omitempty"` // this attempt's steps and losses, thinned
	Updated time.Time    `json:"updated"`
}

func progressKey(run, key string) string { return progressFolder + "/" + run + "/" + key + ".json" }

// SaveProgress publishes a stage's progress.
func (s *Store) SaveProgress(ctx context.Context, run string, p Progress) error {
	p.Format, p.Updated = FormatVersion, time.Now().UTC()
	return s.writeRecord(ctx, progressKey(run, p.Key), p)
}

// ClearProgress withdraws it.
func (s *Store) ClearProgress(ctx context.Context, run, key string) error {
	return s.Delete(ctx, progressKey(run, key))
}

// Progress returns the stages of a run that were heard from lately.
func (s *Store) Progress(ctx context.Context, run string) ([]Progress, error) {
	all, err := readRecords[Progress](ctx, s, progressFolder+"/"+run)
	return slices.DeleteFunc(all, func(p Progress) bool { return time.Since(p.Updated) > LeaseTerm }), err
}

// Log is what one attempt at a stage wrote.
type Log struct {
	Format  int       `json:"format"`
	Key     string    `json:"key"`
	Name    string    `json:"name"`
	Machine string    `json:"machine"`
	Started time.Time `json:"started"`
	Text    string    `json:"text"`
}

// SaveLog writes an attempt's log, in place of what it saved before.
func (s *Store) SaveLog(ctx context.Context, run string, l Log) error {
	l.Format = FormatVersion
	return s.writeRecord(ctx, "logs/"+run+"/"+l.Started.UTC().Format("20060102T150405.000000")+"-"+LogStage(l.Key)+".json", l)
}

// LogStage returns the part of a stage's key that the names of its logs hold.
func LogStage(key string) string { return key[:min(12, len(key))] }

// LogEntry is a log that has not been read.
type LogEntry struct {
	Stage  string // as LogStage gives it
	object Object
}

// LogEntries lists the logs of a run's attempts, in the order that they started.
func (s *Store) LogEntries(ctx context.Context, run string) ([]LogEntry, error) {
	objects, err := s.List(ctx, "logs/"+run)
	entries := make([]LogEntry, len(objects))
	for i, o := range objects {
		entries[i] = LogEntry{strings.TrimSuffix(o.Key[strings.LastIndex(o.Key, "-")+1:], ".json"), o}
	}
	return entries, err
}

// ReadLogs reads some of them.
func (s *Store) ReadLogs(ctx context.Context, entries []LogEntry) ([]Log, error) {
	objects := make([]Object, len(entries))
	for i, e := range entries {
		objects[i] = e.object
	}
	return readListed[Log](ctx, s, objects)
}

// Logs returns the logs of a run's attempts, in the order that they started.
func (s *Store) Logs(ctx context.Context, run string) ([]Log, error) {
	return readRecords[Log](ctx, s, "logs/"+run)
}

// Proposal is one trial of an adaptive search.
type Proposal struct {
	Format int       `json:"format"`
	Values []float64 `json:"values"`
}

// Propose returns a search's nth trial: the stored one, or else the one that propose makes, which is then stored.
// With no propose it gives nil for a trial that does not exist.
func (s *Store) Propose(ctx context.Context, search string, n int, propose func() ([]float64, error)) ([]float64, error) {
	key, p := fmt.Sprintf("searches/%s/%d.json", search, n), Proposal{Format: FormatVersion}
	err := s.readRecord(ctx, key, &p)
	if !missing(err) || propose == nil {
		return p.Values, unlessMissing(err)
	}
	if p.Values, err = propose(); err != nil {
		return nil, err
	}
	text, err := json.Marshal(p)
	if err == nil {
		err = s.Create(ctx, key, text)
	}
	if errors.Is(err, fs.ErrExist) {
		return s.Propose(ctx, search, n, nil)
	}
	return p.Values, err
}
