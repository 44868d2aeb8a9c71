package schedule

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/gc"
)

// GC returns the rule that keeps all that runs have used since a time.
func GC(s *store.Store, since time.Time) gc.Rule {
	needsOf := func(ctx context.Context, digest, run string) (gc.Needs, error) {
		p, err := plan.Load(ctx, s, digest)
		if err != nil {
			return gc.Needs{}, err
		}
		needs, err := New(p, s).needs(ctx, run)
		if errors.Is(err, bucket.ErrDamaged) {
			// gc gives up a run whose plan is damaged. This run can still go on, so the error must
			// not wrap ErrDamaged.
			const remedy = ", so gc cannot tell what a run needs; delete that record"
			return gc.Needs{}, errors.New(err.Error() + remedy)
		}
		return needs, err
	}
	return gc.Rule{Since: since, Needs: needsOf}
}

// needs returns what the plan has used, and what it will use as far as that is known. The run may
// be empty, for a plan that has none.
func (s *Scheduler) needs(ctx context.Context, run string) (gc.Needs, error) {
	if run != "" {
		if err := s.LoadFailures(ctx, run); err != nil {
			return gc.Needs{}, err
		}
	}
	// A survey makes the stages and reads the searches.
	if _, err := s.Results(ctx, nil); err != nil {
		return gc.Needs{}, err
	}

	needs := gc.Needs{Searches: slices.Collect(maps.Keys(s.searches))}
	everyTemplate := func(*plan.Template) bool { return true }
	for _, file := range s.graph.UserFiles(everyTemplate) {
		needs.Inputs = append(needs.Inputs, file.SHA256)
	}
	for _, stage := range s.graph.Stages {
		place, err := s.Locate(ctx, stage)
		if err != nil {
			return gc.Needs{}, err
		}
		if place.Address == "" {
			continue
		}
		needs.Addresses = append(needs.Addresses, place.Address)
		if place.Artifact == nil {
			needs.Missing = append(needs.Missing, place.Address)
		}
	}
	return needs, nil
}
