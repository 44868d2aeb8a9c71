package model

import (
	"errors"
	"math"
	"math/rand/v2"

	"github.com/gomlx/gomlx/core/tensors"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

// limit holds a distance between two atoms, or the volume at the first of four, within a range.
type limit struct {
	atoms     [4]int32
	low, high float64
}

// Relaxer applies fitted limits. It is safe for concurrent use.
type Relaxer struct {
	*Relax
	lengths, volumes []limit
	near             md.Neighbourhoods
	polar            []bool
	torsions         []limit
}

// NewRelaxer loads what Fit measured.
func NewRelaxer(w *train.Weights, p *md.Protein) (*Relaxer, error) {
	settings, err := Describe[*Relax](w, "relax limits")
	if err != nil {
		return nil, err
	}
	r := &Relaxer{Relax: settings, near: p.Within(3), polar: make([]bool, len(p.Atoms))}
	for i, atom := range p.Atoms {
		r.polar[i] = atom.Element == "N" || atom.Element == "O"
	}
	if r.Torsions > 0 {
		for _, t := range p.Tree().Free() {
			r.torsions = append(r.torsions, limit{atoms: [4]int32(linalg.Convert[int32](t[:]))})
		}
		r.torsions = interleave(r.torsions)
	}
	lengths, err1 := loadLimits(w, "pairs", "lengths", 2)
	volumes, err2 := loadLimits(w, "centres", "volumes", 4)
	r.lengths, r.volumes = interleave(lengths), interleave(volumes)
	return r, errors.Join(err1, err2)
}

func loadLimits(w *train.Weights, atomsName, rangesName string, arity int) ([]limit, error) {
	if w.Tensors[atomsName] == nil {
		return nil, nil
	}
	atoms, err1 := tensors.CopyFlatData[int32](w.Tensors[atomsName])
	ranges, err2 := w.Floats(rangesName)
	limits := make([]limit, len(ranges)/2)
	for i := range limits {
		limits[i].low, limits[i].high = float64(ranges[2*i]), float64(ranges[2*i+1])
		copy(limits[i].atoms[:], atoms[i*arity:][:arity])
	}
	return limits, errors.Join(err1, err2)
}

// interleave takes turns between far parts of the list, so that consecutive limits share no atom and
// the processor can overlap them.
func interleave(limits []limit) []limit {
	const lanes = 8
	out, stride := make([]limit, 0, len(limits)), (len(limits)+lanes-1)/lanes
	for first := range stride {
		for i := first; i < len(limits); i += stride {
			out = append(out, limits[i])
		}
	}
	return out
}

// Apply relaxes a structure in place.
func (r *Relaxer) Apply(structure []float32, rng *rand.Rand) {
	if r.Rounds == 0 {
		return
	}
	x := make([]geom.Vec, len(structure)/3)
	for i := range x {
		x[i] = geom.At(structure, i)
	}
	decoded := make([][2]float64, len(r.torsions))
	for i, t := range r.torsions {
		decoded[i][0], decoded[i][1] = geom.Direction(x[t.atoms[0]], x[t.atoms[1]], x[t.atoms[2]], x[t.atoms[3]])
	}
	if r.Vibration > 0 {
		for i := range x {
			x[i] = x[i].Add(geom.Vec{X: rng.NormFloat64(), Y: rng.NormFloat64(), Z: rng.NormFloat64()}.Scale(r.Vibration))
		}
	}
	var gaps, tight []limit
	for range r.Rounds {
		gaps = r.closePairs(structure, gaps[:0])
		for range r.Sweeps {
			holdTorsions(x, r.torsions, decoded, r.Torsions)
			tight = tight[:0]
			for _, l := range gaps { // most have room, and finding that out needs no root
				if d := x[l.atoms[0]].Sub(x[l.atoms[1]]); d.Dot(d) < l.low*l.low {
					tight = append(tight, l)
				}
			}
			holdDistances(x, tight)
			holdVolumes(x, r.volumes)
			holdDistances(x, r.lengths)
		}
		for i, p := range x {
			geom.Set(structure, i, p)
		}
	}
}

func (r *Relaxer) closePairs(structure []float32, gaps []limit) []limit {
	geom.Pairs(structure, searchRadius, func(i, j int, _ float64) {
		least := gap
		switch hops := r.near.Hops(i, j); {
		case hops == 1 || hops == 2:
			return
		case hops == 3 || r.polar[i] && r.polar[j]:
			least = polarGap
		}
		gaps = append(gaps, limit{[4]int32{int32(i), int32(j)}, least, math.MaxFloat32})
	})
	return gaps
}

func holdDistances(x []geom.Vec, limits []limit) {
	for i := range limits {
		l := &limits[i]
		a, b := &x[l.atoms[0]], &x[l.atoms[1]]
		d := a.Sub(*b)
		length := d.Norm() + 1e-6
		move := d.Scale(0.5 * excess(length, l) / length)
		*a, *b = a.Sub(move), b.Add(move)
	}
}

func holdVolumes(x []geom.Vec, limits []limit) {
	for i := range limits {
		l := &limits[i]
		centre, a, b, c := &x[l.atoms[0]], &x[l.atoms[1]], &x[l.atoms[2]], &x[l.atoms[3]]
		normal := b.Sub(*a).Cross(c.Sub(*a))
		move := normal.Scale(0.25 * excess(a.Sub(*centre).Dot(normal), l) / (normal.Dot(normal) + 1e-3))
		*centre, *a, *b, *c = centre.Add(move.Scale(3)), a.Sub(move), b.Sub(move), c.Sub(move)
	}
}

// holdTorsions moves each torsion's atoms along its gradient (Blondel and Karplus, 1996), a share of the way to its direction.
func holdTorsions(x []geom.Vec, torsions []limit, directions [][2]float64, share float64) {
	const tiny = 1e-2 // keeps the step bounded where three atoms come into line
	for i := range torsions {
		t := &torsions[i].atoms
		a, b, c, d := &x[t[0]], &x[t[1]], &x[t[2]], &x[t[3]]
		first, axis, last := b.Sub(*a), c.Sub(*b), d.Sub(*c)
		m, n, squared := first.Cross(axis), axis.Cross(last), axis.Dot(axis)+tiny
		length, overM, overN := math.Sqrt(squared), 1/(m.Dot(m)+tiny), 1/(n.Dot(n)+tiny)
		behind := (directions[i][1]*m.Dot(n) - directions[i][0]*length*first.Dot(n)) * math.Sqrt(overM*overN) // the sine of the error
		atA, atD := m.Scale(-length*overM), n.Scale(length*overN)
		lever := atD.Scale(last.Dot(axis)).Sub(atA.Scale(first.Dot(axis))).Scale(1 / squared)
		atB, atC := lever.Sub(atA), lever.Add(atD).Scale(-1)
		step := share * behind / (atA.Dot(atA) + atB.Dot(atB) + atC.Dot(atC) + atD.Dot(atD) + tiny)
		*a, *b, *c, *d = a.Add(atA.Scale(step)), b.Add(atB.Scale(step)), c.Add(atC.Scale(step)), d.Add(atD.Scale(step))
	}
}

// excess returns how far a value lies outside a limit. Whether it does is too irregular to branch on.
func excess(value float64, l *limit) float64 {
	under, over := value-l.low, value-l.high
	return 0.5 * (under - math.Abs(under) + (over + math.Abs(over)))
}
