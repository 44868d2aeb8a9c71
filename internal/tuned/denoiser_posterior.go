package tuned

import (
	. "github.com/gomlx/gomlx/core/graph"

	"github.com/ldfpg/ldfpg/internal/nn"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/train"
)

// condition is what a batch's states give.
type condition struct {
	centre     *Node // of the poses, [P, B]
	logWeights *Node // of the mixtures, [M, T, B]
}

// conditionOf looks up states [B, 1].
func conditionOf(form closedForm, states *Node) condition {
	lookUp := func(table model.Tensor) *Node { return Transpose(Gather(table.Node(), states), 0, 1) }
	centre := lookUp(form.Centres)
	logWeights := lookUp(form.LogWeights)
	components := nn.Dim(form.Means.Node(), 0)
	return condition{centre: centre, logWeights: Reshape(logWeights, components, -1, nn.Dim(states, 0))}
}

// poses returns P, the rows of a latent that come before its torsions.
func (c condition) poses() int { return nn.Dim(c.centre, 0) }

func splitRows(x *Node, at int) (first, rest *Node) {
	return Slice(x, AxisRange(0, at)), Slice(x, AxisRange(at))
}

// denoised holds a denoiser's answer in the pieces that its loss needs.
type denoised struct {
	poses *Node // the Gaussian's answer, [P, B]
	wells *Node // each component's answer for the torsions, [M, T, B]
	odds  odds
	// The network adds correction × unit to the whole latent.
	correction, unit *Node
}

// uncorrected returns the latent without the correction, with the components weighed by some odds.
func (d denoised) uncorrected(o odds) *Node { return nn.Stacked(d.poses, o.expect(d.wells)) }

// clean returns the denoiser's whole answer.
func (d denoised) clean() *Node {
	uncorrected := d.uncorrected(d.odds)
	return Add(uncorrected, Mul(d.correction, d.unit))
}

// shrinkage is the fraction of a noisy offset that the posterior mean of a Gaussian keeps.
func shrinkage(variance, noiseVariance *Node) *Node {
	return Div(variance, Add(variance, noiseVariance))
}

// denoise takes noisy latents and their noise levels [1, B], or [1, 1] if all have the same.
func (s *StateDenoiser) denoise(n train.Net, shape model.LatentShape, x, sigma *Node, state condition) denoised {
	const torsionLeeway = 0.1 // the variance of what the network may have to add to a torsion
	form := model.Fixed[closedForm](n)
	noiseVariance := Square(sigma)
	poses, torsions := splitRows(x, state.poses())

	var d denoised
	d.poses = form.denoisePoses(poses, state.centre, noiseVariance)
	d.wells, d.odds = form.denoiseTorsions(torsions, state.logWeights, noiseVariance)

	estimate := d.uncorrected(d.odds)
	normalised := Mul(estimate, Rsqrt(form.Total.Node()))
	impliedNoise := Mul(Sub(x, estimate), Reciprocal(sigma))
	correction, logOdds := s.network(n, newWiring(shape, nn.Dim(d.wells, 0)), sigma, normalised, impliedNoise)
	d.correction = correction
	d.odds.exponent = Add(d.odds.exponent, logOdds)

	ofPoses := form.Leeway.Node()
	ofTorsions := BroadcastToDims(ConstAs(x, torsionLeeway), len(shape.Torsions), 1)
	leeway := nn.Stacked(ofPoses, ofTorsions)
	d.unit = Mul(Sqrt(shrinkage(leeway, noiseVariance)), sigma)
	return d
}

// denoisePoses returns the posterior mean. It shrinks all directions as if they had the variance Rest,
// and then makes up the difference along the axes.
func (g poseGaussian) denoisePoses(poses, centre, noiseVariance *Node) *Node {
	offset := Sub(poses, centre)
	axes := g.Axes.Node()
	keptOfAll := shrinkage(g.Rest.Node(), noiseVariance)
	along := Einsum("kd,db->kb", axes, offset)
	keptAlong := shrinkage(g.Variance.Node(), noiseVariance)
	difference := Mul(along, Sub(keptAlong, keptOfAll))
	shrunk := Mul(offset, keptOfAll)
	shrunk = Add(shrunk, Einsum("kd,kb->db", axes, difference))
	return Add(shrunk, centre)
}

// denoiseTorsions returns each component's posterior mean, and the components' odds.
func (m torsionMixtures) denoiseTorsions(torsions, logWeights, noiseVariance *Node) (wells *Node, o odds) {
	means := m.Means.Node()
	variances := m.Variances.Node()
	away := Sub(nn.AsRow(torsions), means)
	o = oddsOf(logWeights, away, Add(variances, nn.AsRow(noiseVariance)))
	// The height is one over the root of the noisy variance, so this is the shrinkage.
	kept := Mul(Square(o.height), variances)
	return Add(Mul(away, kept), means), o
}
