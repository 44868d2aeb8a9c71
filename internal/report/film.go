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

// A reel has as many structures as fit in reelAtoms, so that a page's size hardly grows with the protein.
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

// Reel is superposed structures about the protein's centre, as little-endian int16 multiples of Unit Å.
type Reel struct {
	Unit        float64 `json:"unit"`
	Coordinates []byte  `json:"coordinates"`
}

// NewFilm takes structures evenly from MD and from an ensemble.
func NewFilm(d *md.Dataset, generated *metrics.Sample) (f Film, err error) {
	pdb, err := d.MarshalText()
	if err != nil {
		return f, err
	}
	f.PDB = string(pdb)
	if f.MD, err = newReel(d.Protein, d.Frames.Gather, d.Frames.Len()); err == nil {
		gather := func(rows []int) ([]float32, error) { return generated.Matrix().Select(rows).Data, nil }
		f.Generated, err = newReel(d.Protein, gather, generated.Len())
	}
	return f, err
}

func newReel(p *md.Protein, gather func(rows []int) ([]float32, error), available int) (Reel, error) {
	length := min(available, longestReel, max(shortestReel, reelAtoms/len(p.Atoms)))
	values, err := gather(train.Spread(md.Sequence(available), length))
	if err != nil {
		return Reel{}, err
	}
	target, centre, anchors := slices.Clone(p.Reference), geom.Centroid(p.Reference), metrics.Anchors(p)
	for atom := range p.Atoms {
		geom.Set(target, atom, geom.At(target, atom).Sub(centre))
	}
	for x := range slices.Chunk(values, len(target)) {
		geom.Superpose(x, target, anchors)
	}
	reel := Reel{Unit: float64(max(slices.Max(values), -slices.Min(values), 1)) / math.MaxInt16}
	for _, v := range values {
		reel.Coordinates = binary.LittleEndian.AppendUint16(reel.Coordinates, uint16(int16(math.Round(float64(v)/reel.Unit))))
	}
	return reel, nil
}
