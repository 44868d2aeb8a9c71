// Package md holds molecules and datasets: it finds the protein in a simulation, reads its frames,
// stores them for training, and writes ensembles.
//
// A [System] is a topology file and the protein in it. [System.Visit] reads that protein's frames
// from trajectories, makes them whole and checks them. [Prepare] stores them as a [Dataset], which
// a plugin opens with [OpenDataset]. A [Protein] has the bonds, and what follows from them.
// [Create] and [WriteFile] write structures of one.
//
// Coordinates are flat x, y, z triples in ångström.
package md

import (
	"github.com/ldfpg/ldfpg/internal/formats/codec"
	"github.com/ldfpg/ldfpg/internal/intake"
)

// Limits on what is read. Larger inputs are refused before memory is set aside for them.
const (
	MaxAtoms        = codec.MaxAtoms      // in a file, solvent included: 20 million
	MaxProteinAtoms = intake.MaxKeptAtoms // heavy atoms of the protein: 500,000
	MaxFrames       = intake.MaxFrames    // over all trajectories: 50 million
)
