package model

import (
	"math"
	"slices"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/layers/activation"

	"github.com/ldfpg/ldfpg/train"
)

// network sees the closed form's estimate and the noise that it implies, for a residue and its two
// neighbours. It returns a correction of the latent, and one of the components' log odds.
func (s *StateDenoiser) network(n train.Net, l Layout, sigma, estimate, noise *Node, components int) (correction, shift *Node) {
	phase := Mul(Transpose(Log(sigma), 0, 1), ConstAs(sigma, [][]float64{{0.4, 0.8, 1.6, 3.2}}))
	level := activation.Swish(linear(n.In("level"), join(Sin(phase), Cos(phase)), s.Width))
	byLevel := func(name string, width int) *Node { return asRow(linear(n.In(name), level, width)) }

	size, batch := dim(estimate, 0), dim(estimate, 1)
	constants := BroadcastToDims(ConstAs(noise, [][]float64{{0}, {1}}), 2, batch)
	inputs, outputs := l.networkRows(components)
	seen := Reshape(rowsAt(Concatenate([]*Node{estimate, noise, constants}, 0), inputs), l.Height, -1, batch)
	init := train.Normal(1 / math.Sqrt(float64(dim(seen, 1))))
	h := Einsum("rib,roi->rbo", seen, n.Param("first", init, l.Height, s.Width, dim(seen, 1)))
	direct := Mul(h, OnePlus(byLevel("gain", s.Width)))
	h = Add(direct, activation.Swish(Add(direct, byLevel("shift", s.Width))))
	h = Add(h, activation.Swish(Add(project(h, n.Param("second", train.Uniform(1/math.Sqrt(float64(s.Width))), s.Width, s.Width)), byLevel("second_shift", s.Width))))
	h = Mul(h, OnePlus(byLevel("last_gain", s.Width)))
	out := toRows(h, n.Param("last", train.Fill(0), l.Height, l.networkOutputs(components), s.Width))
	correction, shift = splitRows(rowsAt(Reshape(out, -1, batch), outputs), size)
	return correction, Reshape(shift, components, -1, batch)
}

func (l Layout) networkOutputs(components int) int {
	return roundUp(l.Width+components*(l.Width-l.Pose), 4)
}

// networkRows returns the rows of [estimate, noise, 0, 1] that the residues see, and where the correction
// and the odds are among all residues' outputs.
func (l Layout) networkRows(components int) (inputs, outputs []int) {
	at := l.diffused()
	zero, one := 2*len(at), 2*len(at)+1
	rows := make([][]int, l.Height)
	for i, position := range at {
		r := position / l.Width
		for near := max(0, r-1); near <= min(r+1, l.Height-1); near++ {
			rows[near] = append(rows[near], i, len(at)+i)
		}
		outputs = append(outputs, r*l.networkOutputs(components)+position%l.Width)
	}
	width := 0
	for _, own := range rows {
		width = max(width, roundUp(len(own)+1, tile))
	}
	for _, own := range rows {
		inputs = append(append(append(inputs, own...), one), slices.Repeat([]int{zero}, width-len(own)-1)...)
	}
	for k := range components {
		for _, position := range l.Torsions {
			outputs = append(outputs, position/l.Width*l.networkOutputs(components)+(k+1)*(l.Width-l.Pose)+position%l.Width)
		}
	}
	return inputs, outputs
}
