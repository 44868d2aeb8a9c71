package paper

import (
	"fmt"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/layers/activation"

	"github.com/ldfpg/ldfpg/internal/nn"
	"github.com/ldfpg/ldfpg/train"
)

// MLP is the size of a multi-layer perceptron.
type MLP struct {
	Layers int `json:"layers" min:"2" max:"256" doc:"linear layers, the output layer among them"`
	Width  int `json:"width" min:"1" max:"16384" doc:"width of the hidden layers"`
}

// hiddenBlock is what follows each hidden linear layer of an MLP, on x [features, rows]. Its result
// is y × gain + shift. The gain and the shift, which may be nil, are left to be folded into the next
// layer's weights, because that saves passes over y.
type hiddenBlock func(n train.Net, x *Node) (y, gain, shift *Node)

func normThenRelu(n train.Net, x *Node) (y, gain, shift *Node) {
	return activation.Relu(nn.BatchNorm(n, x, 1)), nil, nil
}

func reluThenNorm(n train.Net, x *Node) (y, gain, shift *Node) {
	return nn.BatchNormPieces(n, activation.Relu(x), 1)
}

// reluThenLayerNorm avoids GoMLX's fused layer, whose gradient the CPU sums in an order that depends
// on the free cores.
func reluThenLayerNorm(n train.Net, x *Node) (y, gain, shift *Node) {
	x = activation.Relu(x)
	centred := Sub(x, ReduceAndKeep(x, ReduceMean, 0))
	variance := ReduceAndKeep(Square(centred), ReduceMean, 0)
	y = Mul(centred, Rsqrt(AddScalar(variance, nn.NormEpsilon)))
	gain = n.Param("gain", train.Fill(1), nn.Dim(x, 0))
	shift = n.Param("shift", train.Fill(0), nn.Dim(x, 0))
	return y, gain, shift
}

// finish takes the output of the first linear layer [rows, width] through all that follows it, to
// [outputs, rows]. With the rows last, neither gradient of a layer needs a large matrix transposed.
func (m MLP) finish(n train.Net, x *Node, hidden hiddenBlock, outputs int) *Node {
	x = Transpose(x, 0, 1)
	for layer := 1; layer < m.Layers; layer++ {
		width := m.Width
		if layer == m.Layers-1 {
			width = outputs
		}
		y, gain, shift := hidden(n.In(fmt.Sprint("norm", layer-1)), x)
		linear := n.In(fmt.Sprint("linear", layer))
		weight := linear.Param("weight", nn.UsualInit(m.Width), m.Width, width)
		bias := linear.Param("bias", nn.UsualInit(m.Width), width)
		if gain != nil {
			weight, bias = fold(weight, bias, gain, shift)
		}
		product := mapColumns(y, weight)
		x = Add(product, InsertAxes(bias, 1))
	}
	return x
}

// fold returns the layer that does to y what the given one does to y × gain + shift.
func fold(weight, bias, gain, shift *Node) (foldedWeight, foldedBias *Node) {
	foldedWeight = Mul(weight, InsertAxes(gain, 1))
	mappedShift := ReduceSum(Mul(weight, InsertAxes(shift, 1)), 0)
	return foldedWeight, Add(bias, mappedShift)
}

// mapColumns maps y [inputs, rows] by weights [inputs, outputs] to [outputs, rows].
func mapColumns(y, weight *Node) *Node {
	forward := func(y *Node) *Node { return Einsum("oi,in->on", Transpose(weight, 0, 1), y) }
	back := func(gradient *Node) *Node { return Einsum("io,on->in", weight, gradient) }
	return nn.WithGradient(y, forward, back)
}
