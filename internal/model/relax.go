package model

import (
	"errors"
	"math"

	"github.com/gomlx/gomlx/core/tensors"
	"gonum.org/v1/gonum/stat"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

func init() { register[Relax]() }

// Relax mends the local geometry of a generated structure. It projects stiff distances and the signed
// volume of every three-way centre into MD's range, and pushes close pairs apart. Distances alone would
// invert chiral centres. It moves atoms by a fraction of an ångström, and so no ensemble figure much.
type Relax struct {
	Rounds int `json:"rounds" min:"0" max:"100" doc:"searches for close pairs; 0 turns relaxing off"`
	Sweeps int `json:"sweeps" min:"1" max:"1000" doc:"passes over all limits after each search"`
}

// Kind implements Part.
func (*Relax) Kind() string { return "relax" }

const (
	relaxFrames    = 500
	stiffDeviation = 0.09 // Å; a distance that varies less in MD is held
	distanceBand   = 1.5  // in standard deviations
	volumeBand     = 2.0
	searchRadius   = 3.6 // Å
	gap, polarGap  = 3.0, 2.55
)

// Fit measures the limits on training frames.
func (r *Relax) Fit(d *md.Dataset) (*train.Weights, error) {
	w, err := newWeights(r)
	if err != nil {
		return nil, err
	}
	rows := train.Spread(d.Frames.Train, min(relaxFrames, len(d.Frames.Train)))
	frames, err := d.Frames.Gather(rows)
	if err != nil {
		return nil, err
	}
	values := make([]float64, len(rows))
	band := func(width float64, measure func(x []float32) float64) (limits []float32, deviation float64) {
		for i := range values {
			values[i] = measure(frames[i*len(d.Mean):])
		}
		mean, deviation := stat.PopMeanStdDev(values, nil)
		return []float32{float32(mean - width*deviation), float32(mean + width*deviation)}, deviation
	}
	var pairs, centres []int32
	var lengths, volumes []float32
	for _, p := range d.Within(4).Pairs() {
		if limits, deviation := band(distanceBand, func(x []float32) float64 { return geom.Distance(x, p[0], p[1]) }); deviation < stiffDeviation {
			pairs, lengths = append(pairs, int32(p[0]), int32(p[1])), append(lengths, limits...)
		}
	}
	for _, c := range d.Centres() {
		limits, _ := band(volumeBand, func(x []float32) float64 { return geom.Volume(x, c) })
		centres, volumes = append(centres, int32(c[0]), int32(c[1]), int32(c[2]), int32(c[3])), append(volumes, limits...)
	}
	if len(pairs) > 0 {
		w.Tensors["pairs"] = tensor(pairs, len(pairs)/2, 2)
		w.Set("lengths", lengths, len(pairs)/2, 2)
	}
	if len(centres) > 0 {
		w.Tensors["centres"] = tensor(centres, len(centres)/4, 4)
		w.Set("volumes", volumes, len(centres)/4, 2)
	}
	return w, nil
}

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
func (r *Relaxer) Apply(structure []float32) {
	x := make([]geom.Vec, len(structure)/3)
	for i := range x {
		x[i] = geom.At(structure, i)
	}
	var gaps []limit
	for range r.Rounds {
		gaps = r.closePairs(structure, gaps[:0])
		for range r.Sweeps {
			holdDistances(x, gaps)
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

// excess returns how far a value lies outside a limit. Whether it does is too irregular to branch on.
func excess(value float64, l *limit) float64 {
	under, over := value-l.low, value-l.high
	return 0.5 * (under - math.Abs(under) + (over + math.Abs(over)))
}
