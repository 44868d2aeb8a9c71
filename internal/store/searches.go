package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
)

// Proposal is one trial of an adaptive search.
type Proposal struct {
	Format int       `json:"format"`
	Values []float64 `json:"values"`
}

// Propose returns a search's nth trial: the stored one, or else the one that propose makes, which is then stored.
// With no propose it gives nil for a trial that does not exist.
func (s *Store) Propose(ctx context.Context, search string, n int, propose func() ([]float64, error)) ([]float64, error) {
	key, p := fmt.Sprintf("%s/%s/%d.json", searchFolder, search, n), Proposal{Format: FormatVersion}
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
