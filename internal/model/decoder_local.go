package model

import (
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/layers/activation"

	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

func init() { register[LocalDecoder]() }

// LocalDecoder places each residue's atoms from the latents of that residue and its two neighbours:
// the linear map of a RegressionPool, plus a small network. Its loss keeps local geometry sharp.
type LocalDecoder struct {
	Width          int     `json:"width" min:"1" max:"4096" doc:"width of the network"`
	Noise          float64 `json:"noise" min:"0" doc:"deviation of the noise on the latents in training"`
	DistanceWeight float64 `json:"distance_weight" min:"0" doc:"weight of the loss on 1-2 and 1-3 distances"`
	TorsionWeight  float64 `json:"torsion_weight" min:"0" doc:"weight of the loss on the torsions' sines and cosines"`
}

// Kind implements Part.
func (*LocalDecoder) Kind() string { return "local-decoder" }

// paddedRows gives every residue as many coordinates as the largest has. It returns that number,
// and the row of each real coordinate among all the padded ones.
func paddedRows(p *md.Protein) (slots int, rows []int) {
	for _, r := range p.Residues {
		slots = max(slots, roundUp(3*(r.End-r.First), 4))
	}
	for i, r := range p.Residues {
		for k := range 3 * (r.End - r.First) {
			rows = append(rows, i*slots+k)
		}
	}
	return slots, rows
}

// Decode implements Decoder.
func (l *LocalDecoder) Decode(n train.Net, p *md.Protein, latents *Node) *Node {
	slots, rows := paddedRows(p)
	h := byResidue(latents, len(p.Residues))
	hidden := activation.Swish(perResidue(n.In("first"), l.Width, withNeighbours(h)...))
	hidden = activation.Swish(linear(n.In("shared"), hidden, l.Width))
	direct, _ := withBias(h)
	place := func(name string, x *Node) *Node {
		return Einsum("rsi,rbi->rsb", n.Param(name, train.Normal(0.003), len(p.Residues), slots, dim(x, 2)), x)
	}
	padded := Add(place("last", hidden), place("linear", direct))
	return Add(rowsAt(Reshape(padded, -1, dim(latents, 0)), rows), n.Fixed("mean"))
}

// Task returns the training, which starts from the pooling's linear map.
func (l *LocalDecoder) Task(in Inputs) (train.Task, error) {
	d := in.Frames
	given, err := newWeights(l)
	if err != nil {
		return train.Task{}, err
	}
	start, err := in.Pool.Floats("linear")
	if err != nil {
		return train.Task{}, err
	}
	slots, rows := paddedRows(d.Protein)
	size := len(start) / len(rows)
	inputs := roundUp(size+1, tile)
	padded := make([]float32, len(d.Residues)*slots*inputs)
	for i, row := range rows {
		copy(padded[row*inputs:], start[i*size:][:size])
	}
	given.Set("linear", padded, len(d.Residues), slots, inputs)
	given.Set("mean", d.Mean, len(d.Mean), 1)
	return decoderTask(l, given, in, l.Noise, l.comparison(d.Protein)), nil
}

func (l *LocalDecoder) comparison(p *md.Protein) comparison {
	pairs := p.Within(2).Pairs()
	var torsions [][4]int
	for _, t := range p.Torsions() {
		torsions = append(torsions, t.Atoms)
	}
	// The offset keeps the gradient bounded where three atoms come into line.
	directions := func(points vectors) (cos, sin *Node) {
		cos, sin = dihedrals(points, torsions)
		scale := Rsqrt(AddScalar(Add(Square(cos), Square(sin)), 0.05))
		return Mul(cos, scale), Mul(sin, scale)
	}
	return func(got, want, _ *Node) *Node {
		a, b := pointsOf(got), pointsOf(want)
		loss := Add(meanSquare(Sub(got, want)), MulScalar(meanSquare(Sub(distances(a, pairs), distances(b, pairs))), l.DistanceWeight))
		if len(torsions) == 0 {
			return loss
		}
		cosA, sinA := directions(a)
		cosB, sinB := directions(b)
		return Add(loss, MulScalar(Add(meanSquare(Sub(cosA, cosB)), meanSquare(Sub(sinA, sinB))), l.TorsionWeight/2))
	}
}
