package model

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/gomlx/gomlx/core/graph"

	"github.com/ldfpg/ldfpg/internal/geom"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/train"
)

var usualTuning = &DihedralTuning{BaseWeight: 1, DivergenceWeight: 2, Divergence: "kl", Fraction: 0.1}

// tune is a whole fine-tuning, as a stage does it.
func tune(t *testing.T, host *MemoryHost, in Inputs, options train.Options) (*train.Weights, map[string]float64) {
	result := Must(train.Run(t.Context(), host, options, Must(usualTuning.Task(in))(t)))(t)
	kept, figures, err := usualTuning.Choose(t.Context(), Device(), in, result.Weights)
	OK(t, err)
	return kept, figures
}

// checkNoWorse measures the coordinates' error as a stage reports it, apart from the choice's own measure.
func checkNoWorse(t *testing.T, in Inputs, kept *train.Weights, figures map[string]float64) {
	t.Helper()
	rows := in.Frames.Frames.HeldOut
	ratio := decodingError(t, in, kept, rows) / decodingError(t, in, in.Prior, rows)
	if !(ratio <= 1.01) {
		t.Errorf("the coordinates' error is %.3f times what it was", ratio)
	}
	if !(figures["held_out.torsion_loss"] <= figures["start.torsion_loss"]) {
		t.Errorf("the torsion loss rose: %v", figures)
	}
}

func TestFineTuningHelpsTheTorsionsAndNeverLeavesADecoderWorse(t *testing.T) {
	if testing.Short() {
		t.Skip("it trains a decoder")
	}
	in := pooled(t, exampleDataset(t), Encoder{"paper", 8, 3, 4}, 100, &BlindPool{Block{50, 2}})
	decoder := &BlindDecoder{AtomNetwork{MLP{4, 32}, byEmbedding, "none"}}
	in.Prior = trainFor(t, Must(decoder.Task(in))(t), 1200, 1e-2).Weights
	encoded := func(w *train.Weights) []byte { return Must(w.Encode())(t) }

	t.Run("the training itself helps", func(t *testing.T) {
		result := trainFor(t, Must(usualTuning.Task(in))(t), 400, 3e-3)
		before := Must(usualTuning.judge(t.Context(), Device(), in, in.Prior))(t)
		after := Must(usualTuning.judge(t.Context(), Device(), in, result.Weights))(t)
		Equal(t, "the torsion loss falls by a tenth", after.torsions < 0.9*before.torsions, true)
		Equal(t, "the coordinates' error stays within a fifth, even before the choice", after.mse < 1.2*before.mse, true)

		kept, figures, err := usualTuning.Choose(t.Context(), Device(), in, result.Weights)
		OK(t, err)
		checkNoWorse(t, in, kept, figures)
		Equal(t, "some of the tuning is kept", figures[TunedShare] > 0, true)
	})

	t.Run("at any rate", func(t *testing.T) {
		for _, rate := range []float64{1e-9, 1e-2, 1} {
			options := train.Defaults(30, 16, rate)
			options.RateSchedule = "constant"
			kept, figures := tune(t, &MemoryHost{}, in, options)
			checkNoWorse(t, in, kept, figures)
			Equal(t, "a share of 0 means the start", figures[TunedShare] == 0, slices.Equal(encoded(kept), encoded(in.Prior)))
		}
	})

	t.Run("weights that are not finite", func(t *testing.T) {
		ruined := train.NewWeights()
		ruined.Add("", in.Prior)
		ruined.Set("linear3/bias", []float32{float32(math.NaN()), 0, 0}, 3)
		kept, figures, err := usualTuning.Choose(t.Context(), Device(), in, ruined)
		OK(t, err)
		Equal(t, "the start is kept", slices.Equal(encoded(kept), encoded(in.Prior)), true)
		Equal(t, "share", figures[TunedShare], 0)
	})

	t.Run("after an early look and an interruption", func(t *testing.T) {
		options := train.Defaults(90, 16, 1e-3)
		whole, wholeFigures := tune(t, &MemoryHost{}, in, options)

		host := &MemoryHost{Undone: 0.9}
		kept, figures := tune(t, host, in, options)
		checkNoWorse(t, in, kept, figures)

		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		host.Undone = 0
		host.OnStep = func(step int) {
			if step == 50 {
				interrupt()
			}
		}
		_, err := train.Run(ctx, host, options, Must(usualTuning.Task(in))(t))
		Refused(t, err, "canceled")

		kept, figures = tune(t, host, in, options)
		Equal(t, "some of the tuning is kept", figures[TunedShare] > 0, true)
		if Device() == "cpu" {
			Equal(t, "the weights of an unbroken tuning", slices.Equal(encoded(kept), encoded(whole)), true)
			Equal(t, "its figures", figures, wholeFigures)
		}
	})

	t.Run("the measures are those of all held-out frames at once", func(t *testing.T) {
		rows := in.Frames.Frames.HeldOut
		task := Must((&DihedralTuning{MSEWeight: 1, DivergenceWeight: 2, Divergence: "kl", Fraction: 1}).Task(in))(t)
		atOnce, _ := evaluate(t, in.Prior, false, func(n train.Net, batch []*graph.Node) []*graph.Node {
			return []*graph.Node{task.Loss(n, batch)}
		}, Must(task.Batch(rows, train.Random(1, "", 0)))(t)...)
		found := Must((&DihedralTuning{1, 1, 2, "kl", 0.1}).judge(t.Context(), Device(), in, in.Prior))(t)
		Tolerance{Rel: 1e-3}.Check(t, "torsion loss", found.torsions, atOnce)

		decoding := Must(NewDecoding(Device(), in.Prior, in.Frames.Protein))(t)
		defer decoding.Close()
		got := Must(decoding.Reconstructing(in.Latents)(t.Context(), rows))(t)
		rmsd := geom.RMSD(got, Must(in.Frames.Frames.Gather(rows))(t))
		Tolerance{Rel: 1e-4}.Check(t, "error", found.mse, rmsd*rmsd/3)
	})
}
