package store

import (
	"context"
	"slices"
	"time"
)

// StaleAfter is how long progress or a pulse counts as news.
const StaleAfter = 30 * time.Second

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
	// Trouble says why a worker handed the stage back. Such a stage is not under way.
	Trouble string `json:"trouble,omitempty"`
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
	return slices.DeleteFunc(all, func(p Progress) bool { return time.Since(p.Updated) > StaleAfter }), err
}

// pulse is a sign of life from the process that owns a run, for those on other machines.
type pulse struct {
	Format  int       `json:"format"`
	Updated time.Time `json:"updated"`
}

func pulseKey(run string) string { return pulseFolder + "/" + run + ".json" }

// SavePulse says that a run's owner lives.
func (s *Store) SavePulse(ctx context.Context, run string) error {
	return s.writeRecord(ctx, pulseKey(run), pulse{FormatVersion, time.Now().UTC()})
}

// LastPulse returns when a run's owner last said so. It is zero if that is not known.
func (s *Store) LastPulse(ctx context.Context, run string) time.Time {
	var p pulse
	_ = s.readRecord(ctx, pulseKey(run), &p) // without one, nothing is known
	return p.Updated
}
