package model

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

// The parts of a model file, and the note that holds its protein as a PDB file.
const (
	decoderPart, relaxPart = "decoder/", "relax/"
	topologyNote           = "topology"
)

// denoiserParts model the parts of a latent, in its order. Most models have only the first.
var denoiserParts = [2]string{"diffusion/", "side_diffusion/"}

// Bundle joins all that sampling needs. The second denoiser and the relax limits may be nil.
func Bundle(p *md.Protein, decoder, denoiser, sideDenoiser, relax *train.Weights) (*train.Weights, error) {
	w := train.NewWeights()
	for name, part := range map[string]*train.Weights{decoderPart: decoder, denoiserParts[0]: denoiser, denoiserParts[1]: sideDenoiser, relaxPart: relax} {
		if part != nil {
			w.Add(name, part)
		}
	}
	text, err := p.MarshalText()
	w.Notes[topologyNote] = string(text)
	return w, err
}

// Generator makes structures from a bundle.
type Generator struct {
	Protein *md.Protein
	// Progress, if set, is told how many samples' worth of work Generate has done, by one goroutine at a time.
	Progress func(samples float64)

	models   []*train.Model
	samplers []Sampler
	decoding *Decoding
	relaxer  *Relaxer
	mu       sync.Mutex
	done     float64
}

// NewGenerator loads a bundle onto a device. Close it when done.
func NewGenerator(device string, bundle *train.Weights) (*Generator, error) {
	g := &Generator{}
	if err := g.load(device, bundle); err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

func (g *Generator) load(device string, bundle *train.Weights) (err error) {
	text, ok := bundle.Notes[topologyNote]
	if !ok {
		return errors.New("it holds only a part of a model; use the model.safetensors that fit leaves")
	}
	if g.Protein, err = md.ParseProtein(text); err != nil {
		return err
	}
	if limits := bundle.Part(relaxPart); len(limits.Notes) > 0 {
		if g.relaxer, err = NewRelaxer(limits, g.Protein); err != nil {
			return err
		}
	}
	for i, name := range denoiserParts {
		if weights := bundle.Part(name); i == 0 || len(weights.Notes) > 0 {
			if err := g.loadDenoiser(device, weights); err != nil {
				return err
			}
		}
	}
	if g.decoding, err = NewDecoding(device, bundle.Part(decoderPart), g.Protein); err == nil {
		g.models = append(g.models, g.decoding.Model)
	}
	return err
}

func (g *Generator) loadDenoiser(device string, weights *train.Weights) error {
	denoiser, err := Describe[Denoiser](weights, "denoiser")
	if err != nil {
		return err
	}
	m, err := train.Open(device, weights)
	if err != nil {
		return err
	}
	sampler, err := denoiser.Sampler(m, weights)
	g.models, g.samplers = append(g.models, m), append(g.samplers, sampler)
	return err
}

// Close frees the device's memory.
func (g *Generator) Close() {
	for _, m := range g.models {
		m.Close()
	}
}

// LatentSize returns the length of a sample's latent.
func (g *Generator) LatentSize() (size int) {
	for _, s := range g.samplers {
		part, _ := s.Sizes()
		size += part
	}
	return size
}

// Sample is a generated structure and the latent that it was decoded from.
type Sample struct{ Latent, Structure []float32 }

// Generate calls visit with n samples of a seed, in order from the one numbered first. Memory does not grow with n.
func (g *Generator) Generate(ctx context.Context, seed int64, first, n int, visit func(Sample) error) error {
	_, size := g.samplers[0].Sizes()
	wave := make([][]Sample, max(1, 128/size)*runtime.GOMAXPROCS(0))
	for end := first + n; first < end; first += len(wave) * size {
		batches := wave[:min(len(wave), (end-first+size-1)/size)]
		if err := parallel.For(ctx, len(batches), func(i int) (err error) {
			batches[i], err = g.batch(ctx, seed, first+i*size, min(size, end-first-i*size))
			return err
		}); err != nil {
			return err
		}
		for _, batch := range batches {
			for _, sample := range batch {
				if err := visit(sample); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (g *Generator) advance(samples float64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.done += samples; g.Progress != nil {
		g.Progress(g.done)
	}
}

// latents draws whole tiles, as other sizes take kernels that round differently.
func (g *Generator) latents(ctx context.Context, seed int64, first, n int) (linalg.Matrix, error) {
	draw := NewDraw(seed, first, roundUp(n, tile), func(share float64) { g.advance(share * float64(n) / float64(len(g.samplers))) })
	all, offset := linalg.New(len(draw.Streams), g.LatentSize()), 0
	for _, sampler := range g.samplers {
		part, err := sampler.Sample(ctx, draw)
		if err != nil {
			return all, err
		}
		size, _ := sampler.Sizes()
		for i := range all.Rows {
			copy(all.Row(i)[offset:], part[i*size:][:size])
		}
		offset += size
	}
	return all, nil
}

func (g *Generator) batch(ctx context.Context, seed int64, first, n int) ([]Sample, error) {
	latents, err := g.latents(ctx, seed, first, n)
	if err != nil {
		return nil, err
	}
	structures, err := g.decoding.Decode(ctx, latents.Data, latents.Rows)
	if err != nil {
		return nil, err
	}
	samples := make([]Sample, n)
	return samples, parallel.For(ctx, n, func(i int) error {
		samples[i] = Sample{latents.Row(i), linalg.Of(structures, 3*len(g.Protein.Atoms)).Row(i)}
		if atom := geom.FirstNonFinite(samples[i].Structure); atom >= 0 {
			return &BlownUpError{first + i + 1, g.Protein.Describe(atom)}
		}
		if g.relaxer != nil {
			g.relaxer.Apply(samples[i].Structure, train.Random(seed, "relax", first+i))
		}
		return nil
	})
}

// BlownUpError reports a sample that is not finite. A seed gives the same again.
type BlownUpError struct {
	Sample int
	Atom   string
}

func (e *BlownUpError) Error() string {
	return fmt.Sprintf("sample %d has no finite place for %s: the reverse diffusion blew up; train the denoiser for longer", e.Sample, e.Atom)
}

// Permanent marks the error as not worth a retry.
func (*BlownUpError) Permanent() bool { return true }
