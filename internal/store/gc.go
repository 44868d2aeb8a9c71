package store

import (
	"context"
	"errors"
	"time"
)

// The kinds of garbage, in the order in which they are deleted.
const (
	oldRun             = "run"
	oldPlan            = "plan"
	oldSearch          = "search"
	oldArtifact        = "artifact"
	unfinishedTraining = "unfinished training"
	oldInput           = "input"
	leftover           = "leftover" // of a crash or a lost race
)

// Garbage is a group of objects that can go together.
type Garbage struct {
	Kind  string `json:"kind"`
	ID    string `json:"id"`
	Bytes int64  `json:"bytes"`

	keys    []string
	uploads []upload
}

// Short returns the ID as people see it: a run's whole, and the start of a digest.
func (g Garbage) Short() string {
	if g.Kind == oldRun {
		return g.ID
	}
	return g.ID[:min(12, len(g.ID))]
}

// Needs is what a run's plan uses in a store.
type Needs struct {
	Addresses []string
	Missing   []string // those addresses that have no whole artifact, so that the ones after them are unknown
	Inputs    []string // the digests of the user's files
	Searches  []string
}

// GC says what a gc keeps, besides what is named or being written, and all that those rest on.
type GC struct {
	// Since is the time from which runs and artifacts count as recent.
	Since time.Time
	// Needs works out what a stored plan uses. The run is empty for a plan that has none yet.
	Needs func(ctx context.Context, plan, run string) (Needs, error)
}

// FindGarbage lists what can go, and changes nothing. Any error in a listing ends it, since what it did not
// see may be in use.
func (s *Store) FindGarbage(ctx context.Context, gc GC) ([]Garbage, error) {
	if err := s.recognise(ctx); err != nil {
		return nil, err
	}
	survey, err := s.survey(ctx, gc)
	if err != nil {
		return nil, err
	}
	return survey.garbage(ctx)
}

const (
	// shortestSpell is the least time for which a gc deletes before it looks again at what is wanted.
	shortestSpell = time.Second
	// clockMargin is how much sooner than announced a spell ends, since the clocks of machines differ.
	clockMargin = 10 * time.Second
)

// Collect deletes the garbage, and returns what it deleted. It works in short spells, for which others wait.
func (s *Store) Collect(ctx context.Context, gc GC) ([]Garbage, error) {
	if err := s.recognise(ctx); err != nil {
		return nil, err
	}
	// A store that is full takes no marker and no hold, and must still be cleared.
	if err := s.mark(ctx); err != nil && !IsFull(err) {
		return nil, err
	}
	deleted := []Garbage{}
	for term := 10 * shortestSpell; ; {
		start := time.Now()
		more, done, err := s.spell(ctx, gc, term)
		deleted = append(deleted, more...)
		if done || err != nil {
			return deleted, err
		}
		term = max(term, 2*time.Since(start))
	}
}

// spell announces the gc for a term, finds the garbage, and deletes for as long as the finding took.
func (s *Store) spell(ctx context.Context, gc GC, term time.Duration) (deleted []Garbage, done bool, err error) {
	start, key := time.Now(), newHoldKey()
	announcement := hold{Format: FormatVersion, Expires: start.Add(term + clockMargin), Collecting: true}
	if err := s.writeRecord(ctx, key, announcement); err != nil && !IsFull(err) {
		return nil, false, err
	}
	defer func() { err = errors.Join(err, s.Delete(context.WithoutCancel(ctx), key)) }()
	garbage, err := s.FindGarbage(ctx, gc)
	if err != nil {
		return nil, false, err
	}
	finding := time.Since(start)
	length := min(term, finding+max(finding, shortestSpell))
	for _, g := range garbage {
		if time.Since(start) > length {
			return deleted, false, nil
		}
		if err := s.remove(ctx, g); err != nil {
			return deleted, false, err
		}
		deleted = append(deleted, g)
	}
	return deleted, true, nil
}

func (s *Store) remove(ctx context.Context, g Garbage) error {
	for _, key := range g.keys {
		if err := s.Delete(ctx, key); err != nil {
			return err
		}
	}
	for _, u := range g.uploads {
		if err := s.abortUpload(ctx, u); err != nil {
			return err
		}
	}
	return nil
}
