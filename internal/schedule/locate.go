package schedule

import (
	"context"
	"errors"
	"sync"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/internal/store/artifacts"
	"github.com/ldfpg/ldfpg/internal/store/bucket"
)

// Place is where a stage stands in a store.
type Place struct {
	// Address is empty while an input is missing.
	Address string
	// Inputs has the artifact of each input, by the input's name.
	Inputs map[string]*artifacts.Manifest
	// Artifact is nil until the stage has been computed.
	Artifact *artifacts.Manifest
	// Damage says what is wrong with an artifact that has to be computed again.
	Damage error
}

// Locator finds stages in a store, and remembers the artifacts that it saw. It is safe for
// concurrent use.
type Locator struct {
	Store *store.Store
	found sync.Map // from *plan.Stage to Place
}

// Known returns a stage's artifact if Locate has found it, and otherwise nil. It reads nothing.
func (l *Locator) Known(stage *plan.Stage) *artifacts.Manifest {
	if place, ok := l.found.Load(stage); ok {
		return place.(Place).Artifact
	}
	return nil
}

// Locate returns the place of a stage.
func (l *Locator) Locate(ctx context.Context, stage *plan.Stage) (Place, error) {
	if place, ok := l.found.Load(stage); ok {
		return place.(Place), nil
	}
	inputs := map[string]*artifacts.Manifest{}
	for _, input := range stage.Inputs {
		from, err := l.Locate(ctx, input.Single())
		if err != nil || from.Artifact == nil {
			return Place{}, err
		}
		inputs[input.Name] = from.Artifact
	}
	place := Place{Address: stage.Pinned, Inputs: inputs}
	if stage.Pinned == "" {
		place.Address = artifacts.Address(stage.StoreKey, inputs)
	}

	artifact, err := l.Store.Artifacts.Lookup(ctx, place.Address)
	switch {
	case errors.Is(err, bucket.ErrDamaged):
		place.Damage = err
	case err != nil:
		return place, err
	case artifact != nil:
		place.Artifact = artifact
		l.found.Store(stage, place)
	}
	return place, nil
}
