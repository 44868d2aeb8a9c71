package model

import (
	"slices"
	"testing"

	"github.com/ldfpg/ldfpg/internal/geom"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/train"
)

func TestTunedPartsLearnAndGenerate(t *testing.T) {
	d := exampleDataset(t)
	in := pooled(t, d, Encoder{"tuned", 8, 4, 4}, 200, &RegressionPool{Size: 12, Frames: 500})
	decoder := trainFor(t, Must((&LocalDecoder{32, 0.03, 2, 0.6}).Task(in))(t), 100, 3e-3).Weights
	Tolerance{Abs: 0.1}.Check(t, "decoding error", decodingError(t, in, decoder, d.Frames.HeldOut), 0)

	in.Prior = Must((&States{32, 16, 64}).Fit(t.Context(), in.Latents, in.Pool, train.Random(1, "", 0)))(t)
	denoiser := trainFor(t, Must((&StateDenoiser{32, -0.8, 1.1, 16}).Task(in))(t), 200, 1e-2)
	Equal(t, "the denoiser's loss falls", denoiser.Curve[len(denoiser.Curve)-1].HeldOut < denoiser.Curve[0].HeldOut, true)

	bundle := Must(Bundle(d.Protein, decoder, denoiser.Weights, nil, Must((&Relax{2, 20}).Fit(d))(t)))(t)
	many := generate(t, bundle, 1, 300)
	Equal(t, "distinct structures over batches and seeds", distinct(slices.Concat(many, generate(t, bundle, 2, 10))), 310)
	Tolerance{Abs: 1e-3}.Check(t, "one seed repeats, whatever the count", generate(t, bundle, 1, 3), many[:3])
	spread := func(x []float32) float64 { return geom.RMSD(x, slices.Repeat(d.Mean, len(x)/len(d.Mean))) }
	Tolerance{Rel: 0.15}.Check(t, "spread", spread(slices.Concat(many...)), spread(Must(d.Frames.Gather(d.Frames.Train))(t)))

	delete(bundle.Tensors, "decoder/last")
	g := Must(NewGenerator(Device(), bundle))(t)
	defer g.Close()
	Refused(t, g.Generate(t.Context(), 1, 0, 1, nil), "do not match", "last")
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
