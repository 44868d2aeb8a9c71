package model

import (
	"slices"
	"testing"

	"github.com/ldfpg/ldfpg/internal/geom"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
	"github.com/ldfpg/ldfpg/zarr"
)

func exampleDataset(t testing.TB) *md.Dataset {
	topology, trajectory := Example(t)
	return Must(md.Prepare(t.Context(), Must(md.OpenSystem(topology))(t), md.Scan{Runs: []string{trajectory}}, t.TempDir(), func(int) {}))(t)
}

func trainFor(t testing.TB, task train.Task, steps int, rate float64) *train.Result {
	return Must(train.Run(t.Context(), &MemoryHost{}, train.Defaults(steps, 0, rate), task))(t)
}

// pooled returns the latents of every frame.
func pooled(t testing.TB, d *md.Dataset, embedder *Embedder, pooling *Pooling) *md.Series {
	dir := t.TempDir()
	out := Must(zarr.Create(dir, "frame", zarr.Axis{Name: "row", Size: pooling.Rows}, zarr.Axis{Name: "column", Size: pooling.Columns}))(t)
	OK(t, embedder.Embed(t.Context(), slices.Concat(d.Frames.Train, d.Frames.HeldOut), func(_ []int, z []float32) error {
		return out.Append(Must(pooling.Apply(t.Context(), z))(t))
	}))
	OK(t, out.Finish(d.Frames.Layout))
	return Must(md.OpenSeries(dir))(t)
}

// decodingError returns the held-out frames' squared error, as a share of the mean structure's.
func decodingError(t testing.TB, d *md.Dataset, latents *md.Series, decoder *train.Weights) float64 {
	decoding, rows := Must(NewDecoding(Device(), decoder, d.Protein))(t), d.Frames.HeldOut
	defer decoding.Close()
	got, want := Must(decoding.Decode(Must(latents.Gather(rows))(t), len(rows)))(t), Must(d.Frames.Gather(rows))(t)
	ratio := geom.RMSD(got, want) / geom.RMSD(slices.Repeat(d.Mean, len(rows)), want)
	return ratio * ratio
}

func generate(t testing.TB, bundle *train.Weights, seed int64, n int) (structures [][]float32) {
	g := Must(NewGenerator(Device(), bundle))(t)
	defer g.Close()
	OK(t, g.Generate(t.Context(), seed, n, func(s Sample) error {
		structures = append(structures, s.Structure)
		return nil
	}))
	return structures
}

func distinct(structures [][]float32) int {
	return len(slices.CompactFunc(slices.SortedFunc(slices.Values(structures), slices.Compare), slices.Equal))
}

func TestTunedPartsLearnAndGenerate(t *testing.T) {
	d := exampleDataset(t)
	encoder := trainFor(t, Must((&Encoder{Latent: 8, Terms: 4, Neighbours: 4}).Task(d))(t), 200, 1e-2)
	embedder := Must(NewEmbedder(Device(), encoder.Weights, d))(t)
	defer embedder.Close()
	pooling := Must((&RegressionPool{Size: 12, Frames: 500}).Fit(t.Context(), embedder, d))(t)
	latents := pooled(t, d, embedder, pooling)

	decoder := trainFor(t, Must((&LocalDecoder{32, 0.03, 2, 0.6}).Task(d, latents, pooling.Weights))(t), 100, 3e-3).Weights
	Tolerance{Abs: 0.1}.Check(t, "decoding error", decodingError(t, d, latents, decoder), 0)

	states := Must((&States{32, 16, 64}).Fit(t.Context(), latents, pooling.Weights, train.Random(1, "", 0)))(t)
	denoiser := trainFor(t, Must((&StateDenoiser{32, -0.8, 1.1, 16}).Task(latents, states))(t), 200, 1e-2)
	Equal(t, "the denoiser's loss falls", denoiser.Curve[len(denoiser.Curve)-1].HeldOut < denoiser.Curve[0].HeldOut, true)

	bundle := Must(Bundle(d.Protein, decoder, denoiser.Weights, Must((&Relax{2, 20}).Fit(d))(t)))(t)
	many := generate(t, bundle, 1, 300)
	Equal(t, "distinct structures over batches and seeds", distinct(slices.Concat(many, generate(t, bundle, 2, 10))), 310)
	Tolerance{Abs: 1e-3}.Check(t, "one seed repeats, whatever the count", generate(t, bundle, 1, 3), many[:3])
	spread := func(x []float32) float64 { return geom.RMSD(x, slices.Repeat(d.Mean, len(x)/len(d.Mean))) }
	Tolerance{Rel: 0.15}.Check(t, "spread", spread(slices.Concat(many...)), spread(Must(d.Frames.Gather(d.Frames.Train))(t)))

	delete(bundle.Tensors, "decoder/last")
	g := Must(NewGenerator(Device(), bundle))(t)
	defer g.Close()
	Refused(t, g.Generate(t.Context(), 1, 1, nil), "do not match", "last")
	_, err := NewGenerator(Device(), decoder)
	Refused(t, err, "only a part of a model")
}

func TestRelaxMendsBondsAndHandsAndMovesLittle(t *testing.T) {
	d := exampleDataset(t)
	relaxer := Must(NewRelaxer(Must((&Relax{2, 20}).Fit(d))(t), d.Protein))(t)
	x, rng := slices.Clone(d.Reference), train.Random(1, "noise", 0)
	for i := range x {
		x[i] += float32(0.25 * rng.NormFloat64())
	}
	relaxer.Apply(x)
	for _, b := range d.Bonds {
		Tolerance{Abs: 0.2}.Check(t, "bond", geom.Distance(x, b[0], b[1]), geom.Distance(d.Reference, b[0], b[1]))
	}
	for _, c := range d.Centres() {
		if d.Atoms[c[0]].Name == "CA" {
			Tolerance{Abs: 0.9}.Check(t, "volume", geom.Volume(x, c), geom.Volume(d.Reference, c))
		}
	}
	Tolerance{Abs: 0.4}.Check(t, "distance from the truth", geom.RMSD(x, d.Reference), 0)
}
