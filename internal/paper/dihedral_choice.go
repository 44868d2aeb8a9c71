package paper

import (
	"context"
	"fmt"
	"slices"

	. "github.com/gomlx/gomlx/core/graph"
	"gonum.org/v1/gonum/floats"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/nn"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/train"
)

const (
	// errorMargin is the fraction by which the coordinates' error may rise in return for better torsions.
	// Without one, a decoder that has reached its least squares could not be changed at all.
	errorMargin = 0.01
	// judgedFrames is the most held-out frames that a choice rests on. A stage's held-out errors are
	// from the same ones.
	judgedFrames = 1000
)

// triedFractions are the points on the way from the starting weights to the tuned ones that are judged.
var triedFractions = []float64{1, 0.75, 0.5, 0.25, 0.125}

// Fidelity is how well a decoder gives back the held-out frames.
type Fidelity struct {
	MSE      float64 // in Å², over the atoms that the decoder's training moves
	Torsions float64 // the tuning's loss on angles, with all the frames pooled
}

// Choice is what a tuning leaves, and why.
type Choice struct {
	Weights *train.Weights
	// Fraction says how much of the tuning was kept. At 0, the decoder is as it was.
	Fraction    float64
	Start, Kept Fidelity
	// Loss is the tuning's whole loss for the kept weights.
	Loss float64
}

// Choose judges the tuned weights and some blends of them with the starting ones. Of those that keep
// the coordinates' error within the margin, it takes the one with the lowest torsion loss. If none has
// a lower one than the start, it takes the start.
//
// It only reads the training's result, so checkpoints, resuming and looks are as for any other training.
func (t *DihedralTuning) Choose(
	ctx context.Context, device string, in model.Inputs, tuned *train.Weights,
) (Choice, error) {
	start, err := t.judge(ctx, device, in, in.Prior)
	if err != nil {
		return Choice{}, err
	}
	choice := Choice{Weights: in.Prior, Start: start, Kept: start}
	for _, fraction := range triedFractions {
		candidate, err := blend(in.Prior, tuned, fraction)
		if err != nil {
			return Choice{}, err
		}
		found, err := t.judge(ctx, device, in, candidate)
		if err != nil {
			return Choice{}, err
		}
		// A figure that is not a number fails both comparisons.
		withinMargin := found.MSE <= (1+errorMargin)*start.MSE
		if withinMargin && found.Torsions < choice.Kept.Torsions {
			choice = Choice{Weights: candidate, Fraction: fraction, Start: start, Kept: found}
		}
	}
	choice.Loss = t.BaseWeight*choice.Kept.MSE + choice.Kept.Torsions
	return choice, nil
}

// blend returns the weights that lie a fraction of the way from one set to another, running statistics
// included.
func blend(from, to *train.Weights, fraction float64) (*train.Weights, error) {
	blended := train.NewWeights()
	blended.Add("", from)
	for name, original := range from.Tensors {
		values, err := from.Floats(name)
		if err != nil {
			return nil, err
		}
		targets, err := to.Floats(name)
		if err != nil {
			return nil, err
		}
		if len(targets) != len(values) {
			return nil, fmt.Errorf("the tuned weights do not match the decoder's: %s has another size", name)
		}
		for i, value := range values {
			change := float64(targets[i]) - float64(value)
			values[i] = float32(float64(value) + fraction*change)
		}
		blended.Set(name, values, original.Shape().Dimensions...)
	}
	return blended, nil
}

// judge decodes the held-out frames in batches. The histograms are averaged before they are compared,
// because a batch's own are too noisy to tell two decoders apart.
func (t *DihedralTuning) judge(
	ctx context.Context, device string, in model.Inputs, w *train.Weights,
) (Fidelity, error) {
	decoder, err := model.Load[model.Decoder](in.Parts, w, "decoder")
	if err != nil {
		return Fidelity{}, err
	}
	m, err := train.Open(device, w)
	if err != nil {
		return Fidelity{}, err
	}
	defer m.Close()
	mean, err := meanOverHeldOut(ctx, in, m.Compile(summarise(decoder, in.Frames.Protein)))
	if err != nil {
		return Fidelity{}, err
	}
	lossOf := m.Compile(func(_ train.Net, summary []*Node) []*Node {
		return []*Node{t.angleLoss(unflattenAngleSummary(summary[0]))}
	})
	found := Fidelity{MSE: mean[0]}
	for summary := range slices.Chunk(linalg.Convert[float32](mean[1:]), angleSummarySize) {
		loss, err := lossOf.Floats(nn.Tensor(summary, len(summary)))
		if err != nil {
			return Fidelity{}, err
		}
		found.Torsions += float64(loss[0])
	}
	return found, nil
}

// summarise maps latents and their frames to one vector: the coordinates' error, and then an
// angleSummary for each kind of torsion. All its numbers are means over the frames.
func summarise(decoder model.Decoder, p *md.Protein) train.Function {
	return func(n train.Net, batch []*Node) []*Node {
		latents, frames := batch[0], batch[1]
		got := decoder.Decode(n, p, latents)
		want := Transpose(frames, 0, 1)
		pieces := []*Node{Reshape(coordinateError(decoder, p, got, want), 1)}
		for _, torsions := range tunedTorsions(decoder, p) {
			gotAngles := angles(pointsOf(got), torsions)
			wantAngles := angles(pointsOf(want), torsions)
			pieces = append(pieces, summariseAngles(gotAngles, wantAngles).flat())
		}
		return []*Node{nn.Stacked(pieces...)}
	}
}

// meanOverHeldOut averages the result of a program of latents and frames over the judged frames.
func meanOverHeldOut(ctx context.Context, in model.Inputs, program *train.Program) ([]float64, error) {
	heldOut := in.Frames.Frames.HeldOut
	rows := train.Spread(heldOut, min(len(heldOut), judgedFrames))
	var mean []float64
	for batch := range slices.Chunk(rows, 2*nn.Tile) {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		latents, frames, err := in.Gather(batch)
		if err != nil {
			return nil, err
		}
		result, err := program.Floats(latents, frames)
		if err != nil {
			return nil, err
		}
		if mean == nil {
			mean = make([]float64, len(result))
		}
		weight := float64(len(batch)) / float64(len(rows))
		floats.AddScaled(mean, weight, linalg.Convert[float64](result))
	}
	return mean, nil
}
