package paper

import (
	"slices"

	. "github.com/gomlx/gomlx/core/graph"

	"github.com/ldfpg/ldfpg/internal/nn"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/train"
)

// BackboneDecoder is the first stage of the sequential decoder. It leaves side chains at the origin.
type BackboneDecoder struct {
	MLP
	Conditioned
	Form   string            `json:"form" oneof:"flat per_atom" doc:"one MLP for the whole backbone, as in the authors' code, or one shared by its atoms, as in the paper"`
	Latent model.LatentShape `json:"layout" param:"-"`
}

// Kind implements model.Part.
func (*BackboneDecoder) Kind() string { return "backbone-decoder" }

func (*BackboneDecoder) movedAtoms(p *md.Protein) []int {
	backbone, _ := p.Partition()
	return backbone
}

func (*BackboneDecoder) decidedTorsions() (first, last md.TorsionKind) { return md.Phi, md.Psi }

// Task returns the training.
func (b *BackboneDecoder) Task(in model.Inputs) (train.Task, error) {
	pool, err := model.Read[model.Shaped](in.Pool)
	if err != nil {
		return train.Task{}, err
	}
	b.Latent = pool.Latent
	return b.task(b, in)
}

// section returns one section of latents [B, D].
func (b *BackboneDecoder) section(latents *Node, name string) *Node {
	offset, shape := b.Latent.Section(name)
	return Slice(latents, AxisRange(), AxisRange(offset, offset+shape.Size()))
}

// predict returns the network's own output [3·backbone atoms, B].
func (b *BackboneDecoder) predict(n train.Net, backbone []int, latents *Node) *Node {
	h := b.section(latents, model.BackboneSection)
	if b.Form == "flat" {
		// The conditioner is the same in every frame, so the first layer's bias stands for it.
		first := nn.Linear(n.In("linear0"), h, b.Width)
		return b.finish(n, first, reluThenLayerNorm, 3*len(backbone))
	}
	conditioner := InsertAxes(nn.RowsAt(conditionerOf(n), backbone), 1)
	terms := nn.SplitLinear(n.In("linear0"), b.Width, conditioner, nn.AsRow(h))
	first := Reshape(Add(terms[0], terms[1]), -1, b.Width)
	output := b.finish(n, first, reluThenLayerNorm, 3)
	return atomRows(output, nn.Dim(h, 0))
}

// Decode implements model.Decoder.
func (b *BackboneDecoder) Decode(n train.Net, p *md.Protein, latents *Node) *Node {
	backbone, side := p.Partition()
	zeros := BroadcastToDims(ScalarZero(n.Graph(), latents.DType()), 3*len(side), nn.Dim(latents, 0))
	predicted := b.predict(n, backbone, latents)
	return inFileOrder(p, inAngstrom(n, predicted, backbone), inAngstrom(n, zeros, side))
}

// inFileOrder writes the backbone's and the side chains' coordinates back to their atoms' positions.
func inFileOrder(p *md.Protein, backbone, side *Node) *Node {
	backboneAtoms, sideAtoms := p.Partition()
	positions := make([]int, len(p.Atoms))
	for position, atom := range slices.Concat(backboneAtoms, sideAtoms) {
		positions[atom] = position
	}
	return nn.RowsAt(nn.Stacked(backbone, side), coordinateRows(positions))
}

// SideChainDecoder is the second stage. One MLP places all side chains, given the frozen first stage's
// backbone.
type SideChainDecoder struct {
	MLP
	Conditioned
	Arch     int             `json:"arch" min:"0" max:"2" doc:"0 sees the backbone and the latent; 1 the conditioner too; 2 a projection of the backbone"`
	Backbone BackboneDecoder `json:"backbone" param:"-"`
}

// firstStage is the name under which the second stage's weights hold the first stage's.
const firstStage = "backbone"

// Kind implements model.Part.
func (*SideChainDecoder) Kind() string { return "side-chain-decoder" }

func (*SideChainDecoder) movedAtoms(p *md.Protein) []int {
	_, side := p.Partition()
	return side
}

func (*SideChainDecoder) decidedTorsions() (first, last md.TorsionKind) { return md.Chi1, md.Chi5 }

// Task returns the training. The first stage's weights become a part of the result.
func (s *SideChainDecoder) Task(in model.Inputs) (train.Task, error) {
	backbone, err := model.Load[*BackboneDecoder](in.Parts, in.Prior, "backbone decoder")
	if err != nil {
		return train.Task{}, err
	}
	s.Backbone = *backbone
	task, err := s.task(s, in)
	if err != nil {
		return train.Task{}, err
	}
	task.Given.Add(firstStage+"/", in.Prior)
	return task, nil
}

// Decode implements model.Decoder.
func (s *SideChainDecoder) Decode(n train.Net, p *md.Protein, latents *Node) *Node {
	const projected = 128 // the width of a projection
	backbone, side := p.Partition()
	frozen := n.In(firstStage).Frozen()
	predicted := StopGradient(s.Backbone.predict(frozen, backbone, latents))

	seenBackbone := Transpose(predicted, 0, 1)
	h := s.Backbone.section(latents, model.SideChainSection)
	if s.Arch == 2 {
		seenBackbone = nn.Linear(n.In("backbone_projection"), seenBackbone, projected)
	}
	inputs := []*Node{seenBackbone, h}
	if s.Arch >= 1 {
		conditioner := Reshape(nn.RowsAt(conditionerOf(n), side), 1, -1)
		conditioner = nn.Linear(n.In("conditioner_projection"), conditioner, projected)
		inputs = append(inputs, BroadcastToDims(conditioner, nn.Dim(latents, 0), projected))
	}
	first := nn.Linear(n.In("linear0"), nn.Join(inputs...), s.Width)
	output := s.finish(n, first, reluThenLayerNorm, 3*len(side))
	return inFileOrder(p, inAngstrom(frozen, predicted, backbone), inAngstrom(n, output, side))
}
