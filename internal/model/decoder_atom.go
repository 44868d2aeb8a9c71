package model

import (
	"math"

	. "github.com/gomlx/gomlx/core/graph"

	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

func init() {
	register[BlindDecoder]()
	register[ResidueDecoder]()
}

// AtomNetwork is one MLP, shared by all atoms, from an atom's conditioner and its pooled context to its position.
type AtomNetwork struct {
	MLP
	Conditioned
	Attention string `json:"attention" oneof:"none global residue" doc:"cross-attention from the context to all atoms' conditioners, or to those of the atom's residue"`
}

// BlindDecoder gives every atom the whole latent as its context.
type BlindDecoder struct{ AtomNetwork }

// Kind implements Part.
func (*BlindDecoder) Kind() string { return "blind-decoder" }

// Decode implements Decoder.
func (b *BlindDecoder) Decode(n train.Net, p *md.Protein, latents *Node) *Node {
	return b.decode(n, p, asRow(latents), normThenRelu)
}

// Task returns the training.
func (b *BlindDecoder) Task(in Inputs) (train.Task, error) {
	given, err := b.given(b, in)
	return decoderTask(b, given, in, coordinateLoss(b, in.Frames.Protein)), err
}

// ResidueDecoder gives each atom its residue's latent or, after two levels of pooling, the whole latent.
type ResidueDecoder struct {
	AtomNetwork
	PerResidue bool `json:"per_residue" param:"-"`
}

// Kind implements Part.
func (*ResidueDecoder) Kind() string { return "residue-decoder" }

// Decode implements Decoder.
func (r *ResidueDecoder) Decode(n train.Net, p *md.Protein, latents *Node) *Node {
	context := asRow(latents)
	if r.PerResidue {
		context = byResidue(latents, len(p.Residues))
	}
	return r.decode(n, p, context, reluThenNorm)
}

// Task returns the training.
func (r *ResidueDecoder) Task(in Inputs) (train.Task, error) {
	layout, err := LayoutOf(in.Pool)
	if err != nil {
		return train.Task{}, err
	}
	r.PerResidue = layout.PerResidue
	given, err := r.given(r, in)
	return decoderTask(r, given, in, coordinateLoss(r, in.Frames.Protein)), err
}

// decode takes a context [1, B, n] for all atoms, or [R, B, n] for each residue's.
func (a *AtomNetwork) decode(n train.Net, p *md.Protein, context *Node, hidden block) *Node {
	conditioner := n.Fixed("conditioner")
	parts := []*Node{InsertAxes(conditioner, 1), context}
	if a.Attention != "none" {
		parts = append(parts, a.attend(n.In("attention"), p, context, conditioner))
	}
	terms := splitLinear(n.In("linear0"), a.Width, parts...)
	shared := terms[1]
	if len(terms) > 2 {
		shared = Add(shared, terms[2])
	}
	if dim(shared, 0) > 1 {
		residues := make([]int, len(p.Atoms))
		for i, atom := range p.Atoms {
			residues[i] = atom.Residue
		}
		shared = rowsAt(shared, residues)
	}
	out := a.finish(n, Reshape(Add(terms[0], shared), -1, a.Width), hidden, 3)
	return inAngstrom(n, atomRows(out, dim(context, 1)), md.Sequence(len(p.Atoms)))
}

const attentionWidth = 64

// attend is one head of attention, with no biases and no output projection. It returns [1 or R, B, 64].
func (a *AtomNetwork) attend(n train.Net, p *md.Protein, context, conditioner *Node) *Node {
	mapped := func(name string, x *Node) *Node {
		return project(x, n.Param(name, train.Uniform(1/math.Sqrt(float64(dim(x, -1)))), dim(x, -1), attentionWidth))
	}
	queries := DivScalar(mapped("query", context), math.Sqrt(attentionWidth))
	keys, values := mapped("key", conditioner), mapped("value", conditioner)
	if a.Attention == "global" {
		return Einsum("gba,ak->gbk", Softmax(Einsum("gbk,ak->gba", queries, keys), 2), values)
	}
	// Residues are padded to one size, with a score that gives the padding no weight.
	slots := 0
	for _, r := range p.Residues {
		slots = max(slots, r.End-r.First)
	}
	var atoms []int
	var penalties []float64
	for _, r := range p.Residues {
		for atom := r.First; atom < r.First+slots; atom++ {
			atoms, penalties = append(atoms, min(atom, r.End-1)), append(penalties, -1e9*float64(min(1, max(0, atom-r.End+1))))
		}
	}
	residues := len(p.Residues)
	padded := func(x *Node) *Node { return Reshape(rowsAt(x, atoms), residues, slots, attentionWidth) }
	scores := Einsum("rbk,rsk->rbs", BroadcastToDims(queries, residues, dim(queries, 1), attentionWidth), padded(keys))
	return Einsum("rbs,rsk->rbk", Softmax(Add(scores, Reshape(ConstAs(scores, penalties), residues, 1, slots)), 2), padded(values))
}
