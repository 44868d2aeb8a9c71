package model

import (
	"math/rand/v2"

	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

// Refiner mends decoded structures, each by itself.
type Refiner interface {
	Part
	// Refinement loads what the part has learned about a protein.
	Refinement(p *md.Protein, w *train.Weights) (Refinement, error)
}

// Refinement is a refiner that is ready for one protein. It is safe for concurrent use.
type Refinement interface {
	// Apply changes a structure in place. It must draw all randomness from rng.
	Apply(structure []float32, rng *rand.Rand)
}
