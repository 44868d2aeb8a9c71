package model

import (
	"context"
	"fmt"
	"slices"

	. "github.com/gomlx/gomlx/core/graph"
	"gonum.org/v1/gonum/floats"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/train"
)

const (
	// errorMargin is the share by which the coordinates' error may rise in return for better torsions. Without one, a
	// decoder that has reached its least squares could not be changed at all.
	errorMargin = 0.01
	// judgedFrames is the most held-out frames that a choice rests on. A stage's held-out errors are from the same ones.
	judgedFrames = 1000
)

// TunedShare names the figure that says how much of a tuning was kept. At 0, the decoder is as it was.
const TunedShare = "tuned_share"

// tunedShares are the parts of the way from the starting weights to the tuned ones that are tried.
var tunedShares = []float64{1, 0.75, 0.5, 0.25, 0.125}

// fidelity is how well a decoder gives back the held-out frames.
type fidelity struct {
	mse      float64 // in Å², over the atoms that the decoder's training moves
	torsions float64 // the tuning's loss on angles, with all the frames pooled
}

// Choose returns the weights that a tuning should leave, and the figures that say why. It tries the tuned weights and
// some blends of them with the starting ones. Of those that keep the coordinates' error within the margin, it takes
// the one with the lowest torsion loss. If none has a lower one than the start, it returns the start.
//
// It only reads the training's result, so checkpoints, resuming and early looks are as for any other training.
func (t *DihedralTuning) Choose(
	ctx context.Context, device string, in Inputs, tuned *train.Weights,
) (*train.Weights, map[string]float64, error) {
	start, err := t.judge(ctx, device, in, in.Prior)
	if err != nil {
		return nil, nil, err
	}
	kept, best, keptShare := in.Prior, start, 0.0
	for _, share := range tunedShares {
		candidate, err := blend(in.Prior, tuned, share)
		if err != nil {
			return nil, nil, err
		}
		found, err := t.judge(ctx, device, in, candidate)
		if err != nil {
			return nil, nil, err
		}
		// A figure that is not a number fails both comparisons.
		if found.mse <= (1+errorMargin)*start.mse && found.torsions < best.torsions {
			kept, best, keptShare = candidate, found, share
		}
	}
	return kept, map[string]float64{
		TunedShare:              keptShare,
		"held_out.loss":         t.BaseWeight*best.mse + best.torsions,
		"held_out.torsion_loss": best.torsions,
		"start.torsion_loss":    start.torsions,
		"start.mse":             start.mse,
	}, nil
}

// blend returns the weights that lie a share of the way from one set to another, running statistics included.
func blend(from, to *train.Weights, share float64) (*train.Weights, error) {
	blended := train.NewWeights()
	blended.Add("", from)
	for name, original := range from.Tensors {
		before, err := from.Floats(name)
		if err != nil {
			return nil, err
		}
		after, err := to.Floats(name)
		if err != nil {
			return nil, err
		}
		if len(after) != len(before) {
			return nil, fmt.Errorf("the tuned weights do not match the decoder's: %s has another size", name)
		}
		for i, v := range before {
			after[i] = float32(float64(v) + share*(float64(after[i])-float64(v)))
		}
		blended.Set(name, after, original.Shape().Dimensions...)
	}
	return blended, nil
}

// judge decodes the held-out frames in batches. The histograms are averaged before they are compared, as a batch's own
// are too noisy to tell two decoders apart.
func (t *DihedralTuning) judge(ctx context.Context, device string, in Inputs, w *train.Weights) (fidelity, error) {
	const batch = 2 * tile
	p := in.Frames.Protein
	decoder, err := Describe[Decoder](w, "decoder")
	if err != nil {
		return fidelity{}, err
	}
	m, err := train.Open(device, w)
	if err != nil {
		return fidelity{}, err
	}
	defer m.Close()
	kinds := tunedTorsions(decoder, p)

	// A summary is the coordinates' error, and then an angleSummary for each kind. All are means over frames.
	summarise := m.Compile(func(n train.Net, inputs []*Node) []*Node {
		got := decoder.Decode(n, p, inputs[0])
		want := Transpose(inputs[1], 0, 1)
		parts := []*Node{Reshape(coordinateLoss(decoder, p)(got, want, nil), 1)}
		for _, torsions := range kinds {
			parts = append(parts, summariseAngles(angles(pointsOf(got), torsions), angles(pointsOf(want), torsions)).flat())
		}
		return []*Node{Concatenate(parts, 0)}
	})
	rows := train.Spread(in.Frames.Frames.HeldOut, min(len(in.Frames.Frames.HeldOut), judgedFrames))
	mean := make([]float64, 1+len(kinds)*angleSummarySize)
	for some := range slices.Chunk(rows, batch) {
		if ctx.Err() != nil {
			return fidelity{}, context.Cause(ctx)
		}
		inputs, err := latentsAndFrames(in, some)
		if err != nil {
			return fidelity{}, err
		}
		summary, err := summarise.Floats(inputs...)
		if err != nil {
			return fidelity{}, err
		}
		floats.AddScaled(mean, float64(len(some))/float64(len(rows)), linalg.Convert[float64](summary))
	}

	lossOf := m.Compile(func(_ train.Net, inputs []*Node) []*Node {
		return []*Node{t.angleLoss(unflattenAngleSummary(inputs[0]))}
	})
	found := fidelity{mse: mean[0]}
	for summary := range slices.Chunk(linalg.Convert[float32](mean[1:]), angleSummarySize) {
		loss, err := lossOf.Floats(tensor(summary, len(summary)))
		if err != nil {
			return fidelity{}, err
		}
		found.torsions += float64(loss[0])
	}
	return found, nil
}
