package paper

import (
	"cmp"
	"fmt"
	"math/rand/v2"

	"github.com/gomlx/compute"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/layers/activation"

	"github.com/ldfpg/ldfpg/internal/nn"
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
		channels := cmp.Or(d.Width, 64)
		return []int{channels, channels}
	}
	return []int{width, width, width}
}

// dropoutMasks returns a mask for each hidden layer, if the network has dropout.
func (d *DDPM) dropoutMasks(rng *rand.Rand, batch int) []*tensors.Tensor {
	if d.Network != "mlp_v3" {
		return nil
	}
	var masks []*tensors.Tensor
	for _, width := range d.hiddenWidths() {
		mask := make([]float32, batch*width)
		for i := range mask {
			if rng.Float32() >= dropoutRate {
				mask[i] = 1 / (1 - dropoutRate)
			}
		}
		masks = append(masks, nn.Tensor(mask, batch, width))
	}
	return masks
}

// predict returns the noise in x [B, D] at the times t/T [B, 1]. The masks count only in training.
func (d *DDPM) predict(n train.Net, x, time *Node, masks []*Node) *Node {
	layer := nn.Linear
	outputs := nn.Dim(x, 1)
	h := nn.Join(x, time)
	if d.Network == "conv2d" {
		layer = convolution
		outputs = 1
		h = d.asImage(x, time)
	}
	widths := d.hiddenWidths()
	for i, width := range widths {
		h = activation.Relu(layer(n.In(fmt.Sprint("layer", i)), h, width))
		if n.Training() && len(masks) > 0 {
			h = Mul(h, masks[i])
		}
	}
	noise := layer(n.In(fmt.Sprint("layer", len(widths))), h, outputs)
	return ReshapeWithShape(noise, x.Shape())
}

// asImage returns [B, H, W, 2], with the latent in one channel and the time in the other.
func (d *DDPM) asImage(x, time *Node) *Node {
	channel := []int{nn.Dim(x, 0), d.Shape.Height, d.Shape.Width, 1}
	image := Reshape(x, channel...)
	times := BroadcastToDims(Reshape(time, -1, 1, 1, 1), channel...)
	return nn.Join(image, times)
}

// convolution is 3×3 on x [B, H, W, channels], with zeros around it. It is written as a linear layer on
// the nine shifted images, because that layer's gradient repeats to the bit.
func convolution(n train.Net, x *Node, channels int) *Node {
	height, width := nn.Dim(x, 1), nn.Dim(x, 2)
	none := compute.PadAxis{}
	border := compute.PadAxis{Start: 1, End: 1}
	padded := Pad(x, ScalarZero(n.Graph(), x.DType()), none, border, border, none)
	var shifted []*Node
	for top := range 3 {
		for left := range 3 {
			rows, columns := AxisRange(top, top+height), AxisRange(left, left+width)
			shifted = append(shifted, Slice(padded, AxisRange(), rows, columns))
		}
	}
	return nn.Linear(n, nn.Join(shifted...), channels)
}
