package records

import (
	"context"

	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
	"github.com/ldfpg/ldfpg/internal/store/internal/objects"
)

// Plans has the plans that were submitted. To the store, a plan is any JSON with a field "format".
type Plans struct{ objects *objects.Store }

func planKey(digest string) string { return layout.Plans + "/" + digest + ".json" }

// Save stores a plan under its own digest, by which workflows refer to it.
func (p *Plans) Save(ctx context.Context, digest string, plan any) error {
	return p.objects.WriteRecord(ctx, planKey(digest), plan)
}

// Load is the inverse of Save.
func (p *Plans) Load(ctx context.Context, digest string, plan any) error {
	return p.objects.ReadRecord(ctx, planKey(digest), plan)
}
