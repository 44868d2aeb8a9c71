package structure

import (
	"math"
	"slices"
	"testing"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/internal/testkit/modeltest"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

// torsionError returns the RMS difference, in degrees, between the free torsions of two structures.
func torsionError(p *md.Protein, got, want []float32) float64 {
	torsions := p.Tree().Free()
	sum := 0.0
	for _, atoms := range torsions {
		difference := math.Remainder(geom.Dihedral(got, atoms)-geom.Dihedral(want, atoms), 2*math.Pi)
		sum += difference * difference
	}
	return math.Sqrt(sum/float64(len(torsions))) * 180 / math.Pi
}

func shaken(x []float32, deviation float64) []float32 {
	rng := train.Random(1, "noise", 0)
	x = slices.Clone(x)
	for i := range x {
		x[i] += float32(deviation * rng.NormFloat64())
	}
	return x
}

func trainingFrames(t *testing.T, d *md.Dataset, count int) linalg.Matrix {
	frames := Must(d.Frames.Gather(train.Spread(d.Frames.Train, count)))(t)
	return linalg.Of(frames, len(d.Mean))
}

func TestAssemblingKeepsTheTorsionsAndFollowsANoisyGuide(t *testing.T) {
	const origin = 1 // radian
	d := modeltest.ExampleDataset(t)
	var latent []float32
	for _, torsion := range d.Tree().Free() {
		latent = append(latent, float32(geom.Dihedral(d.Reference, torsion)-origin))
	}
	blueprint := Blueprint{
		Joints:   MeasureJoints(d.Tree(), trainingFrames(t, d, 50)),
		Torsions: md.Sequence(len(latent)),
		Origins:  slices.Repeat([]float32{origin}, len(latent)),
		Window:   1,
	}
	x := shaken(d.Reference, 0.25)
	Equal(t, "the guide's torsions are blurred", torsionError(d.Protein, x, d.Reference) > 20, true)
	Must(NewAssembler(d.Protein, blueprint))(t).Assemble(x, latent)
	Tolerance{Abs: 5}.Check(t, "torsions", torsionError(d.Protein, x, d.Reference), 0)
	Tolerance{Abs: 0.25}.Check(t, "distance from the truth", geom.RMSD(x, d.Reference), 0)

	blueprint.Joints = blueprint.Joints.Slice(1, blueprint.Joints.Rows)
	_, err := NewAssembler(d.Protein, blueprint)
	Refused(t, err, "other bonds")
}

func TestRelaxingMendsBondsAndHandsAndMovesLittle(t *testing.T) {
	d := modeltest.ExampleDataset(t)
	truth := d.Reference
	limits := MeasureLimits(d.Protein, trainingFrames(t, d, 500))
	relaxed := func(settings RelaxSettings, x []float32) []float32 {
		x = slices.Clone(x)
		NewRelaxer(d.Protein, limits, settings).Apply(x, train.Random(1, "relax", 0))
		return x
	}
	x := relaxed(RelaxSettings{Rounds: 2, Passes: 20}, shaken(truth, 0.25))
	for _, bond := range d.Bonds {
		got, want := geom.Distance(x, bond[0], bond[1]), geom.Distance(truth, bond[0], bond[1])
		Tolerance{Abs: 0.2}.Check(t, "bond", got, want)
	}
	for _, centre := range d.Centres() {
		if d.Atoms[centre[0]].Name == "CA" {
			Tolerance{Abs: 0.9}.Check(t, "volume", geom.Volume(x, centre), geom.Volume(truth, centre))
		}
	}
	Tolerance{Abs: 0.4}.Check(t, "distance from the truth", geom.RMSD(x, truth), 0)

	usual := RelaxSettings{Rounds: 2, Passes: 10, Torsions: 0.3, Vibration: 0.03}
	Tolerance{Abs: 1}.Check(t, "held torsions", torsionError(d.Protein, relaxed(usual, truth), truth), 0)

	free := usual
	free.Torsions = 0
	Equal(t, "free ones move", torsionError(d.Protein, relaxed(free, truth), truth) > 2, true)

	off := usual
	off.Rounds = 0
	Equal(t, "no rounds, no change", relaxed(off, truth), truth)
}
