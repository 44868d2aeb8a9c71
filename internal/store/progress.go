package store

import (
	"context"
	"slices"
	"time"
)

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
