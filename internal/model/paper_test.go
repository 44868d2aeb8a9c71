package model

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

// tinyDataset is the example's first four residues in 40 frames.
func tinyDataset(t testing.TB) *md.Dataset {
	d, path := exampleDataset(t), filepath.Join(t.TempDir(), "tiny.pdb")
	atoms := d.Residues[3].End
	var frames [][]float32
	for _, row := range train.Spread(d.Frames.Train, 40) {
		frames = append(frames, Must(d.Frames.Gather([]int{row}))(t)[:3*atoms])
	}
	OK(t, md.WriteFile(path, md.NewProtein(md.Topology{Atoms: d.Atoms[:atoms], Residues: d.Residues[:4]}, frames[0]), frames...))
	return Must(md.Prepare(t.Context(), Must(md.OpenSystem(path))(t), md.Scan{}, t.TempDir(), func(int) {}))(t)
}

var (
	paperEncoder = Encoder{"paper", 4, 3, 4}
	smallMLP     = MLP{4, 64}
	byEmbedding  = Conditioned{"z_ref", "absolute"}
)

type decoderCase struct {
	in   Inputs
	task func(Inputs) (train.Task, error)
}

var fewRows = []int{0, 9, 18, 27}

// overfit trains on one batch.
func overfit(t testing.TB, c decoderCase, steps int) *train.Result {
	task := Must(c.task(c.in))(t)
	task.Train, task.HeldOut = fewRows, fewRows
	return trainFor(t, task, steps, 1e-2)
}

func decoderCases(t *testing.T) map[string]decoderCase {
	d, cases := tinyDataset(t), map[string]decoderCase{}
	blind := pooled(t, d, paperEncoder, 100, &BlindPool{Block{16, 3}})
	oneLevel := pooled(t, d, paperEncoder, 100, &ResiduePool{Block: Block{3, 4}})
	twoLevels := pooled(t, d, paperEncoder, 100, &ResiduePool{Block{3, 4}, 3, 8})
	sequential := pooled(t, d, paperEncoder, 100, &SequentialPool{Block{8, 3}, Block{9, 3}})
	for _, attention := range []string{"none", "global", "residue"} {
		network := AtomNetwork{smallMLP, byEmbedding, attention}
		cases["blind, attention "+attention] = decoderCase{blind, (&BlindDecoder{network}).Task}
		cases["residue, attention "+attention] = decoderCase{oneLevel, (&ResidueDecoder{AtomNetwork: network}).Task}
	}
	cases["two levels"] = decoderCase{twoLevels, (&ResidueDecoder{AtomNetwork: AtomNetwork{smallMLP, byEmbedding, "none"}}).Task}
	cases["x_ref and displacements"] = decoderCase{blind, (&BlindDecoder{AtomNetwork{smallMLP, Conditioned{"x_ref", "displacement"}, "none"}}).Task}
	for _, form := range []string{"flat", "per_atom"} {
		cases["backbone "+form] = decoderCase{sequential, (&BackboneDecoder{MLP: smallMLP, Conditioned: byEmbedding, Form: form}).Task}
	}
	sequential.Prior = overfit(t, cases["backbone flat"], 1500).Weights
	for arch := range 3 {
		cases[fmt.Sprint("side chains, arch ", arch)] = decoderCase{sequential, (&SideChainDecoder{MLP: smallMLP, Conditioned: byEmbedding, Arch: arch}).Task}
	}
	regression := pooled(t, d, Encoder{"tuned", 4, 3, 4}, 20, &RegressionPool{3, 36})
	cases["local"] = decoderCase{regression, (&LocalDecoder{16, 5, 1}).Task}
	return cases
}

func TestEveryDecoderHasTheRightGradientAndOverfitsABatch(t *testing.T) {
	for name, c := range decoderCases(t) {
		t.Run(name, func(t *testing.T) {
			checkGradient(t, Must(c.task(c.in))(t), overfit(t, c, 5).Weights)
			if testing.Short() {
				return
			}
			// What ignores the frame can do no better than the batch's mean structure, which scores 1.
			result := overfit(t, c, 2500)
			if !strings.HasPrefix(name, "backbone") { // the side chains' cases cover it
				Tolerance{Abs: 0.1}.Check(t, "error", decodingError(t, c.in, result.Weights, fewRows), 0)
			}
			Tolerance{Abs: 0.03}.Check(t, "loss", result.Curve[len(result.Curve)-1].HeldOut, 0)
			if c.in.Prior != nil {
				Equal(t, "the first stage stays frozen", Must(result.Weights.Part("backbone/").Encode())(t), Must(c.in.Prior.Encode())(t))
			}
		})
	}
}

func TestTheDivergenceTermAloneChangesTheWeights(t *testing.T) {
	in := pooled(t, tinyDataset(t), paperEncoder, 20, &BlindPool{Block{8, 2}})
	in.Prior = overfit(t, decoderCase{in, (&BlindDecoder{AtomNetwork{smallMLP, byEmbedding, "none"}}).Task}, 200).Weights
	moved := func(tuning DihedralTuning) bool {
		result := overfit(t, decoderCase{in, tuning.Task}, 40)
		Equal(t, "kind", result.Weights.Notes, in.Prior.Notes)
		Equal(t, "evaluation has the angle terms", result.Curve[0].HeldOut > 0, true)
		return !result.Weights.Tensors["linear1/weight"].Equal(in.Prior.Tensors["linear1/weight"])
	}
	for divergence := range divergences {
		Equal(t, divergence+" moves them", moved(DihedralTuning{DivergenceWeight: 1, Divergence: divergence, Fraction: 1}), true)
	}
	Equal(t, "a term that is never drawn moves them", moved(DihedralTuning{DivergenceWeight: 1, Divergence: "kl", Fraction: 1e-12}), false)
	decoder := Must(Describe[Decoder](in.Prior, "decoder"))(t)
	unlimited := func(got, _ *graph.Node) *graph.Node { return got } // the limit departs from the gradient on purpose
	loss := (&DihedralTuning{1, 1, 2, "js", 1}).loss(decoder, in.Frames.Protein, unlimited)
	checkGradient(t, decoderTask(decoder, in.Prior, in, loss), in.Prior)
}

func TestCosineScheduleLeavesHalfTheSignalHalfway(t *testing.T) {
	beta, alphaBar := NoiseSchedule{Schedule: "cosine", Timesteps: 1000}.steps()
	Tolerance{Abs: 1e-3}.Check(t, "schedule", []float64{alphaBar[499], alphaBar[999], beta[999]}, []float64{0.4938, 0, 0.999})
}

func TestDDPMLearnsItsTrainingLatentsAndSamplesEachSnapshot(t *testing.T) {
	in := pooled(t, exampleDataset(t), paperEncoder, 30, &BlindPool{Block{3, 2}})
	d := &DDPM{Network: "mlp_v3", Width: 64, NoiseSchedule: NoiseSchedule{"linear", 100, 1e-3, 0.15}, Normalise: "dimension", Part: WholeLatent, Snapshots: 3}
	denoiser := WithSnapshots(trainFor(t, Must(d.Task(in))(t), 3000, 5e-3))
	training := newMoments(6, "dimension")
	training.add(linalg.Convert[float64](Must(in.Latents.Gather(in.Latents.Train))(t)))
	Tolerance{Abs: 1e-7}.Check(t, "the mean is the training frames'", Must(denoiser.Floats("mean"))(t), training.mean)

	decoder := trainFor(t, Must((&BlindDecoder{AtomNetwork{smallMLP, byEmbedding, "none"}}).Task(in))(t), 30, 1e-2).Weights
	bundle := Must(Bundle(in.Frames.Protein, decoder, denoiser, nil, nil))(t)
	g, drawn := Must(NewGenerator(Device(), bundle))(t), newMoments(6, "dimension")
	defer g.Close()
	var structures [][]float32
	OK(t, g.Generate(t.Context(), 1, 0, 800, func(s Sample) error {
		drawn.add(linalg.Convert[float64](s.Latent))
		structures = append(structures, s.Structure)
		return nil
	}))
	Tolerance{Rel: 0.25}.Check(t, "spread of the latents", drawn.divisors(), training.divisors())
	Equal(t, "distinct structures", distinct(structures), 800)
	Tolerance{Abs: 1e-3}.Check(t, "sampling has no dropout", generate(t, bundle, 1, 6), structures[:6])

	bundle.Tensors["diffusion/snapshot2/layer2/bias"] = tensors.FromScalarAndDimensions(float32(1), 6)
	var shares [3]float64 // of that snapshot, in every third sample from each offset
	for i, x := range generate(t, bundle, 1, 768) {
		if geom.RMSD(x, structures[i]) > 1e-3 {
			shares[i%3] += 1.0 / 256
		}
	}
	Tolerance{Abs: 0.005}.Check(t, "a snapshot's share", (shares[0]+shares[1]+shares[2])/3, 1.0/3)
	Tolerance{Abs: 0.1}.Check(t, "its share of each stride", shares, []float64{1.0 / 3, 1.0 / 3, 1.0 / 3})

	t.Run("a filter", func(t *testing.T) {
		measure := func(x []float32) float64 { return float64(x[0]) }
		var values, kept []float64
		for _, x := range structures {
			values = append(values, measure(x))
		}
		sorted := slices.Sorted(slices.Values(values))
		low := (sorted[599] + sorted[600]) / 2 // on a sample's own value, another batch's rounding would decide its side
		yield := Must(g.GenerateWithin(t.Context(), 1, 50, Filter{measure, low, math.Inf(1), false, 800}, func(s Sample) error {
			kept = append(kept, measure(s.Structure))
			return nil
		}))(t)
		Tolerance{Abs: 1e-3}.Check(t, "kept", kept, slices.DeleteFunc(values[:yield.Drawn], func(v float64) bool { return v < low }))
		Equal(t, "counts", []int{yield.Kept, yield.Kept + yield.Below}, []int{50, yield.Drawn})
		yield, err := g.GenerateWithin(t.Context(), 1, 50, Filter{measure, -2e9, -1e9, false, 100}, nil)
		Equal(t, "gives up", errors.Is(err, ErrOutOfReach) && yield.Above == 100, true)
	})
}
