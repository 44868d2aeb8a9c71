package tuned

import (
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/layers/activation"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/nn"
	"github.com/ldfpg/ldfpg/internal/structure"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/train"
)

// LocalDecoder builds a structure from the latent's torsions, and bends it towards a guide. The guide
// places each residue's atoms from the latents of that residue and its two neighbours, by the linear
// map of a RegressionPool plus a small network.
type LocalDecoder struct {
	Width        int     `json:"width" min:"1" max:"4096" doc:"width of the network"`
	SpreadWeight float64 `json:"spread_weight" min:"0" doc:"weight of the loss on how far each atom moves"`
	Window       float64 `json:"window" min:"0.3" max:"100" doc:"residues over which the chain is bent onto the guide; more keeps torsions better, and fewer keeps places"`
}

// Kind implements model.Part.
func (*LocalDecoder) Kind() string { return "local-decoder" }

// localFit is what a LocalDecoder's weights hold besides those that learn.
type localFit struct {
	model.Shaped
	Mean    model.Tensor `tensor:"mean"`    // the mean structure, [3·A, 1]
	Joints  model.Tensor `tensor:"joints"`  // from structure.MeasureJoints
	Origins model.Tensor `tensor:"origins"` // the pooling's
}

// linearWeight names the weight that starts as the pooling's linear map.
const linearWeight = "linear"

// paddedRows gives every residue as many coordinates as the largest has. It returns that number, and
// the row of each real coordinate among all the padded ones.
func paddedRows(p *md.Protein) (slots int, rows []int) {
	for _, r := range p.Residues {
		slots = max(slots, nn.RoundUp(3*(r.End-r.First), 4))
	}
	for i, r := range p.Residues {
		for k := range 3 * (r.End - r.First) {
			rows = append(rows, i*slots+k)
		}
	}
	return slots, rows
}

// Decode implements model.Decoder. It gives the guide.
func (l *LocalDecoder) Decode(n train.Net, p *md.Protein, latents *Node) *Node {
	slots, rows := paddedRows(p)
	h := nn.ByResidue(latents, len(p.Residues))
	hidden := activation.Swish(perResidue(n.In("first"), l.Width, withNeighbours(h)...))
	hidden = activation.Swish(nn.Linear(n.In("shared"), hidden, l.Width))
	direct, _ := withOnes(h)

	toDisplacements := func(name string, x *Node) *Node {
		return toRows(x, n.Param(name, train.Normal(0.003), len(p.Residues), slots, nn.Dim(x, 2)))
	}
	padded := Add(toDisplacements("last", hidden), toDisplacements(linearWeight, direct))
	displacements := nn.RowsAt(Reshape(padded, -1, nn.Dim(latents, 0)), rows)
	return Add(displacements, model.Fixed[localFit](n).Mean.Node())
}

// Assembler implements model.Guide.
func (l *LocalDecoder) Assembler(p *md.Protein, w *train.Weights) (model.Assembler, error) {
	fit, err := model.Read[localFit](w)
	if err != nil {
		return nil, err
	}
	return structure.NewAssembler(p, structure.Blueprint{
		Joints:   linalg.Of(fit.Joints.Values, structure.JointColumns),
		Torsions: fit.Latent.Torsions,
		Origins:  fit.Origins.Values,
		Window:   l.Window,
	})
}

// Task returns the training, which starts from the pooling's linear map. Its loss is the guide's, in Å²
// for each coordinate.
func (l *LocalDecoder) Task(in model.Inputs) (train.Task, error) {
	const measuredFrames = 200
	pool, err := model.Read[regressionFit](in.Pool)
	if err != nil {
		return train.Task{}, err
	}
	d := in.Frames
	frames, err := d.Frames.Gather(atMost(measuredFrames, d.Frames.Train))
	if err != nil {
		return train.Task{}, err
	}
	joints := structure.MeasureJoints(d.Tree(), linalg.Of(frames, len(d.Mean)))
	given, err := model.NewWeights(l, localFit{
		Shaped:  pool.Shaped,
		Mean:    column(d.Mean),
		Joints:  matrix(joints),
		Origins: pool.Origins,
	})
	if err != nil {
		return train.Task{}, err
	}
	start := paddedLinear(d.Protein, pool)
	given.Set(linearWeight, start.Values, start.Dims...)
	return model.DecoderTask(l, given, in, l.compare), nil
}

// paddedLinear returns the pooling's linear map in the shape of the decoder's weight.
func paddedLinear(p *md.Protein, pool regressionFit) model.Tensor {
	slots, rows := paddedRows(p)
	linear := linalg.Of(pool.Linear.Values, pool.Latent.Pose)
	padded := linalg.New(len(p.Residues)*slots, nn.RoundUp(pool.Latent.Width+1, nn.Tile))
	for coordinate, row := range rows {
		copy(padded.Row(row), linear.Row(coordinate))
	}
	return model.NewTensor(padded.Data, len(p.Residues), slots, padded.Cols)
}

// compare adds to the squared error that of each coordinate's spread over the batch. Least squares
// alone would shrink every motion by the part that the latents leave out.
func (l *LocalDecoder) compare(got, want, _ *Node) *Node {
	placeError := nn.MeanSquare(Sub(got, want))
	spreadError := nn.MeanSquare(Sub(spreadOverBatch(got), spreadOverBatch(want)))
	return Add(placeError, MulScalar(spreadError, l.SpreadWeight))
}

// spreadOverBatch returns the standard deviation of each row of x [n, B].
func spreadOverBatch(x *Node) *Node {
	centred := Sub(x, ReduceAndKeep(x, ReduceMean, 1))
	variance := ReduceAndKeep(Square(centred), ReduceMean, 1)
	return Sqrt(AddScalar(variance, 1e-6))
}
