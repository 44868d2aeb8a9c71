package model

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/nn"
	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

// Generator makes structures from a model file.
type Generator struct {
	Protein *md.Protein
	// Progress, if set, is told how many samples' worth of work Generate has done. It is called by
	// one goroutine at a time.
	Progress func(samples float64)

	denoisers   []*train.Model
	samplers    []Sampler // one for each section of the latent, in its order
	decoding    *Decoding
	refinements []refinement // in the order in which they are applied

	mu   sync.Mutex
	done float64
}

// refinement has a name, so that each one draws random numbers of its own.
type refinement struct {
	Refinement
	name string
}

// NewGenerator loads a model file onto a device. The registry must have each of its parts. Close the
// generator when done.
func NewGenerator(device string, parts Registry, file *train.Weights) (*Generator, error) {
	bundle, err := unpack(file)
	if err != nil {
		return nil, err
	}
	g := &Generator{Protein: bundle.Protein}
	if err := g.load(device, parts, bundle); err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

func (g *Generator) load(device string, parts Registry, bundle Bundle) error {
	if bundle.Relax != nil {
		if err := g.addRefiner("relax", parts, bundle.Relax); err != nil {
			return err
		}
	}
	if err := g.addDenoiser(device, parts, bundle.Denoiser); err != nil {
		return err
	}
	if bundle.SideDenoiser != nil {
		if err := g.addDenoiser(device, parts, bundle.SideDenoiser); err != nil {
			return err
		}
	}
	decoding, err := NewDecoding(device, parts, bundle.Decoder, g.Protein)
	g.decoding = decoding
	return err
}

func (g *Generator) addRefiner(name string, parts Registry, weights *train.Weights) error {
	refiner, err := Load[Refiner](parts, weights, name+" part")
	if err != nil {
		return err
	}
	loaded, err := refiner.Refinement(g.Protein, weights)
	if err != nil {
		return err
	}
	g.refinements = append(g.refinements, refinement{loaded, name})
	return nil
}

func (g *Generator) addDenoiser(device string, parts Registry, weights *train.Weights) error {
	denoiser, err := Load[Denoiser](parts, weights, "denoiser")
	if err != nil {
		return err
	}
	m, err := train.Open(device, weights)
	if err != nil {
		return err
	}
	g.denoisers = append(g.denoisers, m)
	sampler, err := denoiser.Sampler(m, weights)
	if err != nil {
		return err
	}
	if latent, batch := sampler.Sizes(); latent < 1 || batch < 1 {
		return fmt.Errorf("the sampler of %s has the sizes %d and %d; both must be at least 1",
			denoiser.Kind(), latent, batch)
	}
	g.samplers = append(g.samplers, sampler)
	return nil
}

// Close frees the device's memory.
func (g *Generator) Close() {
	for _, m := range g.denoisers {
		m.Close()
	}
	if g.decoding != nil {
		g.decoding.Close()
	}
}

// LatentSize returns the length of a sample's latent.
func (g *Generator) LatentSize() int {
	size := 0
	for _, sampler := range g.samplers {
		section, _ := sampler.Sizes()
		size += section
	}
	return size
}

// Sample is a generated structure and the latent that it was decoded from.
type Sample struct{ Latent, Structure []float32 }

// Generate calls visit with n samples of a seed, in order from the one numbered first. Memory does
// not grow with n.
func (g *Generator) Generate(ctx context.Context, seed int64, first, n int, visit func(Sample) error) error {
	const samplesForEachCore = 128
	_, batchSize := g.samplers[0].Sizes()
	waveSize := max(1, samplesForEachCore/batchSize) * runtime.GOMAXPROCS(0) * batchSize
	end := first + n
	for start := first; start < end; start += waveSize {
		samples, err := g.wave(ctx, seed, start, min(waveSize, end-start))
		if err != nil {
			return err
		}
		for _, sample := range samples {
			if err := visit(sample); err != nil {
				return err
			}
		}
	}
	return nil
}

// wave makes n samples in batches, on all cores.
func (g *Generator) wave(ctx context.Context, seed int64, first, n int) ([]Sample, error) {
	_, size := g.samplers[0].Sizes()
	samples := make([]Sample, n)
	batches := slices.Collect(slices.Chunk(samples, size))
	err := parallel.For(ctx, len(batches), func(i int) error {
		return g.fill(ctx, seed, first+i*size, batches[i])
	})
	return samples, err
}

// fill makes one batch of samples.
func (g *Generator) fill(ctx context.Context, seed int64, first int, samples []Sample) error {
	latents, err := g.drawLatents(ctx, seed, first, len(samples))
	if err != nil {
		return err
	}
	decoded, err := g.decoding.Decode(ctx, latents.Data, latents.Rows)
	if err != nil {
		return err
	}
	structures := linalg.Of(decoded, 3*len(g.Protein.Atoms))
	return parallel.For(ctx, len(samples), func(i int) error {
		structure := structures.Row(i)
		if atom := geom.FirstNonFinite(structure); atom >= 0 {
			return &BlownUpError{Sample: first + i + 1, Atom: g.Protein.Describe(atom)}
		}
		for _, r := range g.refinements {
			r.Apply(structure, train.Random(seed, r.name, first+i))
		}
		samples[i] = Sample{Latent: latents.Row(i), Structure: structure}
		return nil
	})
}

// drawLatents returns at least n latents. It draws whole tiles, because other sizes take kernels that
// round differently.
func (g *Generator) drawLatents(ctx context.Context, seed int64, first, n int) (linalg.Matrix, error) {
	count := nn.RoundUp(n, nn.Tile)
	draw := NewDraw(seed, first, count, func(fraction float64) {
		g.advance(fraction * float64(n) / float64(len(g.samplers)))
	})
	latents := linalg.New(count, g.LatentSize())
	offset := 0
	for _, sampler := range g.samplers {
		sections, err := sampler.Sample(ctx, draw)
		if err != nil {
			return latents, err
		}
		size, _ := sampler.Sizes()
		for i := range count {
			copy(latents.Row(i)[offset:], sections[i*size:][:size])
		}
		offset += size
	}
	return latents, nil
}

func (g *Generator) advance(samples float64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.done += samples
	if g.Progress != nil {
		g.Progress(g.done)
	}
}

// BlownUpError reports a sample that is not finite. The same seed would give it again.
type BlownUpError struct {
	Sample int
	Atom   string
}

func (e *BlownUpError) Error() string {
	return fmt.Sprintf("sample %d has no finite place for %s: the reverse diffusion blew up; "+
		"train the denoiser for longer", e.Sample, e.Atom)
}

// Permanent marks the error as not worth a retry.
func (*BlownUpError) Permanent() bool { return true }
