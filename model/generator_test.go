package model_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/internal/testkit/modeltest"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/train"
)

var toyParts = model.Registry{&Normal{}, &Slider{}, &Lift{}}

// Lift is a refiner that raises the first atom by its setting, and the second by a random number.
type Lift struct{ Height float32 }

func (*Lift) Kind() string { return "lift" }

func (l *Lift) Refinement(*md.Protein, *train.Weights) (model.Refinement, error) { return l, nil }

func (l *Lift) Apply(structure []float32, rng *rand.Rand) {
	structure[2] += l.Height
	structure[5] += rng.Float32()
}

// impostor claims another part's kind.
type impostor struct{}

func (*impostor) Kind() string { return "normal" }

func packed(t *testing.T, bundle model.Bundle) *train.Weights { return Must(bundle.Pack())(t) }

func TestAModelFileWithAnUnknownPartNamesThePartAndTheRemedy(t *testing.T) {
	bundle := wobblingGlycine()
	bundle.Relax = Must(model.NewWeights(&Lift{}))(t)
	for kind, role := range map[string]string{"normal": "denoiser", "slider": "decoder", "lift": "relax"} {
		others := slices.DeleteFunc(slices.Clone(toyParts), func(p model.Part) bool { return p.Kind() == kind })
		_, err := model.NewGenerator(Device(), others, packed(t, bundle))
		Refused(t, err, "its "+role, strconv.Quote(kind), "does not have", "plugin")
	}
}

func TestAKindMayBeListedTwiceButNotClaimedByTwoParts(t *testing.T) {
	weights := Must(model.NewWeights(&Normal{Deviation: 3}))(t)
	twice := model.Registry{&Normal{Deviation: 1}, &Normal{Deviation: 2}}
	Equal(t, "the stored settings", Must(model.Load[*Normal](twice, weights, "denoiser"))(t).Deviation, 3)

	_, err := model.Load[*Normal](model.Registry{&Normal{}, &impostor{}}, weights, "denoiser")
	Refused(t, err, "Normal", "impostor", "a kind of its own")
}

func TestAPartAloneIsNoModelFile(t *testing.T) {
	bundle := wobblingGlycine()
	_, err := model.NewGenerator(Device(), toyParts, bundle.Decoder)
	Refused(t, err, "only a part of a model")

	bundle.Denoiser = nil
	_, err = model.NewGenerator(Device(), toyParts, packed(t, bundle))
	Refused(t, err, "only a part of a model")
}

func TestASampleDependsOnItsSeedAndNumberAlone(t *testing.T) {
	bundle := wobblingGlycine()
	bundle.Relax = Must(model.NewWeights(&Lift{Height: 4}))(t)
	file := packed(t, bundle)
	many := modeltest.Generate(t, toyParts, file, 1, 1000)
	Equal(t, "distinct structures", modeltest.Distinct(many), 1000)
	Equal(t, "the refiner's lift", many[999][2], 4)

	generator := Must(model.NewGenerator(Device(), toyParts, file))(t)
	defer generator.Close()
	var done float64
	generator.Progress = func(samples float64) { done = samples }
	var some [][]float32
	OK(t, generator.Generate(t.Context(), 1, 501, 37, func(s model.Sample) error {
		some = append(some, s.Structure)
		return nil
	}))
	Equal(t, "samples 501 to 537", some, many[501:538])
	Equal(t, "progress at the end", done, 37)
}

func TestASampleThatIsNotFiniteIsRefusedForGood(t *testing.T) {
	bundle := wobblingGlycine()
	bundle.Denoiser = Must(model.NewWeights(&Normal{Deviation: 1e300}))(t)
	generator := Must(model.NewGenerator(Device(), toyParts, packed(t, bundle)))(t)
	defer generator.Close()
	err := generator.Generate(t.Context(), 1, 4, 1, nil)
	Refused(t, err, "sample 5", "blew up")
	Equal(t, "permanent", step.IsPermanent(err), true)
}

func TestACircularRangeRunsThroughItsSeam(t *testing.T) {
	generator := Must(model.NewGenerator(Device(), toyParts, packed(t, wobblingGlycine())))(t)
	defer generator.Close()
	height := func(x []float32) float64 { return float64(x[11]) }
	tails := model.Filter{Measure: height, Low: 0.2, High: -0.2, Circular: true, MaxDraws: 1000}
	var kept []float64
	yield := Must(generator.GenerateWithin(t.Context(), 1, 100, tails, func(s model.Sample) error {
		kept = append(kept, height(s.Structure))
		return nil
	}))(t)
	inMiddle := func(value float64) bool { return math.Abs(value) < 0.2 }
	Equal(t, "a kept value lies in the middle", slices.ContainsFunc(kept, inMiddle), false)
	Equal(t, "both tails are kept", slices.Min(kept) < 0 && slices.Max(kept) > 0, true)
	Tolerance{Abs: 0.07}.Check(t, "the fraction beyond one deviation", yield.FractionKept, 0.317)

	tails.Circular = false
	_, err := generator.GenerateWithin(t.Context(), 1, 1, tails, nil)
	Equal(t, "without the seam the range is empty", errors.Is(err, model.ErrOutOfReach), true)
}
