package metrics

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

// Sample holds up to MaxSamples structures, drawn evenly from all that it is shown.
type Sample struct {
	// Part is what was chosen of the MD's protein, for ensembles that have more of it.
	Part md.Selection

	structures [][]float32
	seen       int
	rng        *rand.Rand
}

// Add shows it a structure, which it may keep.
func (s *Sample) Add(x []float32) {
	if s.rng == nil {
		s.rng = train.Random(0, "reservoir", 0)
	}
	s.seen++
	if s.seen <= MaxSamples {
		s.structures = append(s.structures, x)
		return
	}
	// This is reservoir sampling: every structure so far has the same chance to be held.
	if place := s.rng.IntN(s.seen); place < MaxSamples {
		s.structures[place] = x
	}
}

// Len returns how many structures it holds.
func (s *Sample) Len() int { return len(s.structures) }

// Matrix returns a copy of the structures.
func (s *Sample) Matrix() linalg.Matrix {
	return linalg.Of(slices.Concat(s.structures...), len(s.structures[0]))
}

// Read shows it the structures in some files, with their atoms put in the order of a protein's.
func (s *Sample) Read(ctx context.Context, p *md.Protein, topology string, files ...string) error {
	system, err := s.open(topology, p)
	if err != nil {
		return err
	}
	order, err := p.Match(&system.Heavy)
	if err != nil {
		err = fmt.Errorf("is not the protein of the MD: %w; score an ensemble of the same atoms", err)
		return &md.FileError{Path: topology, Err: err}
	}
	frames := md.Scan{Runs: files, Generated: true, ByName: true}
	return system.Visit(ctx, frames, func(_ int, x []float32) error {
		s.Add(geom.Select(x, order))
		return nil
	})
}

// open reads an ensemble's topology. If that has more residues than the MD's protein, it takes the
// same part as was taken of the MD.
func (s *Sample) open(topology string, p *md.Protein) (*md.System, error) {
	whole, err := md.OpenSystem(topology)
	if err != nil {
		return nil, err
	}
	if len(whole.Heavy.Residues) > len(p.Residues) {
		return s.Part.Open(topology)
	}
	return whole, nil
}
