package model

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"

	"github.com/gomlx/gomlx/core/tensors"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

// Denoiser is a diffusion model of latents.
type Denoiser interface {
	Part
	// Sampler compiles the reverse diffusion for a model that was opened on the weights.
	Sampler(m *train.Model, w *train.Weights) (Sampler, error)
}

// Sampler draws latents. It is safe for concurrent use.
type Sampler interface {
	// Size returns the length of a latent.
	Size() int
	// Sample returns one latent for each stream.
	Sample(ctx context.Context, streams Streams) ([]float32, error)
}

// Streams holds the random numbers of a batch. Each sample has a stream of its own, so that it
// does not depend on how many others are drawn.
type Streams []*rand.Rand

// noise returns standard normal numbers [B, size].
func (s Streams) noise(size int) *tensors.Tensor {
	out := linalg.New(len(s), size)
	for i, rng := range s {
		fillNormal(rng, out.Row(i))
	}
	return tensor(out.Data, len(s), size)
}

// The parts of a model file, and the note that holds its protein as a PDB file.
const (
	decoderPart, denoiserPart, relaxPart = "decoder/", "diffusion/", "relax/"
	topologyNote                         = "topology"
)

// Bundle joins all that sampling needs. Without relax limits, structures stay as decoded.
func Bundle(p *md.Protein, decoder, denoiser, relax *train.Weights) (*train.Weights, error) {
	w := train.NewWeights()
	w.Add(decoderPart, decoder)
	w.Add(denoiserPart, denoiser)
	if relax != nil {
		w.Add(relaxPart, relax)
	}
	text, err := p.MarshalText()
	w.Notes[topologyNote] = string(text)
	return w, err
}

// Generator makes structures from a bundle.
type Generator struct {
	Protein  *md.Protein
	denoiser *train.Model
	sampler  Sampler
	decoding *Decoding
	relaxer  *Relaxer
}

// NewGenerator loads a bundle onto a device. Close it when done.
func NewGenerator(device string, bundle *train.Weights) (g *Generator, err error) {
	text, ok := bundle.Notes[topologyNote]
	if !ok {
		return nil, errors.New("it holds only a part of a model; use the model.safetensors that fit leaves")
	}
	g = &Generator{}
	if g.Protein, err = md.ParseProtein(text); err != nil {
		return nil, err
	}
	if limits := bundle.Part(relaxPart); len(limits.Notes) > 0 {
		if g.relaxer, err = NewRelaxer(limits, g.Protein); err != nil {
			return nil, err
		}
	}
	weights := bundle.Part(denoiserPart)
	denoiser, err := Describe[Denoiser](weights, "denoiser")
	if err != nil {
		return nil, err
	}
	if g.denoiser, err = train.Open(device, weights); err != nil {
		return nil, err
	}
	if g.sampler, err = denoiser.Sampler(g.denoiser, weights); err == nil {
		g.decoding, err = NewDecoding(device, bundle.Part(decoderPart), g.Protein)
	}
	if err != nil {
		g.denoiser.Close()
		return nil, err
	}
	return g, nil
}

// Close frees the device's memory.
func (g *Generator) Close() {
	g.denoiser.Close()
	g.decoding.Close()
}

// LatentSize returns the length of a sample's latent.
func (g *Generator) LatentSize() int { return g.sampler.Size() }

// Sample is a generated structure and the latent that it was decoded from.
type Sample struct{ Latent, Structure []float32 }

// Generate calls visit with samples 0 to n-1 of a seed, in order. Memory does not grow with n.
func (g *Generator) Generate(ctx context.Context, seed int64, n int, visit func(Sample) error) error {
	// Batches are always full, so a sample is the same to the bit for every n.
	size := min(max(4096/len(g.Protein.Residues), 16), 128)
	wave := make([][]Sample, 4*runtime.GOMAXPROCS(0))
	for done := 0; done < n; {
		batches := wave[:min(len(wave), (n-done+size-1)/size)]
		if err := parallel.For(ctx, len(batches), func(i int) (err error) {
			batches[i], err = g.batch(ctx, seed, done+i*size, size)
			return err
		}); err != nil {
			return err
		}
		for _, batch := range batches {
			for _, sample := range batch[:min(size, n-done)] {
				if err := visit(sample); err != nil {
					return err
				}
				done++
			}
		}
	}
	return nil
}

func (g *Generator) batch(ctx context.Context, seed int64, first, size int) ([]Sample, error) {
	streams := make(Streams, size)
	for i := range streams {
		streams[i] = train.Random(seed, "sample", first+i)
	}
	latents, err := g.sampler.Sample(ctx, streams)
	if err != nil {
		return nil, err
	}
	structures, err := g.decoding.Decode(latents, size)
	if err != nil {
		return nil, err
	}
	samples := make([]Sample, size)
	for i := range samples {
		samples[i] = Sample{linalg.Of(latents, len(latents)/size).Row(i), linalg.Of(structures, len(structures)/size).Row(i)}
		if atom := geom.FirstNonFinite(samples[i].Structure); atom >= 0 {
			return nil, fmt.Errorf("sample %d has no finite place for %s; train for longer or with a lower learning_rate", first+i+1, g.Protein.Describe(atom))
		}
		if g.relaxer != nil {
			g.relaxer.Apply(samples[i].Structure)
		}
	}
	return samples, nil
}
