// Package gc finds and deletes what no one needs any more in a store.
package gc

import (
	"context"
	"errors"
	"time"

	"github.com/ldfpg/ldfpg/internal/store/artifacts"
	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/holds"
	"github.com/ldfpg/ldfpg/internal/store/internal/objects"
	"github.com/ldfpg/ldfpg/internal/store/leases"
	"github.com/ldfpg/ldfpg/internal/store/records"
)

// Rule says what a gc keeps, besides what is named or being written, and all that those rest on.
type Rule struct {
	// Since is the time from which runs and artifacts count as recent.
	Since time.Time
	// Needs works out what a stored plan uses. The run is empty for a plan that has none yet.
	Needs func(ctx context.Context, plan, run string) (Needs, error)
}

// Needs is what a run's plan uses in a store.
type Needs struct {
	Addresses []string
	// Missing are the addresses that have no whole artifact, so that those after them are unknown.
	Missing []string
	// Inputs are the digests of the user's files.
	Inputs   []string
	Searches []string
}

// Parts are the parts of a store that a gc consults.
type Parts struct {
	Objects   *objects.Store
	Artifacts *artifacts.Store
	Names     *artifacts.Names
	Leases    *leases.Store
	Holds     *holds.Store
	Runs      *records.Runs
	// Uploads is nil for a store in a folder.
	Uploads bucket.Uploads
}

// Collector clears one store.
type Collector struct{ store Parts }

// New returns the collector for a store.
func New(store Parts) *Collector { return &Collector{store} }

// Find lists what can go, and changes nothing. Any error in a listing ends it, since what it did
// not see may be in use.
func (c *Collector) Find(ctx context.Context, rule Rule) ([]Garbage, error) {
	if err := c.checkIsStore(ctx); err != nil {
		return nil, err
	}
	found, err := takeSurvey(ctx, c.store, rule)
	if err != nil {
		return nil, err
	}
	return found.garbage(ctx), nil
}

// A gc works in spells. In each it announces itself for a term, finds the garbage, and deletes for
// about as long as the finding took. Others wait for the end of a spell, and so never for long.
const (
	// shortestDeleting is the least time that a spell spends on deleting.
	shortestDeleting = time.Second
	firstTerm        = 10 * shortestDeleting
	// clockMargin is announced on top of the term, since the clocks of machines differ.
	clockMargin = 10 * time.Second
)

// Collect deletes the garbage, and returns what it deleted, also if it then failed.
func (c *Collector) Collect(ctx context.Context, rule Rule) ([]Garbage, error) {
	if err := c.checkIsStore(ctx); err != nil {
		return nil, err
	}
	// A store that is full takes no marker, and must still be cleared.
	if err := c.store.Objects.Mark(ctx); err != nil && !bucket.IsFull(err) {
		return nil, err
	}
	deleted := []Garbage{}
	term := firstTerm
	for {
		start := time.Now()
		more, finished, err := c.spell(ctx, rule, term)
		deleted = append(deleted, more...)
		if finished || err != nil {
			return deleted, err
		}
		// In a large store, the finding alone can outlast the term.
		term = max(term, 2*time.Since(start))
	}
}

// spell does one spell, and reports whether it left no garbage.
func (c *Collector) spell(
	ctx context.Context, rule Rule, term time.Duration,
) (deleted []Garbage, finished bool, err error) {
	start := time.Now()
	withdraw, err := c.store.Holds.AnnounceGC(ctx, start.Add(term+clockMargin))
	if err != nil {
		return nil, false, err
	}
	defer func() { err = errors.Join(err, withdraw()) }()

	garbage, err := c.Find(ctx, rule)
	if err != nil {
		return nil, false, err
	}
	finding := time.Since(start)
	deleting := max(finding, shortestDeleting)
	length := min(term, finding+deleting)
	for _, group := range garbage {
		if time.Since(start) > length {
			return deleted, false, nil
		}
		if err := c.remove(ctx, group); err != nil {
			return deleted, false, err
		}
		deleted = append(deleted, group)
	}
	return deleted, true, nil
}

func (c *Collector) remove(ctx context.Context, group Garbage) error {
	for _, key := range group.keys {
		if err := c.store.Objects.Delete(ctx, key); err != nil {
			return err
		}
	}
	for _, upload := range group.uploads {
		if err := c.store.Uploads.AbortUpload(ctx, upload); err != nil {
			return err
		}
	}
	return nil
}
