package plan

import (
	"context"
	"errors"
	"sync"

	"github.com/ldfpg/ldfpg/internal/store"
)

// Place is where a stage stands in a store.
type Place struct {
	// Address is empty while an input is missing.
	Address string
	Inputs  map[string]*store.Manifest
	// Artifact is nil until the stage has been computed.
	Artifact *store.Manifest
	// Damage says what is wrong with an artifact that has to be computed again.
	Damage error
}

// Locator finds stages in a store, and remembers the artifacts that it saw. It is safe for concurrent use.
type Locator struct {
	Store *store.Store
	found sync.Map
}

// Known returns a stage's artifact if it has been seen, without looking.
func (l *Locator) Known(stage *Stage) *store.Manifest {
	if place, ok := l.found.Load(stage); ok {
		return place.(Place).Artifact
	}
	return nil
}

// Locate returns the place of a stage.
func (l *Locator) Locate(ctx context.Context, stage *Stage) (place Place, err error) {
	if known, ok := l.found.Load(stage); ok {
		return known.(Place), nil
	}
	place.Inputs = map[string]*store.Manifest{}
	for name, from := range stage.Inputs {
		input, err := l.Locate(ctx, from)
		if err != nil || input.Artifact == nil {
			return Place{}, err
		}
		place.Inputs[name] = input.Artifact
	}
	if place.Address = stage.Pinned; place.Address == "" {
		place.Address = store.Address(stage.StoreKey, place.Inputs)
	}
	if place.Artifact, err = l.Store.Lookup(ctx, place.Address); errors.Is(err, store.ErrDamaged) {
		place.Damage, err = err, nil
	}
	if place.Artifact != nil {
		l.found.Store(stage, place)
	}
	return place, err
}
