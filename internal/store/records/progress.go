package records

import (
	"context"
	"slices"
	"time"

	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
	"github.com/ldfpg/ldfpg/internal/store/internal/objects"
)

// StaleAfter is how long progress or a pulse counts as news.
const StaleAfter = 30 * time.Second

// Progress is the latest news of a running stage.
type Progress struct {
	Format  int      `json:"format"`
	Key     string   `json:"key"`
	Name    string   `json:"name"`
	Machine string   `json:"machine"`
	Done    float64  `json:"done"`
	Total   int      `json:"total"`
	Loss    *float64 `json:"loss,omitempty"`
	// Curve has some of this attempt's training steps, each with its loss.
	Curve   [][2]float64 `json:"curve,omitempty"`
	Updated time.Time    `json:"updated"`
	// Trouble says why a worker handed the stage back. Such a stage is not under way.
	Trouble string `json:"trouble,omitempty"`
}

// ProgressBoard has the progress of each run's stages.
type ProgressBoard struct{ objects *objects.Store }

func progressFolder(run string) string { return layout.Progress + "/" + run }

func progressKey(run, stageKey string) string { return progressFolder(run) + "/" + stageKey + ".json" }

// Save publishes a stage's progress.
func (b *ProgressBoard) Save(ctx context.Context, run string, progress Progress) error {
	progress.Format = objects.FormatVersion
	progress.Updated = time.Now().UTC()
	return b.objects.WriteRecord(ctx, progressKey(run, progress.Key), progress)
}

// Clear withdraws a stage's progress.
func (b *ProgressBoard) Clear(ctx context.Context, run, stageKey string) error {
	return b.objects.Delete(ctx, progressKey(run, stageKey))
}

// List returns the progress of the stages of a run that were heard from lately.
func (b *ProgressBoard) List(ctx context.Context, run string) ([]Progress, error) {
	all, err := objects.ReadFolder[Progress](ctx, b.objects, progressFolder(run))
	if err != nil {
		return nil, err
	}
	isStale := func(progress Progress) bool { return time.Since(progress.Updated) > StaleAfter }
	return slices.DeleteFunc(all, isStale), nil
}
