package paper

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/internal/testkit/modeltest"
	"github.com/ldfpg/ldfpg/internal/testkit/nntest"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/train"
)

func TestMain(m *testing.M) { nntest.Main(m) }

var (
	parts = model.Registry{&BlindDecoder{}, &ResidueDecoder{}, &BackboneDecoder{}, &SideChainDecoder{}, &DDPM{}}

	smallEncoder = model.Encoder{Form: "paper", Latent: 4, Terms: 3, Neighbours: 4}
	smallMLP     = MLP{Layers: 4, Width: 64}
	byEmbedding  = Conditioned{Conditioner: "z_ref", Output: "absolute"}
	smallNetwork = AtomNetwork{MLP: smallMLP, Conditioned: byEmbedding, Attention: "none"}
)

func block(height, width int) model.Block { return model.Block{Height: height, Width: width} }

func pooled(t *testing.T, d *md.Dataset, encoder model.Encoder, updates int, pool model.Pool) model.Inputs {
	in := modeltest.Pooled(t, d, encoder, updates, pool)
	in.Parts = parts
	return in
}

func encoded(t *testing.T, w *train.Weights) []byte { return Must(w.Encode())(t) }

func checkGradient(t *testing.T, task train.Task, trained *train.Weights) {
	learning := modeltest.Learning(trained, "conditioner", "origin", "unit")
	nntest.CheckGradient(t, task, modeltest.OneBatch, trained, learning)
}

type decoderCase struct {
	decoder modeltest.Trainable
	in      model.Inputs
}

func decoderCases(t *testing.T) map[string]decoderCase {
	d := modeltest.TinyDataset(t)
	through := func(pool model.Pool) model.Inputs { return pooled(t, d, smallEncoder, 100, pool) }
	blind := through(&BlindPool{block(16, 3)})
	oneLevel := through(&ResiduePool{Block: block(3, 4)})
	twoLevels := through(&ResiduePool{Block: block(3, 4), SecondHeight: 3, SecondWidth: 8})
	sequential := through(&SequentialPool{Backbone: block(8, 3), SideChain: block(9, 3)})

	byCoordinates := smallNetwork
	byCoordinates.Conditioned = Conditioned{Conditioner: "x_ref", Output: "displacement"}
	cases := map[string]decoderCase{
		"two levels":              {&ResidueDecoder{AtomNetwork: smallNetwork}, twoLevels},
		"x_ref and displacements": {&BlindDecoder{byCoordinates}, blind},
	}
	for _, attention := range []string{"none", "global", "residue"} {
		network := smallNetwork
		network.Attention = attention
		cases["blind, attention "+attention] = decoderCase{&BlindDecoder{network}, blind}
		cases["residue, attention "+attention] = decoderCase{&ResidueDecoder{AtomNetwork: network}, oneLevel}
	}
	for _, form := range []string{"flat", "per_atom"} {
		decoder := &BackboneDecoder{MLP: smallMLP, Conditioned: byEmbedding, Form: form}
		cases["backbone "+form] = decoderCase{decoder, sequential}
	}
	withBackbone := sequential
	withBackbone.Prior = modeltest.Overfit(t, cases["backbone flat"].decoder, sequential, 1500).Weights
	for arch := range 3 {
		decoder := &SideChainDecoder{MLP: smallMLP, Conditioned: byEmbedding, Arch: arch}
		cases[fmt.Sprint("side chains, arch ", arch)] = decoderCase{decoder, withBackbone}
	}
	return cases
}

func TestEveryDecoderHasTheRightGradientAndOverfitsABatch(t *testing.T) {
	for name, c := range decoderCases(t) {
		t.Run(name, func(t *testing.T) {
			checkGradient(t, Must(c.decoder.Task(c.in))(t), modeltest.Overfit(t, c.decoder, c.in, 5).Weights)
			if testing.Short() {
				return
			}
			result := modeltest.Overfit(t, c.decoder, c.in, 2500)
			// A backbone decoder leaves out atoms, so its error is checked in the side chains' cases.
			if !strings.HasPrefix(name, "backbone") {
				// What ignores the frame can do no better than the batch's mean structure, whose error is 1.
				relativeError := modeltest.DecodingError(t, c.in, result.Weights, modeltest.OneBatch)
				Tolerance{Abs: 0.1}.Check(t, "error", relativeError, 0)
			}
			Tolerance{Abs: 0.03}.Check(t, "loss", result.Curve[len(result.Curve)-1].HeldOut, 0)
			if c.in.Prior != nil {
				frozen := result.Weights.Part("backbone/")
				Equal(t, "the first stage stays frozen", encoded(t, frozen), encoded(t, c.in.Prior))
			}
		})
	}
}
