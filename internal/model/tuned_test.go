package model

import (
	"math"
	"slices"
	"testing"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

var usualRelax = &Relax{Rounds: 2, Sweeps: 10, Torsions: 0.3, Vibration: 0.03}

// torsionError returns the RMS difference, in degrees, between the free torsions of two sets of structures.
func torsionError(p *md.Protein, got, want []float32) float64 {
	size, torsions, sum := 3*len(p.Atoms), p.Tree().Free(), 0.0
	for at := 0; at < len(got); at += size {
		for _, t := range torsions {
			sum += math.Pow(after(-math.Pi, geom.Dihedral(got[at:], t)-geom.Dihedral(want[at:], t)), 2)
		}
	}
	return math.Sqrt(sum/float64(len(torsions)*len(got)/size)) * 180 / math.Pi
}

// wellError returns the largest difference between two sets in the share of any torsion in any third of the circle.
func wellError(p *md.Protein, got, want []float32) (largest float64) {
	for _, t := range p.Tree().Free() {
		var shares [3]float64
		for sign, set := range map[float64]linalg.Matrix{1: linalg.Of(got, 3*len(p.Atoms)), -1: linalg.Of(want, 3*len(p.Atoms))} {
			for f := range set.Rows {
				shares[int(after(0, geom.Dihedral(set.Row(f), t))*3/(2*math.Pi))%3] += sign / float64(set.Rows)
			}
		}
		largest = max(largest, slices.Max(shares[:]))
	}
	return largest
}

func TestTunedPartsLearnAndGenerate(t *testing.T) {
	d := exampleDataset(t)
	in := pooled(t, d, Encoder{"tuned", 8, 4, 4}, 200, &RegressionPool{Size: 12, Frames: 500})
	decoder := trainFor(t, Must((&LocalDecoder{32, 5, 1}).Task(in))(t), 100, 3e-3).Weights
	Tolerance{Abs: 0.1}.Check(t, "decoding error", decodingError(t, in, decoder, d.Frames.HeldOut), 0)
	in.Prior = Must((&States{32, 16, 64, 6}).Fit(t.Context(), in.Latents, in.Pool, train.Random(1, "", 0)))(t)
	denoiser := trainFor(t, Must((&StateDenoiser{32, -0.5, 1, 16}).Task(in))(t), 200, 1e-2)
	Equal(t, "the denoiser's loss falls", denoiser.Curve[len(denoiser.Curve)-1].HeldOut < denoiser.Curve[0].HeldOut, true)

	OK(t, (&StateDenoiser{32, -0.5, 1, 16}).Calibrate(t.Context(), Device(), denoiser.Weights, 200))
	bundle := Must(Bundle(d.Protein, decoder, denoiser.Weights, nil, Must(usualRelax.Fit(d))(t)))(t)
	many, frames := generate(t, bundle, 1, 600), Must(d.Frames.Gather(d.Frames.Train))(t)
	Equal(t, "distinct structures over batches and seeds", distinct(slices.Concat(many, generate(t, bundle, 2, 10))), 610)
	Tolerance{Abs: 1e-3}.Check(t, "one seed repeats, whatever the count", generate(t, bundle, 1, 3), many[:3])
	spread := func(x []float32) float64 { return geom.RMSD(x, slices.Repeat(d.Mean, len(x)/len(d.Mean))) }
	Tolerance{Rel: 0.05}.Check(t, "spread", spread(slices.Concat(many...)), spread(frames))
	Tolerance{Abs: 0.1}.Check(t, "rotamer populations", wellError(d.Protein, slices.Concat(many...), frames), 0)
	checkStrides(t, bundle)

	delete(bundle.Tensors, "decoder/last")
	g := Must(NewGenerator(Device(), bundle))(t)
	defer g.Close()
	Refused(t, g.Generate(t.Context(), 1, 0, 1, nil), "do not match", "last")
	_, err := NewGenerator(Device(), decoder)
	Refused(t, err, "only a part of a model")
}

func shaken(x []float32, deviation float64) []float32 {
	x, rng := slices.Clone(x), train.Random(1, "noise", 0)
	for i := range x {
		x[i] += float32(deviation * rng.NormFloat64())
	}
	return x
}

func TestAssemblingKeepsTheTorsionsAndFollowsANoisyGuide(t *testing.T) {
	d, w := exampleDataset(t), train.NewWeights()
	tree := d.Tree()
	joints := measureJoints(tree, linalg.Of(Must(d.Frames.Gather(train.Spread(d.Frames.Train, 50)))(t), len(d.Mean)))
	w.Set("joints", joints.Data, joints.Rows, joints.Cols)
	var latent []float32
	for _, torsion := range tree.Free() {
		latent = append(latent, float32(geom.Dihedral(d.Reference, torsion)-1))
	}
	w.Set("origins", slices.Repeat([]float32{1}, len(latent)), len(latent))
	OK(t, w.SetNote(layoutNote, Layout{Torsions: md.Sequence(len(latent))}))

	x := shaken(d.Reference, 0.25)
	Equal(t, "the guide's torsions are blurred", torsionError(d.Protein, x, d.Reference) > 20, true)
	Must(newAssembler(d.Protein, w, 1))(t).assemble(x, latent)
	Tolerance{Abs: 5}.Check(t, "torsions", torsionError(d.Protein, x, d.Reference), 0)
	Tolerance{Abs: 0.25}.Check(t, "distance from the truth", geom.RMSD(x, d.Reference), 0)

	w.Set("joints", joints.Data[jointMeasures:], joints.Rows-1, joints.Cols)
	_, err := newAssembler(d.Protein, w, 1)
	Refused(t, err, "other bonds")
}

func TestAWellAcrossTheSeamStaysWholeAndARareOneIsKept(t *testing.T) {
	rng, angles := train.Random(1, "angles", 0), make([]float64, 20_000)
	var circle angleCounts
	for i := range angles {
		well := math.Pi
		if i%100 == 0 {
			well = math.Pi / 3
		}
		angles[i] = after(-math.Pi, well+0.15*rng.NormFloat64())
		circle.add(angles[i])
	}
	cut, origin := circle.unroll()
	Equal(t, "the cut is in the wider gap, four deviations from either well", cut > 0.6-math.Pi && cut < math.Pi/3-0.6, true)
	counts := make([]float64, torsionBins)
	for _, angle := range angles {
		counts[torsionBin(float32(after(cut, angle))-origin)]++
	}
	m, rare := fitMixture(counts, 6), 0.0
	for k, mean := range m.means {
		if math.Abs(mean+float64(origin)-math.Pi/3) < 0.3 {
			rare += m.weights[k]
		}
	}
	Tolerance{Rel: 0.05}.Check(t, "weight of the rare well", rare, 0.01)
}

func TestRelaxMendsBondsAndHandsAndMovesLittle(t *testing.T) {
	d := exampleDataset(t)
	relaxed := func(r Relax, x []float32) []float32 {
		x = slices.Clone(x)
		Must(NewRelaxer(Must(r.Fit(d))(t), d.Protein))(t).Apply(x, train.Random(1, "relax", 0))
		return x
	}
	x := relaxed(Relax{Rounds: 2, Sweeps: 20}, shaken(d.Reference, 0.25))
	for _, b := range d.Bonds {
		Tolerance{Abs: 0.2}.Check(t, "bond", geom.Distance(x, b[0], b[1]), geom.Distance(d.Reference, b[0], b[1]))
	}
	for _, c := range d.Centres() {
		if d.Atoms[c[0]].Name == "CA" {
			Tolerance{Abs: 0.9}.Check(t, "volume", geom.Volume(x, c), geom.Volume(d.Reference, c))
		}
	}
	Tolerance{Abs: 0.4}.Check(t, "distance from the truth", geom.RMSD(x, d.Reference), 0)

	held, free := relaxed(*usualRelax, d.Reference), relaxed(Relax{2, 10, 0, 0.03}, d.Reference)
	Tolerance{Abs: 1}.Check(t, "held torsions", torsionError(d.Protein, held, d.Reference), 0)
	Equal(t, "free ones move", torsionError(d.Protein, free, d.Reference) > 2, true)
	Equal(t, "no rounds, no change", relaxed(Relax{0, 10, 0.3, 0.03}, d.Reference), d.Reference)
}
