package paper

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"testing"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/google/go-cmp/cmp"

	"github.com/ldfpg/ldfpg/internal/geom"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/internal/testkit/modeltest"
	"github.com/ldfpg/ldfpg/internal/testkit/nntest"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/train"
)

var usualTuning = &DihedralTuning{BaseWeight: 1, DivergenceWeight: 2, Divergence: "kl", Fraction: 0.1}

func TestTheDivergenceTermAloneChangesTheWeights(t *testing.T) {
	in := pooled(t, modeltest.TinyDataset(t), smallEncoder, 20, &BlindPool{block(8, 2)})
	decoder := &BlindDecoder{smallNetwork}
	in.Prior = modeltest.Overfit(t, decoder, in, 200).Weights
	movesWeights := func(divergence string, fraction float64) bool {
		tuning := &DihedralTuning{DivergenceWeight: 1, Divergence: divergence, Fraction: fraction}
		result := modeltest.Overfit(t, tuning, in, 40)
		Equal(t, "kind and settings", result.Weights.Notes, in.Prior.Notes)
		Equal(t, "evaluation has the angle terms", result.Curve[0].HeldOut > 0, true)
		return !result.Weights.Tensors["linear1/weight"].Equal(in.Prior.Tensors["linear1/weight"])
	}
	for divergence := range divergences {
		Equal(t, divergence+" moves them", movesWeights(divergence, 1), true)
	}
	Equal(t, "a term that is never drawn moves them", movesWeights("kl", 1e-12), false)

	// The limit on pulls departs from the true gradient on purpose, so the check does without it.
	unlimited := func(got, _ *graph.Node) *graph.Node { return got }
	allTerms := &DihedralTuning{BaseWeight: 1, MSEWeight: 1, DivergenceWeight: 2, Divergence: "js", Fraction: 1}
	loss := allTerms.loss(decoder, in.Frames.Protein, unlimited)
	checkGradient(t, model.DecoderTask(decoder, in.Prior, in, loss), in.Prior)
}

// tuningTest has a trained decoder as its prior.
type tuningTest struct{ in model.Inputs }

func TestFineTuningHelpsTheTorsionsAndNeverLeavesADecoderWorse(t *testing.T) {
	if testing.Short() {
		t.Skip("it trains a decoder")
	}
	encoder := model.Encoder{Form: "paper", Latent: 8, Terms: 3, Neighbours: 4}
	in := pooled(t, modeltest.ExampleDataset(t), encoder, 100, &BlindPool{block(50, 2)})
	network := smallNetwork
	network.Width = 32
	in.Prior = modeltest.Train(t, &BlindDecoder{network}, in, 1200, 1e-2).Weights

	test := tuningTest{in}
	t.Run("the training itself helps", test.trainingHelps)
	t.Run("at any rate", test.anyRate)
	t.Run("weights that are not finite", test.ruinedWeights)
	t.Run("after a look and an interruption", test.resuming)
	t.Run("the measures are those of all held-out frames at once", test.measures)
}

func (test tuningTest) choose(t *testing.T, tuned *train.Weights) Choice {
	return Must(usualTuning.Choose(t.Context(), Device(), test.in, tuned))(t)
}

// tune is a whole fine-tuning, as a stage does it.
func (test tuningTest) tune(t *testing.T, host *MemoryHost, options train.Options) Choice {
	task := Must(usualTuning.Task(test.in))(t)
	return test.choose(t, Must(train.Run(t.Context(), host, options, task))(t).Weights)
}

func (test tuningTest) keptStart(t *testing.T, choice Choice) bool {
	return bytes.Equal(encoded(t, choice.Weights), encoded(t, test.in.Prior))
}

// checkNoWorse measures the coordinates' error as a stage reports it, apart from the choice's own measure.
func (test tuningTest) checkNoWorse(t *testing.T, choice Choice) {
	t.Helper()
	rows := test.in.Frames.Frames.HeldOut
	before := modeltest.DecodingError(t, test.in, test.in.Prior, rows)
	after := modeltest.DecodingError(t, test.in, choice.Weights, rows)
	Equal(t, fmt.Sprintf("the error went from %g to %g, within 1%%", before, after), after/before <= 1.01, true)
	Equal(t, "the torsion loss did not rise", choice.Kept.Torsions <= choice.Start.Torsions, true)
}

func (test tuningTest) trainingHelps(t *testing.T) {
	tuned := modeltest.Train(t, usualTuning, test.in, 400, 3e-3).Weights
	before := Must(usualTuning.judge(t.Context(), Device(), test.in, test.in.Prior))(t)
	after := Must(usualTuning.judge(t.Context(), Device(), test.in, tuned))(t)
	Equal(t, "the torsion loss falls by a tenth", after.Torsions < 0.9*before.Torsions, true)
	Equal(t, "the coordinates' error stays within a fifth, even before the choice", after.MSE < 1.2*before.MSE, true)

	choice := test.choose(t, tuned)
	test.checkNoWorse(t, choice)
	Equal(t, "some of the tuning is kept", choice.Fraction > 0, true)
}

func (test tuningTest) anyRate(t *testing.T) {
	for _, rate := range []float64{1e-9, 1e-2, 1} {
		options := train.Defaults(30, 16, rate)
		options.RateSchedule = "constant"
		choice := test.tune(t, &MemoryHost{}, options)
		test.checkNoWorse(t, choice)
		Equal(t, "a fraction of 0 means the start", choice.Fraction == 0, test.keptStart(t, choice))
	}
}

func (test tuningTest) ruinedWeights(t *testing.T) {
	ruined := train.NewWeights()
	ruined.Add("", test.in.Prior)
	ruined.Set("linear3/bias", []float32{float32(math.NaN()), 0, 0}, 3)
	choice := test.choose(t, ruined)
	Equal(t, "the start is kept", test.keptStart(t, choice), true)
	Equal(t, "fraction", choice.Fraction, 0)
}

func (test tuningTest) resuming(t *testing.T) {
	options := train.Defaults(90, 16, 1e-3)
	unbroken := test.tune(t, &MemoryHost{}, options)

	host := &MemoryHost{Undone: 0.9}
	test.checkNoWorse(t, test.tune(t, host, options))

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	host.Undone = 0
	host.OnStep = func(update int) {
		if update == 50 {
			interrupt()
		}
	}
	_, err := train.Run(ctx, host, options, Must(usualTuning.Task(test.in))(t))
	Refused(t, err, "canceled")

	resumed := test.tune(t, host, options)
	Equal(t, "some of the tuning is kept", resumed.Fraction > 0, true)
	if Device() != "cpu" {
		return // Only the CPU repeats itself to the bit.
	}
	sameBytes := cmp.Comparer(func(a, b *train.Weights) bool { return bytes.Equal(encoded(t, a), encoded(t, b)) })
	if diff := cmp.Diff(unbroken, resumed, sameBytes); diff != "" {
		t.Errorf("the choice (-unbroken +resumed):\n%s", diff)
	}
}

func (test tuningTest) measures(t *testing.T) {
	in := test.in
	rows := in.Frames.Frames.HeldOut
	anglesAlone := DihedralTuning{MSEWeight: 1, DivergenceWeight: 2, Divergence: "kl", Fraction: 1}
	task := Must(anglesAlone.Task(in))(t)
	call := nntest.Call{Weights: in.Prior, Inputs: Must(task.Batch(rows, train.Random(1, "", 0)))(t)}
	atOnce := call.Evaluate(t, func(n train.Net, batch []*graph.Node) []*graph.Node {
		return []*graph.Node{task.Loss(n, batch)}
	})
	tuning := anglesAlone
	tuning.BaseWeight = 1
	tuning.Fraction = 0.1
	found := Must(tuning.judge(t.Context(), Device(), in, in.Prior))(t)
	Tolerance{Rel: 1e-3}.Check(t, "torsion loss", found.Torsions, atOnce)

	rmsd := geom.RMSD(modeltest.Reconstruct(t, in, in.Prior, rows), Must(in.Frames.Frames.Gather(rows))(t))
	Tolerance{Rel: 1e-4}.Check(t, "error", found.MSE, rmsd*rmsd/3)
}
