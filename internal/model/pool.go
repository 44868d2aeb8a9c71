package model

import (
	"context"
	"errors"

	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

// Pool turns the embeddings of a frame's atoms into its latent.
type Pool interface {
	Part
	Fit(ctx context.Context, e *Embedder, d *md.Dataset) (*Pooling, error)
}

// Block is the shape of a pooled matrix.
type Block struct {
	Height int `json:"height" min:"1" max:"100000" doc:"rows (H), each from a run of consecutive atoms"`
	Width  int `json:"width" min:"1" max:"1024" doc:"columns (W), each from a run of embedding features"`
}

// Size returns the numbers in the matrix.
func (b Block) Size() int { return b.Height * b.Width }

// Layout says how a frame's latent is made up.
type Layout struct {
	Block
	// PerResidue says that each row belongs to one residue.
	PerResidue bool `json:"per_residue,omitempty"`
	// Pose, if set, says that a row has that many numbers for its residue's place, and then its torsions.
	Pose int `json:"pose,omitempty"`
	// Torsions are the positions in the latent of those that exist. The rest of a row is zero.
	Torsions []int `json:"torsions,omitempty"`
	// Backbone and SideChain are set if the latent is these two, one after the other.
	Backbone  Block `json:"backbone,omitzero"`
	SideChain Block `json:"side_chain,omitzero"`
}

// The parts of a latent.
const (
	WholeLatent   = "all"
	BackbonePart  = "backbone"
	SideChainPart = "side_chain"
)

// Part returns where a part starts in the latent, and its shape.
func (l Layout) Part(name string) (offset int, shape Block) {
	switch name {
	case BackbonePart:
		return 0, l.Backbone
	case SideChainPart:
		return l.Backbone.Size(), l.SideChain
	}
	return 0, l.Block
}

// poses returns the positions in the latent of all residues' poses.
func (l Layout) poses() []int {
	at := make([]int, l.Height*l.Pose)
	for i := range at {
		at[i] = i/l.Pose*l.Width + i%l.Pose
	}
	return at
}

// diffused returns the positions in the order that diffusion takes them: all poses, then all torsions.
func (l Layout) diffused() []int { return append(l.poses(), l.Torsions...) }

const layoutNote = "layout"

// LayoutOf returns the layout that a pooling's weights record.
func LayoutOf(pool *train.Weights) (l Layout, err error) { return l, pool.Note(layoutNote, &l) }

// Pooling is a map from embeddings to latents.
type Pooling struct {
	Layout
	Weights *train.Weights
	// Apply maps Z [frames, A, latent] to [frames, D]. It may change z.
	Apply func(ctx context.Context, z []float32) ([]float32, error)
}

// FitPool fits a pooling, and adds to its weights what every decoder may need: the layout, and the
// embedding of the first frame.
func FitPool(ctx context.Context, pool Pool, e *Embedder, d *md.Dataset) (*Pooling, error) {
	p, err := pool.Fit(ctx, e, d)
	if err != nil {
		return nil, err
	}
	return p, errors.Join(p.Weights.SetNote(layoutNote, p.Layout), e.Embed(ctx, []int{0}, func(_ []int, z []float32) error {
		p.Weights.Set("z_ref", z, len(d.Atoms), e.Latent)
		return nil
	}))
}
