package model

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/gomlx/compute"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/layers/activation"

	"github.com/ldfpg/ldfpg/train"
)

const dropoutRate = 0.2

// hiddenWidths returns the width, or the channels, of each hidden layer.
func (d *DDPM) hiddenWidths() []int {
	width := cmp.Or(d.Width, 1024)
	switch d.Network {
	case "mlp":
		return []int{width, width}
	case "mlp_v3":
		return []int{2 * width, 2 * width}
	case "conv2d":
		return slices.Repeat([]int{cmp.Or(d.Width, 64)}, 2)
	}
	return []int{width, width, width}
}

// dropoutMasks returns a mask for each hidden layer of the network that has dropout.
func (d *DDPM) dropoutMasks(rng *rand.Rand, batch int) (masks []*tensors.Tensor) {
	if d.Network != "mlp_v3" {
		return nil
	}
	for _, width := range d.hiddenWidths() {
		mask := make([]float32, batch*width)
		for i := range mask {
			if rng.Float32() >= dropoutRate {
				mask[i] = 1 / (1 - dropoutRate)
			}
		}
		masks = append(masks, tensor(mask, batch, width))
	}
	return masks
}

// predict returns the noise in x [B, D] at the times t/T [B, 1]. The masks count only in training.
func (d *DDPM) predict(n train.Net, x, time *Node, masks []*Node) *Node {
	layer, outputs, h := linear, dim(x, 1), join(x, time)
	if d.Network == "conv2d" {
		image := []int{dim(x, 0), d.Shape.Height, d.Shape.Width, 1}
		layer, outputs, h = convolution, 1, join(Reshape(x, image...), BroadcastToDims(Reshape(time, -1, 1, 1, 1), image...))
	}
	widths := d.hiddenWidths()
	for i, width := range widths {
		h = activation.Relu(layer(n.In(fmt.Sprint("layer", i)), h, width))
		if n.Training() && len(masks) > 0 {
			h = Mul(h, masks[i])
		}
	}
	return ReshapeWithShape(layer(n.In(fmt.Sprint("layer", len(widths))), h, outputs), x.Shape())
}

// convolution is 3×3 on x [B, H, W, channels], with zeros around it. It is a linear map of the nine
// shifted images, so it has affine's repeatable gradient.
func convolution(n train.Net, x *Node, channels int) *Node {
	height, width := dim(x, 1), dim(x, 2)
	padded := Pad(x, ScalarZero(n.Graph(), x.DType()), compute.PadAxis{}, compute.PadAxis{Start: 1, End: 1}, compute.PadAxis{Start: 1, End: 1}, compute.PadAxis{})
	var shifted []*Node
	for tap := range 9 {
		shifted = append(shifted, Slice(padded, AxisRange(), AxisRange(tap/3, tap/3+height), AxisRange(tap%3, tap%3+width)))
	}
	return linear(n, join(shifted...), channels)
}
