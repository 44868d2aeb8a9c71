package model

import (
	"errors"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/layers/activation"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

func init() { register[LocalDecoder]() }

// LocalDecoder builds a structure from the latent's torsions, and bends it towards a guide. The guide places each
// residue's atoms from the latents of that residue and its two neighbours: the linear map of a
// RegressionPool, plus a small network.
type LocalDecoder struct {
	Width        int     `json:"width" min:"1" max:"4096" doc:"width of the network"`
	SpreadWeight float64 `json:"spread_weight" min:"0" doc:"weight of the loss on how far each atom moves"`
	Window       float64 `json:"window" min:"0.3" max:"100" doc:"residues over which the chain is bent onto the guide; more keeps torsions better, and fewer keeps places"`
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

// Decode implements Decoder. It gives the guide.
func (l *LocalDecoder) Decode(n train.Net, p *md.Protein, latents *Node) *Node {
	slots, rows := paddedRows(p)
	h := byResidue(latents, len(p.Residues))
	hidden := activation.Swish(perResidue(n.In("first"), l.Width, withNeighbours(h)...))
	hidden = activation.Swish(linear(n.In("shared"), hidden, l.Width))
	direct, _ := withBias(h)
	place := func(name string, x *Node) *Node {
		return toRows(x, n.Param(name, train.Normal(0.003), len(p.Residues), slots, dim(x, 2)))
	}
	padded := Add(place("last", hidden), place("linear", direct))
	return Add(rowsAt(Reshape(padded, -1, dim(latents, 0)), rows), n.Fixed("mean"))
}

func (l *LocalDecoder) assembler(p *md.Protein, w *train.Weights) (*assembler, error) {
	return newAssembler(p, w, l.Window)
}

// Task returns the training, which starts from the pooling's linear map. Its loss is the guide's, in Å² for each coordinate.
func (l *LocalDecoder) Task(in Inputs) (train.Task, error) {
	const measuredFrames = 200
	d := in.Frames
	given, err1 := newWeights(l)
	start, err2 := in.Pool.Floats("linear")
	layout, err3 := LayoutOf(in.Pool)
	some, err4 := d.Frames.Gather(train.Spread(d.Frames.Train, min(measuredFrames, len(d.Frames.Train))))
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return train.Task{}, err
	}
	slots, rows := paddedRows(d.Protein)
	padded := linalg.New(len(d.Residues)*slots, roundUp(layout.Width+1, tile))
	for i, row := range rows {
		copy(padded.Row(row), start[i*layout.Pose:][:layout.Pose])
	}
	joints := measureJoints(d.Tree(), linalg.Of(some, len(d.Mean)))
	given.Set("linear", padded.Data, len(d.Residues), slots, padded.Cols)
	given.Set("mean", d.Mean, len(d.Mean), 1)
	given.Set("joints", joints.Data, joints.Rows, joints.Cols)
	given.Tensors["origins"], given.Notes[layoutNote] = in.Pool.Tensors["origins"], in.Pool.Notes[layoutNote]
	return decoderTask(l, given, in, l.compare), nil
}

// compare adds to the squared error that of each coordinate's spread over the batch. Least squares alone would
// shrink every motion by the part that the latents leave out.
func (l *LocalDecoder) compare(got, want, _ *Node) *Node {
	spread := func(x *Node) *Node {
		return Sqrt(AddScalar(ReduceAndKeep(Square(Sub(x, ReduceAndKeep(x, ReduceMean, 1))), ReduceMean, 1), 1e-6))
	}
	return Add(meanSquare(Sub(got, want)), MulScalar(meanSquare(Sub(spread(got), spread(want))), l.SpreadWeight))
}
