package paper

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/gomlx/gomlx/core/tensors"
	"gonum.org/v1/gonum/floats"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/internal/testkit/modeltest"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/train"
)

func TestCosineScheduleLeavesHalfTheSignalHalfway(t *testing.T) {
	v := NoiseSchedule{Schedule: "cosine", Timesteps: 1000}.variances()
	got := []float64{v.alphaBar[499], v.alphaBar[999], v.beta[999]}
	Tolerance{Abs: 1e-3}.Check(t, "schedule", got, []float64{0.4938, 0, 0.999})
}

func TestDDPMLearnsItsTrainingLatentsAndSamplesEachSnapshot(t *testing.T) {
	const latentSize, samples = 6, 800
	in := pooled(t, modeltest.ExampleDataset(t), smallEncoder, 30, &BlindPool{block(3, 2)})
	ddpm := &DDPM{
		Network:       "mlp_v3",
		Width:         64,
		NoiseSchedule: NoiseSchedule{Schedule: "linear", Timesteps: 100, BetaStart: 1e-3, BetaEnd: 0.15},
		Normalise:     "dimension",
		Section:       model.WholeLatent,
		Snapshots:     3,
	}
	denoiser := model.WithSnapshots(modeltest.Train(t, ddpm, in, 3000, 5e-3))
	training := newMoments(latentSize, "dimension")
	training.add(linalg.Convert[float64](Must(in.Latents.Gather(in.Latents.Train))(t)))
	Tolerance{Abs: 1e-7}.Check(t, "the mean is the training frames'", Must(denoiser.Floats("mean"))(t), training.mean)

	decoder := modeltest.Train(t, &BlindDecoder{smallNetwork}, in, 30, 1e-2).Weights
	file := Must(model.Bundle{Protein: in.Frames.Protein, Denoiser: denoiser, Decoder: decoder}.Pack())(t)
	generator := Must(model.NewGenerator(Device(), parts, file))(t)
	defer generator.Close()
	drawn := newMoments(latentSize, "dimension")
	var structures [][]float32
	OK(t, generator.Generate(t.Context(), 1, 0, samples, func(s model.Sample) error {
		drawn.add(linalg.Convert[float64](s.Latent))
		structures = append(structures, s.Structure)
		return nil
	}))
	Tolerance{Rel: 0.25}.Check(t, "spread of the latents", drawn.deviations(), training.deviations())
	Equal(t, "distinct structures", modeltest.Distinct(structures), samples)
	again := modeltest.Generate(t, parts, file, 1, 6)
	Tolerance{Abs: 1e-3}.Check(t, "sampling has no dropout", again, structures[:6])

	t.Run("a snapshot draws a third", func(t *testing.T) { checkSnapshot(t, file, structures) })
	t.Run("a filter", func(t *testing.T) { checkFilter(t, generator, structures) })
}

// checkSnapshot changes one of three snapshots, and counts the structures that change with it.
func checkSnapshot(t *testing.T, file *train.Weights, structures [][]float32) {
	const third, inEachStride = 1.0 / 3, 256
	file.Tensors["diffusion/snapshot2/layer2/bias"] = tensors.FromScalarAndDimensions(float32(1), 6)
	changed := make([]float64, 3) // in every third sample, from each offset
	for i, x := range modeltest.Generate(t, parts, file, 1, 3*inEachStride) {
		if geom.RMSD(x, structures[i]) > 1e-3 {
			changed[i%3] += 1.0 / inEachStride
		}
	}
	Tolerance{Abs: 0.005}.Check(t, "of all samples", floats.Sum(changed)/3, third)
	Tolerance{Abs: 0.1}.Check(t, "of each stride", changed, []float64{third, third, third})
}

func checkFilter(t *testing.T, generator *model.Generator, structures [][]float32) {
	measure := func(x []float32) float64 { return float64(x[0]) }
	var values, kept []float64
	for _, x := range structures {
		values = append(values, measure(x))
	}
	// The limit lies between two samples. On one, another batch's rounding would decide its side.
	sorted := slices.Sorted(slices.Values(values))
	low := (sorted[599] + sorted[600]) / 2
	topQuarter := model.Filter{Measure: measure, Low: low, High: math.Inf(1), MaxDraws: len(structures)}
	yield := Must(generator.GenerateWithin(t.Context(), 1, 50, topQuarter, func(s model.Sample) error {
		kept = append(kept, measure(s.Structure))
		return nil
	}))(t)
	want := slices.DeleteFunc(values[:yield.Drawn], func(value float64) bool { return value < low })
	Tolerance{Abs: 1e-3}.Check(t, "kept", kept, want)
	Equal(t, "kept samples", yield.Kept, 50)
	Equal(t, "kept and rejected samples", yield.Kept+yield.Below, yield.Drawn)

	farBelow := model.Filter{Measure: measure, Low: -2e9, High: -1e9, MaxDraws: 100}
	yield, err := generator.GenerateWithin(t.Context(), 1, 50, farBelow, nil)
	Equal(t, "it gives up", errors.Is(err, model.ErrOutOfReach), true)
	Equal(t, "draws above the range", yield.Above, 100)
}
