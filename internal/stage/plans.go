package stage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/step"
)

const rememberedPlans = 16

// Plans keeps the plans that a worker has used lately in memory.
type Plans struct {
	store  *store.Store
	recent *lru.Cache[string, *plan.Plan]
}

// NewPlans returns the plans of a store.
func NewPlans(s *store.Store) *Plans {
	recent, _ := lru.New[string, *plan.Plan](rememberedPlans) // only a size below 1 fails
	return &Plans{store: s, recent: recent}
}

// Load returns the plan with a digest. If that is missing or too new, the work is handed back, since other
// workers may well be able to read it.
func (p *Plans) Load(ctx context.Context, digest string) (*plan.Plan, error) {
	if known, ok := p.recent.Get(digest); ok {
		return known, nil
	}
	loaded, err := plan.Load(ctx, p.store, digest)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, withKind(HandedBack, fmt.Errorf("the store %s of a worker does not have this run; "+
			"give the workers and the command the same LDFPG_STORE", p.store.Location))
	case errors.Is(err, bucket.ErrDamaged):
		return nil, step.Permanent(fmt.Errorf("%w; run the spec again", err))
	case err != nil:
		return nil, withKind(HandedBack, err)
	}
	p.recent.Add(digest, loaded)
	return loaded, nil
}
