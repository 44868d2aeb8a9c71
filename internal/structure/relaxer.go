package structure

import (
	"math"
	"math/rand/v2"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/md"
)

// RelaxSettings say how hard a Relaxer works.
type RelaxSettings struct {
	Rounds    int     `json:"rounds" min:"0" max:"100" doc:"searches for close pairs; 0 turns relaxing off"`
	Passes    int     `json:"sweeps" min:"1" max:"1000" doc:"passes over all limits after each search"`
	Torsions  float64 `json:"hold_torsions" min:"0" max:"1" doc:"how firmly torsions are kept as decoded; 0 lets them go"`
	Vibration float64 `json:"vibration" min:"0" max:"1" doc:"deviation in ångström of a first shake, for the vibration of bonds and angles that latents leave out"`
}

// Relaxer mends the local geometry of generated structures. It is safe for concurrent use.
//
// It projects stiff distances and the signed volume of every three-way centre into MD's range, and
// pushes close pairs apart. Distances alone would invert chiral centres, and flatten the torsions that
// they do not hold. It moves atoms by a fraction of an ångström, so it changes no figure of an
// ensemble much.
type Relaxer struct {
	settings RelaxSettings
	limits   Limits
	torsions [][4]int
	near     md.Neighbourhoods
	polar    []bool // by atom
}

// NewRelaxer returns the relaxer for a protein's limits.
func NewRelaxer(p *md.Protein, limits Limits, settings RelaxSettings) *Relaxer {
	r := &Relaxer{
		settings: settings,
		limits:   Limits{Distances: interleave(limits.Distances), Volumes: interleave(limits.Volumes)},
		near:     p.Within(3),
		polar:    make([]bool, len(p.Atoms)),
	}
	for i, atom := range p.Atoms {
		r.polar[i] = atom.Element == "N" || atom.Element == "O"
	}
	if settings.Torsions > 0 {
		r.torsions = interleave(p.Tree().Free())
	}
	return r
}

// interleave takes turns between far parts of a list, so that consecutive items share no atom and the
// processor can overlap their work.
func interleave[T any](items []T) []T {
	const lanes = 8
	stride := (len(items) + lanes - 1) / lanes
	mixed := make([]T, 0, len(items))
	for first := range stride {
		for i := first; i < len(items); i += stride {
			mixed = append(mixed, items[i])
		}
	}
	return mixed
}

// Apply relaxes a structure in place.
func (r *Relaxer) Apply(structure []float32, rng *rand.Rand) {
	if r.settings.Rounds == 0 {
		return
	}
	x := make([]geom.Vec, len(structure)/3)
	for atom := range x {
		x[atom] = geom.At(structure, atom)
	}
	decoded := measureTorsions(x, r.torsions)
	if r.settings.Vibration > 0 {
		shake(x, r.settings.Vibration, rng)
	}
	var gaps, overlaps []Limit
	for range r.settings.Rounds {
		gaps = r.appendClosePairs(gaps[:0], structure)
		for range r.settings.Passes {
			holdTorsions(x, decoded, r.settings.Torsions)
			overlaps = appendOverlaps(overlaps[:0], x, gaps)
			holdDistances(x, overlaps)
			holdVolumes(x, r.limits.Volumes)
			holdDistances(x, r.limits.Distances)
		}
		for atom, point := range x {
			geom.Set(structure, atom, point)
		}
	}
}

func shake(x []geom.Vec, deviation float64, rng *rand.Rand) {
	for atom := range x {
		noise := geom.Vec{X: rng.NormFloat64(), Y: rng.NormFloat64(), Z: rng.NormFloat64()}
		x[atom] = x[atom].Add(noise.Scale(deviation))
	}
}

// appendClosePairs adds the least distance of each close pair that no bond or angle holds.
func (r *Relaxer) appendClosePairs(gaps []Limit, structure []float32) []Limit {
	const searchRadius, usualGap, narrowGap = 3.6, 3.0, 2.55 // Å
	geom.Pairs(structure, searchRadius, func(i, j int, _ float64) {
		hops := r.near.Hops(i, j)
		if hops == 1 || hops == 2 {
			return
		}
		gap := Limit{Atoms: [4]int32{int32(i), int32(j)}, Low: usualGap, High: math.MaxFloat32}
		mayHydrogenBond := r.polar[i] && r.polar[j]
		if hops == 3 || mayHydrogenBond {
			gap.Low = narrowGap
		}
		gaps = append(gaps, gap)
	})
	return gaps
}

// appendOverlaps adds the gaps that are too narrow. Most are not, and finding that out takes no root.
func appendOverlaps(overlaps []Limit, x []geom.Vec, gaps []Limit) []Limit {
	for _, gap := range gaps {
		between := x[gap.Atoms[0]].Sub(x[gap.Atoms[1]])
		if between.Dot(between) < gap.Low*gap.Low {
			overlaps = append(overlaps, gap)
		}
	}
	return overlaps
}
