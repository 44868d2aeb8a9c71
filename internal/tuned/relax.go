package tuned

import (
	"errors"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/structure"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/train"
)

// Relax is the part of a model that a [structure.Relaxer] is made from.
type Relax struct{ structure.RelaxSettings }

// Kind implements model.Part.
func (*Relax) Kind() string { return "relax" }

// relaxFit is what Relax's weights hold: the atoms of each limit, and its lowest and highest value.
type relaxFit struct {
	Pairs   model.Indices `tensor:"pairs,optional"`   // [n, 2]
	Lengths model.Tensor  `tensor:"lengths,optional"` // [n, 2]
	Centres model.Indices `tensor:"centres,optional"` // [m, 4]
	Volumes model.Tensor  `tensor:"volumes,optional"` // [m, 2]
}

// The atoms of a limit on a distance, and of one on a volume.
const pairAtoms, centreAtoms = 2, 4

// Fit measures the limits on training frames.
func (r *Relax) Fit(d *md.Dataset) (*train.Weights, error) {
	const measuredFrames = 500
	frames, err := d.Frames.Gather(atMost(measuredFrames, d.Frames.Train))
	if err != nil {
		return nil, err
	}
	limits := structure.MeasureLimits(d.Protein, linalg.Of(frames, len(d.Mean)))
	var fit relaxFit
	fit.Pairs, fit.Lengths = packLimits(limits.Distances, pairAtoms)
	fit.Centres, fit.Volumes = packLimits(limits.Volumes, centreAtoms)
	return model.NewWeights(r, fit)
}

// Refinement implements model.Refiner.
func (r *Relax) Refinement(p *md.Protein, w *train.Weights) (model.Refinement, error) {
	fit, err := model.Read[relaxFit](w)
	if err != nil {
		return nil, err
	}
	distances, err := unpackLimits(fit.Pairs, fit.Lengths, pairAtoms)
	if err != nil {
		return nil, err
	}
	volumes, err := unpackLimits(fit.Centres, fit.Volumes, centreAtoms)
	if err != nil {
		return nil, err
	}
	limits := structure.Limits{Distances: distances, Volumes: volumes}
	return structure.NewRelaxer(p, limits, r.RelaxSettings), nil
}

// packLimits returns zero values for no limits, so that nothing is stored.
func packLimits(limits []structure.Limit, atomsEach int) (atoms model.Indices, ranges model.Tensor) {
	if len(limits) == 0 {
		return atoms, ranges
	}
	atoms.Dims = []int{len(limits), atomsEach}
	ranges.Dims = []int{len(limits), 2}
	for _, limit := range limits {
		atoms.Values = append(atoms.Values, limit.Atoms[:atomsEach]...)
		ranges.Values = append(ranges.Values, float32(limit.Low), float32(limit.High))
	}
	return atoms, ranges
}

func unpackLimits(atoms model.Indices, ranges model.Tensor, atomsEach int) ([]structure.Limit, error) {
	limits := make([]structure.Limit, len(atoms.Values)/atomsEach)
	if len(ranges.Values) != 2*len(limits) {
		return nil, errors.New("the weights do not match the model: not every relax limit has a range")
	}
	for i := range limits {
		limits[i].Low = float64(ranges.Values[2*i])
		limits[i].High = float64(ranges.Values[2*i+1])
		copy(limits[i].Atoms[:atomsEach], atoms.Values[i*atomsEach:])
	}
	return limits, nil
}
