package model

import (
	"slices"

	. "github.com/gomlx/gomlx/core/graph"

	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

func init() {
	register[BackboneDecoder]()
	register[SideChainDecoder]()
}

// BackboneDecoder is the first stage of the sequential decoder. It leaves side chains at the origin.
type BackboneDecoder struct {
	MLP
	Conditioned
	Form   string `json:"form" oneof:"flat per_atom" doc:"one MLP for the whole backbone, as in the authors' code, or one shared by its atoms, as in the paper"`
	Layout Layout `json:"layout" param:"-"`
}

// Kind implements Part.
func (*BackboneDecoder) Kind() string { return "backbone-decoder" }

func (*BackboneDecoder) moves(p *md.Protein) ([]int, md.TorsionKind, md.TorsionKind) {
	backbone, _ := p.Partition()
	return backbone, md.Phi, md.Psi
}

// Task returns the training.
func (b *BackboneDecoder) Task(in Inputs) (task train.Task, err error) {
	if b.Layout, err = LayoutOf(in.Pool); err != nil {
		return task, err
	}
	given, err := b.given(b, in)
	return decoderTask(b, given, in, coordinateLoss(b, in.Frames.Protein)), err
}

func (l Layout) slice(latents *Node, part string) *Node {
	offset, shape := l.Part(part)
	return Slice(latents, AxisRange(), AxisRange(offset, offset+shape.Size()))
}

// predict returns the network's own output [3·backbone atoms, B].
func (b *BackboneDecoder) predict(n train.Net, backbone []int, latents *Node) *Node {
	h := b.Layout.slice(latents, BackbonePart)
	if b.Form == "flat" { // the conditioner is the same in every frame, so the first layer's bias stands for it
		return b.finish(n, linear(n.In("linear0"), h, b.Width), reluThenLayerNorm, 3*len(backbone))
	}
	terms := splitLinear(n.In("linear0"), b.Width, InsertAxes(rowsAt(n.Fixed("conditioner"), backbone), 1), asRow(h))
	return atomRows(b.finish(n, Reshape(Add(terms[0], terms[1]), -1, b.Width), reluThenLayerNorm, 3), dim(h, 0))
}

// Decode implements Decoder.
func (b *BackboneDecoder) Decode(n train.Net, p *md.Protein, latents *Node) *Node {
	backbone, side := p.Partition()
	nothing := BroadcastToDims(ScalarZero(n.Graph(), latents.DType()), 3*len(side), dim(latents, 0))
	return inFileOrder(p, inAngstrom(n, b.predict(n, backbone, latents), backbone), inAngstrom(n, nothing, side))
}

// inFileOrder writes the backbone's and the side chains' coordinates back to their atoms' positions.
func inFileOrder(p *md.Protein, backbone, side *Node) *Node {
	positions := make([]int, len(p.Atoms))
	first, second := p.Partition()
	for at, atom := range slices.Concat(first, second) {
		positions[atom] = at
	}
	return rowsAt(Concatenate([]*Node{backbone, side}, 0), coordinateRows(positions))
}

// SideChainDecoder is the second stage. One MLP places all side chains, given the frozen first stage's backbone.
type SideChainDecoder struct {
	MLP
	Conditioned
	Arch     int             `json:"arch" min:"0" max:"2" doc:"0 sees the backbone and the latent; 1 the conditioner too; 2 a projection of the backbone"`
	Backbone BackboneDecoder `json:"backbone" param:"-"`
}

// Kind implements Part.
func (*SideChainDecoder) Kind() string { return "side-chain-decoder" }

func (*SideChainDecoder) moves(p *md.Protein) ([]int, md.TorsionKind, md.TorsionKind) {
	_, side := p.Partition()
	return side, md.Chi1, md.Chi5
}

// Task returns the training. The first stage's weights become a part of the result.
func (s *SideChainDecoder) Task(in Inputs) (train.Task, error) {
	backbone, err := Describe[*BackboneDecoder](in.Prior, "backbone decoder")
	if err != nil {
		return train.Task{}, err
	}
	s.Backbone = *backbone
	given, err := s.given(s, in)
	if err != nil {
		return train.Task{}, err
	}
	given.Add("backbone/", in.Prior)
	return decoderTask(s, given, in, coordinateLoss(s, in.Frames.Protein)), nil
}

// Decode implements Decoder.
func (s *SideChainDecoder) Decode(n train.Net, p *md.Protein, latents *Node) *Node {
	const projected = 128
	backbone, side := p.Partition()
	first := n.In("backbone").Frozen()
	predicted := StopGradient(s.Backbone.predict(first, backbone, latents))
	parts := []*Node{Transpose(predicted, 0, 1), s.Backbone.Layout.slice(latents, SideChainPart)}
	if s.Arch == 2 {
		parts[0] = linear(n.In("backbone_projection"), parts[0], projected)
	}
	if s.Arch >= 1 {
		reference := linear(n.In("conditioner_projection"), Reshape(rowsAt(n.Fixed("conditioner"), side), 1, -1), projected)
		parts = append(parts, BroadcastToDims(reference, dim(latents, 0), projected))
	}
	out := s.finish(n, linear(n.In("linear0"), join(parts...), s.Width), reluThenLayerNorm, 3*len(side))
	return inFileOrder(p, inAngstrom(first, predicted, backbone), inAngstrom(n, out, side))
}
