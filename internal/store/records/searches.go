package records

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
	"github.com/ldfpg/ldfpg/internal/store/internal/objects"
)

// Searches has the trials that adaptive searches have proposed, so that all who ask get the same.
type Searches struct{ objects *objects.Store }

// proposal is the stored record of one trial.
type proposal struct {
	Format int       `json:"format"`
	Values []float64 `json:"values"`
}

// Propose returns the values of a search's nth trial: the stored ones, or else those that propose
// makes, which are then stored. With no propose, it gives nil for a trial that does not exist.
func (s *Searches) Propose(
	ctx context.Context, search string, n int, propose func() ([]float64, error),
) ([]float64, error) {
	key := fmt.Sprintf("%s/%s/%d.json", layout.Searches, search, n)
	var stored proposal
	if err := s.objects.ReadRecord(ctx, key, &stored); !objects.IsMissing(err) {
		return stored.Values, err
	}
	if propose == nil {
		return nil, nil
	}
	values, err := propose()
	if err != nil {
		return nil, err
	}
	err = s.objects.CreateRecord(ctx, key, proposal{Format: objects.FormatVersion, Values: values})
	if errors.Is(err, fs.ErrExist) {
		return s.Propose(ctx, search, n, nil) // Another came first, and its values count.
	}
	return values, err
}
