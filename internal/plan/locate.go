package plan

import (
	"context"
	"errors"
	"slices"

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

// Locator finds a plan's stages in a store. It remembers what it saw, so make a new one to look again.
type Locator struct {
	plan   *Plan
	store  *store.Store
	places map[int]Place
}

// In returns a locator for a store.
func (p *Plan) In(s *store.Store) *Locator { return &Locator{p, s, map[int]Place{}} }

// Locate returns the place of the stage at a position.
func (l *Locator) Locate(ctx context.Context, position int) (place Place, err error) {
	if known, ok := l.places[position]; ok {
		return known, nil
	}
	stage := l.plan.Stages[position]
	place.Inputs = map[string]*store.Manifest{}
	for name, from := range stage.Inputs {
		input, err := l.Locate(ctx, from)
		if err != nil {
			return Place{}, err
		}
		if input.Artifact == nil {
			l.places[position] = Place{}
			return Place{}, nil
		}
		place.Inputs[name] = input.Artifact
	}
	place.Address = store.Address(stage.Key, place.Inputs)
	if place.Artifact, err = l.store.Lookup(ctx, place.Address); errors.Is(err, store.ErrDamaged) {
		place.Damage = err
	} else if err != nil {
		return Place{}, err
	}
	l.places[position] = place
	return place, nil
}

// Lineage returns the positions of all stages that one depends on, in order.
func (p *Plan) Lineage(position int) []int {
	var before []int
	for queue := []int{position}; len(queue) > 0; queue = queue[1:] {
		for _, from := range p.Stages[queue[0]].Inputs {
			if !slices.Contains(before, from) {
				before, queue = append(before, from), append(queue, from)
			}
		}
	}
	slices.Sort(before)
	return before
}

// Artifacts returns each stage's artifact, or nil where there is none.
func (l *Locator) Artifacts(ctx context.Context) ([]*store.Manifest, error) {
	artifacts := make([]*store.Manifest, len(l.plan.Stages))
	for i := range artifacts {
		place, err := l.Locate(ctx, i)
		if err != nil {
			return nil, err
		}
		artifacts[i] = place.Artifact
	}
	return artifacts, nil
}
