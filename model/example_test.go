package model_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gomlx/gomlx/core/graph"

	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/train"
)

// Normal stands in for a denoiser. Its latents are one number from a normal distribution.
type Normal struct {
	Deviation float64 `json:"deviation"`
}

func (*Normal) Kind() string { return "normal" }

func (d *Normal) Sampler(*train.Model, *train.Weights) (model.Sampler, error) { return d, nil }

func (*Normal) Sizes() (latent, batch int) { return 1, 16 }

func (d *Normal) Sample(_ context.Context, draw model.Draw) ([]float32, error) {
	var latents []float32
	for _, rng := range draw.Streams {
		latents = append(latents, float32(d.Deviation*rng.NormFloat64()))
	}
	draw.Advance(1)
	return latents, nil
}

// Slider is a decoder that moves a stored structure along a stored direction.
type Slider struct{}

type slide struct {
	Start     model.Tensor `tensor:"start"`     // [3·A, 1]
	Direction model.Tensor `tensor:"direction"` // [3·A, 1]
}

func (*Slider) Kind() string { return "slider" }

func (*Slider) Decode(n train.Net, _ *md.Protein, latents *graph.Node) *graph.Node {
	fixed := model.Fixed[slide](n)
	moves := graph.Mul(fixed.Direction.Node(), graph.Transpose(latents, 0, 1))
	return graph.Add(fixed.Start.Node(), moves)
}

const glycine = `ATOM      1  N   GLY A   1       0.000   0.000   0.000  1.00  0.00           N
ATOM      2  CA  GLY A   1       1.460   0.000   0.000  1.00  0.00           C
ATOM      3  C   GLY A   1       2.010   1.420   0.000  1.00  0.00           C
ATOM      4  O   GLY A   1       1.250   2.390   0.000  1.00  0.00           O
`

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// wobblingGlycine is a model whose only motion takes the oxygen out of the plane.
func wobblingGlycine() model.Bundle {
	protein := must(md.ParseProtein(glycine))
	direction := make([]float32, len(protein.Reference))
	direction[len(direction)-1] = 1
	decoder := must(model.NewWeights(&Slider{}, slide{
		Start:     model.NewTensor(protein.Reference, len(direction), 1),
		Direction: model.NewTensor(direction, len(direction), 1),
	}))
	denoiser := must(model.NewWeights(&Normal{Deviation: 0.2}))
	return model.Bundle{Protein: protein, Denoiser: denoiser, Decoder: decoder}
}

func ExampleGenerator() {
	file := must(wobblingGlycine().Pack())
	parts := model.Registry{&Normal{}, &Slider{}}
	generator := must(model.NewGenerator("cpu", parts, file))
	defer generator.Close()

	err := generator.Generate(context.Background(), 1, 0, 3, func(s model.Sample) error {
		fmt.Printf("latent %.2f, oxygen at %.2f\n", s.Latent, s.Structure[9:])
		return nil
	})
	if err != nil {
		log.Panic(err)
	}
	// Output:
	// latent [0.30], oxygen at [1.25 2.39 0.30]
	// latent [-0.07], oxygen at [1.25 2.39 -0.07]
	// latent [0.11], oxygen at [1.25 2.39 0.11]
}

func ExampleLoad() {
	weights := must(model.NewWeights(&Normal{Deviation: 0.2}))

	denoiser := must(model.Load[model.Denoiser](model.Registry{&Normal{}}, weights, "denoiser"))
	fmt.Printf("%+v\n", denoiser)

	_, err := model.Load[model.Decoder](model.Registry{&Normal{}}, weights, "decoder")
	fmt.Println(err)
	// Output:
	// &{Deviation:0.2}
	// weights of the kind "normal" cannot serve as its decoder
}

func ExampleWrite() {
	type fit struct {
		Mean   model.Tensor `tensor:"mean"`
		Frames int          `note:"frames"`
		Gain   float64      `note:"gain,optional"`
	}
	weights := train.NewWeights()
	if err := model.Write(weights, fit{Mean: model.NewTensor([]float32{1, 2}, 1, 2), Frames: 500}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(weights.Notes)

	stored := must(model.Read[fit](weights))
	fmt.Println(stored.Mean.Values, stored.Mean.Dims, stored.Frames)
	// Output:
	// map[frames:500]
	// [1 2] [1 2] 500
}
