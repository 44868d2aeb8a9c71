package gc

import (
	"context"

	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
	"github.com/ldfpg/ldfpg/internal/store/internal/objects"
	"github.com/ldfpg/ldfpg/step"
)

// checkIsStore refuses a place that is no store. A store without a marker is known by its plans
// or manifests.
func (c *Collector) checkIsStore(ctx context.Context) error {
	all := c.store.Objects
	if err := all.ReadRecord(ctx, layout.MarkerKey, &struct{}{}); !objects.IsLost(err) {
		return err
	}
	keys, err := c.plansAndManifests(ctx)
	if err != nil {
		return err
	}
	for _, key := range keys {
		var record struct{ Format int }
		err := all.ReadRecord(ctx, key, &record)
		if err == nil && record.Format > 0 {
			return nil
		}
	}
	return step.BadInput("%s is not a store of ldfpg, so nothing in it was touched; "+
		"go to the folder where your runs were started, or name their store with --store", all.Location)
}

func (c *Collector) plansAndManifests(ctx context.Context) ([]string, error) {
	plans, err := c.store.Objects.ListOwn(ctx, layout.Plans)
	if err != nil {
		return nil, err
	}
	addresses, err := c.store.Artifacts.Addresses(ctx)
	if err != nil {
		return nil, err
	}
	var keys []string
	for _, plan := range plans {
		keys = append(keys, plan.Key)
	}
	for _, address := range addresses {
		keys = append(keys, layout.ManifestKey(address))
	}
	return keys, nil
}
