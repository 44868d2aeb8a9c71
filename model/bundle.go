package model

import (
	"fmt"

	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

// Bundle is all that sampling needs: a protein, and the weights of each part.
type Bundle struct {
	Protein  *md.Protein
	Denoiser *train.Weights
	// SideDenoiser is nil, unless Denoiser models only the backbone's section of the latent.
	SideDenoiser *train.Weights
	Decoder      *train.Weights
	// Relax is a [Refiner]'s, and may be nil.
	Relax *train.Weights
}

// topologyNote holds the protein as a PDB file.
const topologyNote = "topology"

// slots returns the bundle's parts by the prefix of their names in a model file.
func (b *Bundle) slots() map[string]**train.Weights {
	return map[string]**train.Weights{
		"diffusion/":      &b.Denoiser,
		"side_diffusion/": &b.SideDenoiser,
		"decoder/":        &b.Decoder,
		"relax/":          &b.Relax,
	}
}

// Pack returns the content of the model file.
func (b Bundle) Pack() (*train.Weights, error) {
	topology, err := b.Protein.MarshalText()
	if err != nil {
		return nil, err
	}
	file := train.NewWeights()
	file.Notes[topologyNote] = string(topology)
	for prefix, slot := range b.slots() {
		if *slot != nil {
			file.Add(prefix, *slot)
		}
	}
	return file, nil
}

// unpack is the inverse of Pack.
func unpack(file *train.Weights) (Bundle, error) {
	var b Bundle
	for prefix, slot := range b.slots() {
		if part := file.Part(prefix); len(part.Notes) > 0 {
			*slot = part
		}
	}
	topology, hasTopology := file.Notes[topologyNote]
	whole := hasTopology && b.Denoiser != nil && b.Decoder != nil
	if !whole {
		return b, fmt.Errorf("it holds only a part of a model; use the %s that fit leaves", BundleFile)
	}
	protein, err := md.ParseProtein(topology)
	b.Protein = protein
	return b, err
}
