package report

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/metrics"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

// A reel has as many structures as fit in reelAtoms, so that a page's size hardly grows with the
// protein.
const (
	reelAtoms    = 120_000
	shortestReel = 2
	longestReel  = 50
)

// Film is what the viewer plays.
type Film struct {
	PDB       string `json:"pdb"`
	Generated Reel   `json:"generated"`
	MD        Reel   `json:"md"`
}

// Reel is superposed structures about the protein's centre. Its coordinates are little-endian int16
// multiples of Unit Å.
type Reel struct {
	Unit        float64 `json:"unit"`
	Coordinates []byte  `json:"coordinates"`
}

// NewFilm takes structures evenly from MD and from an ensemble.
func NewFilm(d *md.Dataset, generated *metrics.Sample) (Film, error) {
	pdb, err := d.MarshalText()
	if err != nil {
		return Film{}, err
	}
	frames, err := d.Frames.Gather(reelRows(d.Protein, d.Frames.Len()))
	if err != nil {
		return Film{}, err
	}
	structures := generated.Matrix().Select(reelRows(d.Protein, generated.Len()))
	return Film{
		PDB:       string(pdb),
		Generated: newReel(d.Protein, structures.Data),
		MD:        newReel(d.Protein, frames),
	}, nil
}

// reelRows chooses a reel's structures among so many.
func reelRows(p *md.Protein, available int) []int {
	affordable := max(shortestReel, reelAtoms/len(p.Atoms))
	return train.Spread(md.Sequence(available), min(available, longestReel, affordable))
}

// newReel superposes the structures in place, and packs them.
func newReel(p *md.Protein, structures []float32) Reel {
	target := centred(p.Reference)
	anchors := metrics.Anchors(p)
	for x := range slices.Chunk(structures, len(target)) {
		geom.Superpose(x, target, anchors)
	}
	furthest := max(slices.Max(structures), -slices.Min(structures), 1)
	reel := Reel{Unit: float64(furthest) / math.MaxInt16}
	for _, coordinate := range structures {
		units := int16(math.Round(float64(coordinate) / reel.Unit))
		reel.Coordinates = binary.LittleEndian.AppendUint16(reel.Coordinates, uint16(units))
	}
	return reel
}

// centred returns a copy of a structure with its centroid at the origin.
func centred(x []float32) []float32 {
	centre := geom.Centroid(x)
	moved := make([]float32, len(x))
	for atom := range len(x) / 3 {
		geom.Set(moved, atom, geom.At(x, atom).Sub(centre))
	}
	return moved
}
