package model

import (
	"context"
	"slices"

	. "github.com/gomlx/gomlx/core/graph"

	"github.com/ldfpg/ldfpg/internal/nn"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

// Embedder runs a trained encoder on a dataset's frames.
type Embedder struct {
	features  *features
	model     *train.Model
	embedding *train.Program
	positions *train.Program // as the head gives them back
}

// NewEmbedder loads an encoder's weights onto a device. Close it when done.
func NewEmbedder(device string, weights *train.Weights, d *md.Dataset) (*Embedder, error) {
	encoder, err := Load[*Encoder](Registry{&Encoder{}}, weights, "encoder")
	if err != nil {
		return nil, err
	}
	m, err := train.Open(device, weights)
	if err != nil {
		return nil, err
	}
	embedding := m.Compile(func(n train.Net, batch []*Node) []*Node {
		return []*Node{encoder.embed(n, encoder.graphsOf(batch))}
	})
	positions := m.Compile(func(n train.Net, batch []*Node) []*Node {
		z := encoder.embed(n, encoder.graphsOf(batch))
		return []*Node{Slice(encoder.head(n, z), AxisRange(), AxisRange(0, positionFeatures))}
	})
	return &Embedder{features: newFeatures(encoder, d), model: m, embedding: embedding, positions: positions}, nil
}

// Close frees the device's memory.
func (e *Embedder) Close() { e.model.Close() }

// Latent returns the length of an atom's embedding.
func (e *Embedder) Latent() int { return e.features.encoder.Latent }

// batchRows is sized so that a batch stays in a core's cache.
func (e *Embedder) batchRows() int { return max(1, 4096/len(e.features.data.Atoms)) }

func (e *Embedder) evaluate(ctx context.Context, program *train.Program, rows []int) ([]float32, error) {
	return nn.InBatches(ctx, rows, e.batchRows(), func(rows []int) ([]float32, error) {
		inputs, err := e.features.batch(rows, false)
		if err != nil {
			return nil, err
		}
		return program.Floats(inputs...)
	})
}

// Embed calls visit with the embeddings [frames, A, latent] of the rows, a few at a time and in order.
func (e *Embedder) Embed(ctx context.Context, rows []int, visit func(rows []int, z []float32) error) error {
	const batchesInWave = 64
	for wave := range slices.Chunk(rows, batchesInWave*e.batchRows()) {
		z, err := e.evaluate(ctx, e.embedding, wave)
		if err != nil {
			return err
		}
		if err := visit(wave, z); err != nil {
			return err
		}
	}
	return nil
}

// Reconstruct returns the head's coordinates for some frames.
func (e *Embedder) Reconstruct(ctx context.Context, rows []int) ([]float32, error) {
	x, err := e.evaluate(ctx, e.positions, rows)
	if err != nil {
		return nil, err
	}
	origin := e.features.origin
	for i, position := range x {
		x[i] = position*float32(e.features.unit) + origin[i%len(origin)]
	}
	return x, nil
}
