package tuned

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/structure"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/internal/testkit/modeltest"
	"github.com/ldfpg/ldfpg/internal/testkit/nntest"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/train"
)

func TestMain(m *testing.M) { nntest.Main(m) }

var (
	parts        = model.Registry{&LocalDecoder{}, &StateDenoiser{}, &Relax{}}
	usualEncoder = model.Encoder{Form: "tuned", Latent: 8, Terms: 4, Neighbours: 4}
)

func pooled(t *testing.T, d *md.Dataset, encoder model.Encoder, updates int, pool RegressionPool) model.Inputs {
	in := modeltest.Pooled(t, d, encoder, updates, &pool)
	in.Parts = parts
	return in
}

func fitStates(t *testing.T, in model.Inputs, states States) *train.Weights {
	return Must(states.Fit(t.Context(), in.Latents, in.Pool, train.Random(1, "", 0)))(t)
}

// wellPopulations returns the fraction of some structures that have a torsion in each third of the circle.
func wellPopulations(structures linalg.Matrix, torsion [4]int) [3]float64 {
	var populations [3]float64
	for f := range structures.Rows {
		turns := inTurnFrom(0, geom.Dihedral(structures.Row(f), torsion)) / (2 * math.Pi)
		populations[int(3*turns)%3] += 1 / float64(structures.Rows)
	}
	return populations
}

// wellError returns the most by which any well of any torsion is fuller in one set than in another.
func wellError(p *md.Protein, got, want []float32) float64 {
	size := 3 * len(p.Atoms)
	largest := 0.0
	for _, torsion := range p.Tree().Free() {
		wanted := wellPopulations(linalg.Of(want, size), torsion)
		for well, population := range wellPopulations(linalg.Of(got, size), torsion) {
			largest = max(largest, population-wanted[well])
		}
	}
	return largest
}

// varianceOfStride adds up the variances of all coordinates, over the structures of one stride.
func varianceOfStride(structures [][]float32, offset, stride int) float64 {
	sum := 0.0
	for coordinate := range structures[0] {
		var values []float64
		for i := offset; i < len(structures); i += stride {
			values = append(values, float64(structures[i][coordinate]))
		}
		sum += stat.Variance(values, nil)
	}
	return sum
}

// checkStrides fails if the structures of a stride are more like each other than like the rest.
func checkStrides(t *testing.T, file *train.Weights) {
	const longestStride, leastInStride = 89, 12
	structures := modeltest.Generate(t, parts, file, 1, longestStride*leastInStride)
	whole := varianceOfStride(structures, 0, 1)
	for _, stride := range []int{32, 34, 55, 64, longestStride} {
		within := 0.0
		for offset := range stride {
			within += varianceOfStride(structures, offset, stride) / float64(stride)
		}
		Tolerance{Rel: 0.03}.Check(t, "variance within a stride", within, whole)
	}
}

// trainModel trains each part briefly, checks that it learns, and returns the model file.
func trainModel(t *testing.T, d *md.Dataset) *train.Weights {
	in := pooled(t, d, usualEncoder, 200, RegressionPool{Size: 12, Frames: 500})
	decoder := modeltest.Train(t, &LocalDecoder{Width: 32, SpreadWeight: 5, Window: 1}, in, 100, 3e-3).Weights
	Tolerance{Abs: 0.1}.Check(t, "decoding error", modeltest.DecodingError(t, in, decoder, d.Frames.HeldOut), 0)

	const updates = 200
	in.Prior = fitStates(t, in, States{FramesPerState: 32, MaxStates: 16, Rank: 64, Components: 6})
	denoiser := &StateDenoiser{Width: 32, NoiseMean: -0.5, NoiseSpread: 1, Timesteps: 16}
	trained := modeltest.Train(t, denoiser, in, updates, 1e-2)
	first, last := trained.Curve[0], trained.Curve[len(trained.Curve)-1]
	Equal(t, "the denoiser's loss falls", last.HeldOut < first.HeldOut, true)
	OK(t, denoiser.Calibrate(t.Context(), Device(), trained.Weights, updates))

	relax := Relax{structure.RelaxSettings{Rounds: 2, Passes: 10, Torsions: 0.3, Vibration: 0.03}}
	bundle := model.Bundle{Protein: d.Protein, Denoiser: trained.Weights, Decoder: decoder}
	bundle.Relax = Must(relax.Fit(d))(t)
	return Must(bundle.Pack())(t)
}

func TestTunedPartsLearnAndGenerate(t *testing.T) {
	d := modeltest.ExampleDataset(t)
	file := trainModel(t, d)
	many := modeltest.Generate(t, parts, file, 1, 600)
	otherSeed := modeltest.Generate(t, parts, file, 2, 10)
	Equal(t, "distinct structures over batches and seeds", modeltest.Distinct(slices.Concat(many, otherSeed)), 610)
	few := modeltest.Generate(t, parts, file, 1, 3)
	Tolerance{Abs: 1e-3}.Check(t, "one seed repeats, whatever the count", few, many[:3])

	generated := slices.Concat(many...)
	frames := Must(d.Frames.Gather(d.Frames.Train))(t)
	spread := func(x []float32) float64 { return geom.RMSD(x, slices.Repeat(d.Mean, len(x)/len(d.Mean))) }
	Tolerance{Rel: 0.05}.Check(t, "spread", spread(generated), spread(frames))
	Tolerance{Abs: 0.1}.Check(t, "rotamer populations", wellError(d.Protein, generated, frames), 0)
	checkStrides(t, file)

	delete(file.Tensors, "decoder/last")
	generator := Must(model.NewGenerator(Device(), parts, file))(t)
	defer generator.Close()
	Refused(t, generator.Generate(t.Context(), 1, 0, 1, nil), "do not match", "last")

	delete(file.Tensors, "relax/lengths")
	_, err := model.NewGenerator(Device(), parts, file)
	Refused(t, err, "do not match", "relax")
}

func TestTheLocalDecoderHasTheRightGradientAndOverfitsABatch(t *testing.T) {
	encoder := model.Encoder{Form: "tuned", Latent: 4, Terms: 3, Neighbours: 4}
	in := pooled(t, modeltest.TinyDataset(t), encoder, 20, RegressionPool{Size: 3, Frames: 36})
	decoder := &LocalDecoder{Width: 16, SpreadWeight: 5, Window: 1}
	early := modeltest.Overfit(t, decoder, in, 5).Weights
	learning := modeltest.Learning(early, "joints", "origins")
	nntest.CheckGradient(t, Must(decoder.Task(in))(t), modeltest.OneBatch, early, learning)
	if testing.Short() {
		return
	}
	// What ignores the frame can do no better than the batch's mean structure, whose error is 1.
	result := modeltest.Overfit(t, decoder, in, 2500)
	Tolerance{Abs: 0.1}.Check(t, "error", modeltest.DecodingError(t, in, result.Weights, modeltest.OneBatch), 0)
	Tolerance{Abs: 0.03}.Check(t, "loss", result.Curve[len(result.Curve)-1].HeldOut, 0)
}

func TestAWellAcrossTheSeamStaysWholeAndARareOneIsKept(t *testing.T) {
	const commonWell, rareWell, deviation = math.Pi, math.Pi / 3, 0.15
	rng := train.Random(1, "angles", 0)
	angles := make([]float64, 20_000)
	circle := make(geom.Histogram, angleBins)
	for i := range angles {
		well := commonWell
		if i%100 == 0 {
			well = rareWell
		}
		angles[i] = inTurnFrom(-math.Pi, well+deviation*rng.NormFloat64())
		circle.AddWrapped(angles[i])
	}
	unrolled := unrollingOf(circle)
	inWiderGap := unrolled.cut > 4*deviation-commonWell && unrolled.cut < rareWell-4*deviation
	Equal(t, "the cut is in the wider gap, four deviations from either well", inWiderGap, true)

	counts := make([]float64, torsionBins)
	for _, angle := range angles {
		counts[torsionBin(unrolled.apply(angle))]++
	}
	fitted := fitMixture(counts, 6)
	rare := 0.0
	for k, mean := range fitted.means {
		if math.Abs(mean+float64(unrolled.origin)-rareWell) < 2*deviation {
			rare += fitted.weights[k]
		}
	}
	Tolerance{Rel: 0.05}.Check(t, "weight of the rare well", rare, 0.01)
}
