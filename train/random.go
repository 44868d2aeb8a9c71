package train

import (
	"hash/fnv"
	"math/rand/v2"
)

// Random returns the stream of random numbers for a seed, a purpose and a position, such as the number
// of a training step. Nothing carries over between positions, so work can resume anywhere and end the same.
func Random(seed int64, purpose string, position int) *rand.Rand {
	hash := fnv.New64a()
	hash.Write([]byte(purpose))
	// Each seeding stirs in more, so that neighbouring seeds and positions give unrelated streams.
	mixer := rand.NewPCG(uint64(seed), hash.Sum64())
	mixer.Seed(mixer.Uint64(), uint64(position))
	return rand.New(rand.NewPCG(mixer.Uint64(), mixer.Uint64()))
}

// Init gives the starting value of element i of a variable.
type Init func(rng *rand.Rand, i int) float64

// Fill starts every element at one value.
func Fill(value float64) Init {
	return func(*rand.Rand, int) float64 { return value }
}

// Normal draws from a normal distribution around zero.
func Normal(deviation float64) Init {
	return func(rng *rand.Rand, _ int) float64 { return deviation * rng.NormFloat64() }
}

// Uniform draws from -bound to bound.
func Uniform(bound float64) Init {
	return func(rng *rand.Rand, _ int) float64 { return bound * (2*rng.Float64() - 1) }
}
