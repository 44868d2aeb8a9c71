package model

import (
	"gonum.org/v1/gonum/stat"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

func init() { register[Relax]() }

// Relax mends the local geometry of a generated structure. It projects stiff distances and the signed
// volume of every three-way centre into MD's range, and pushes close pairs apart. Distances alone would
// invert chiral centres, and flatten torsions that they do not hold. It moves atoms by a fraction of an ångström, and so no ensemble figure much.
type Relax struct {
	Rounds    int     `json:"rounds" min:"0" max:"100" doc:"searches for close pairs; 0 turns relaxing off"`
	Sweeps    int     `json:"sweeps" min:"1" max:"1000" doc:"passes over all limits after each search"`
	Torsions  float64 `json:"hold_torsions" min:"0" max:"1" doc:"how firmly torsions are kept as decoded; 0 lets them go"`
	Vibration float64 `json:"vibration" min:"0" max:"1" doc:"deviation in ångström of a first shake, for the vibration of bonds and angles that latents leave out"`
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
