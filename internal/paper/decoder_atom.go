package paper

import (
	"math"

	. "github.com/gomlx/gomlx/core/graph"

	"github.com/ldfpg/ldfpg/internal/nn"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/train"
)

// AtomNetwork is one MLP, shared by all atoms, from an atom's conditioner and its pooled context to
// its position.
type AtomNetwork struct {
	MLP
	Conditioned
	Attention string `json:"attention" oneof:"none global residue" doc:"cross-attention from the context to all atoms' conditioners, or to those of the atom's residue"`
}

// BlindDecoder gives every atom the whole latent as its context.
type BlindDecoder struct{ AtomNetwork }

// Kind implements model.Part.
func (*BlindDecoder) Kind() string { return "blind-decoder" }

// Decode implements model.Decoder.
func (b *BlindDecoder) Decode(n train.Net, p *md.Protein, latents *Node) *Node {
	return b.decode(n, p, nn.AsRow(latents), normThenRelu)
}

// Task returns the training.
func (b *BlindDecoder) Task(in model.Inputs) (train.Task, error) { return b.task(b, in) }

// ResidueDecoder gives each atom its residue's latent or, after two levels of pooling, the whole latent.
type ResidueDecoder struct {
	AtomNetwork
	PerResidue bool `json:"per_residue" param:"-"`
}

// Kind implements model.Part.
func (*ResidueDecoder) Kind() string { return "residue-decoder" }

// Decode implements model.Decoder.
func (r *ResidueDecoder) Decode(n train.Net, p *md.Protein, latents *Node) *Node {
	context := nn.AsRow(latents)
	if r.PerResidue {
		context = nn.ByResidue(latents, len(p.Residues))
	}
	return r.decode(n, p, context, reluThenNorm)
}

// Task returns the training.
func (r *ResidueDecoder) Task(in model.Inputs) (train.Task, error) {
	pool, err := model.Read[model.Shaped](in.Pool)
	if err != nil {
		return train.Task{}, err
	}
	r.PerResidue = pool.Latent.PerResidue
	return r.task(r, in)
}

// decode takes a context [1, B, n] for all atoms, or [R, B, n] for each residue's.
func (a *AtomNetwork) decode(n train.Net, p *md.Protein, context *Node, hidden hiddenBlock) *Node {
	conditioner := conditionerOf(n)
	inputs := []*Node{InsertAxes(conditioner, 1), context}
	if a.Attention != "none" {
		inputs = append(inputs, a.attend(n.In("attention"), p, context, conditioner))
	}
	terms := nn.SplitLinear(n.In("linear0"), a.Width, inputs...)
	ofAtom, ofContext := terms[0], terms[1]
	if a.Attention != "none" {
		ofContext = Add(ofContext, terms[2])
	}
	if nn.Dim(ofContext, 0) > 1 {
		ofContext = nn.RowsAt(ofContext, residueOfEachAtom(p))
	}
	first := Reshape(Add(ofAtom, ofContext), -1, a.Width)
	output := a.finish(n, first, hidden, 3)
	return inAngstrom(n, atomRows(output, nn.Dim(context, 1)), md.Sequence(len(p.Atoms)))
}

func residueOfEachAtom(p *md.Protein) []int {
	residues := make([]int, len(p.Atoms))
	for i, atom := range p.Atoms {
		residues[i] = atom.Residue
	}
	return residues
}

const attentionWidth = 64

// attend is one head of attention, with no biases and no output projection. It returns [1 or R, B, 64].
func (a *AtomNetwork) attend(n train.Net, p *md.Protein, context, conditioner *Node) *Node {
	project := func(name string, x *Node) *Node {
		inputs := nn.Dim(x, -1)
		return nn.Project(x, n.Param(name, nn.UsualInit(inputs), inputs, attentionWidth))
	}
	queries := DivScalar(project("query", context), math.Sqrt(attentionWidth))
	keys := project("key", conditioner)
	values := project("value", conditioner)
	if a.Attention == "global" {
		scores := Einsum("gbk,ak->gba", queries, keys)
		return Einsum("gba,ak->gbk", Softmax(scores, 2), values)
	}
	return attendWithinResidues(p, queries, keys, values)
}

// attendWithinResidues lets each residue's query see the keys and values [A, 64] of its own atoms.
func attendWithinResidues(p *md.Protein, queries, keys, values *Node) *Node {
	residues := len(p.Residues)
	atoms, penalties := paddedAtoms(p)
	byResidue := func(x *Node) *Node {
		return Reshape(nn.RowsAt(x, atoms), residues, len(atoms)/residues, attentionWidth)
	}
	queries = BroadcastToDims(queries, residues, nn.Dim(queries, 1), attentionWidth)
	scores := Einsum("rbk,rsk->rbs", queries, byResidue(keys))
	penalty := Reshape(ConstAs(scores, penalties), residues, 1, len(atoms)/residues)
	weights := Softmax(Add(scores, penalty), 2)
	return Einsum("rbs,rsk->rbk", weights, byResidue(values))
}

// paddedAtoms lists as many atoms for each residue as the largest has, by repeating its last. Each
// comes with a penalty for its score, which gives the repeats no weight.
func paddedAtoms(p *md.Protein) (atoms []int, penalties []float64) {
	slots := 0
	for _, r := range p.Residues {
		slots = max(slots, r.End-r.First)
	}
	for _, r := range p.Residues {
		for atom := r.First; atom < r.First+slots; atom++ {
			penalty := 0.0
			if atom >= r.End {
				penalty = -1e9
			}
			atoms = append(atoms, min(atom, r.End-1))
			penalties = append(penalties, penalty)
		}
	}
	return atoms, penalties
}
