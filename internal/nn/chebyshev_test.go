package nn_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/gomlx/gomlx/core/autodiff"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/nn"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/internal/testkit/nntest"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

func TestMain(m *testing.M) { nntest.Main(m) }

func TestChebyshevMatchesGolden(t *testing.T) {
	const atoms, neighbours, width = 10, 3, 5
	var golden struct {
		Tolerance            Tolerance
		X                    [][]float64
		Neighbours, Operator any
		Cases                []struct {
			nntest.TorchLayer
			K          int
			Output     any
			GradOutput any `json:"grad_output"`
			GradX      any `json:"grad_x"`
		}
	}
	Golden(t, "chebconv", &golden)
	edges, scalings := nntest.GraphOf(t, [][][]float64{golden.X}, neighbours, golden.Neighbours)
	for _, c := range golden.Cases {
		w := train.NewWeights()
		c.Put(w, "", c.K, 1)
		call := nntest.Call{Weights: w, Training: true, Inputs: []*tensors.Tensor{
			nntest.Double(golden.X, atoms, 3), edges, scalings, nntest.Double(c.GradOutput, atoms, width),
		}}
		got := call.Evaluate(t, func(n train.Net, in []*graph.Node) []*graph.Node {
			x, gradOutput := in[0], in[3]
			s := nn.SymmetricOperator(nn.Edges{Column: in[1], K: neighbours}, in[2])
			y := nn.Chebyshev(n, s, x, c.K, width, nil)
			loss := graph.ReduceAllSum(graph.Mul(y, gradOutput))
			identity := graph.DiagonalWithValue(graph.ConstAs(y, 1), atoms)
			return slices.Concat(
				[]*graph.Node{s(identity, 1), y},
				autodiff.Gradient(loss, x),
				nntest.Gradients(n, w, loss, "weight", "bias"),
			)
		})
		gradWeight := c.Rearranged(c.GradWeight, c.K, 1).Value()
		want := []any{golden.Operator, c.Output, c.GradX, gradWeight, c.GradBias}
		golden.Tolerance.Check(t, fmt.Sprint("K = ", c.K), got, want)
	}
}

func TestReceptorGraphMatchesGolden(t *testing.T) {
	var golden struct {
		Backbone int `json:"backbone_atoms"`
		KNN      struct {
			Degrees []int `json:"degree_histogram"`
			First   any   `json:"neighbours_of_first_8_atoms"`
		}
	}
	Golden(t, "d2r_facts", &golden)
	text := Read(t, Shared(t, "data/d2r/heavy_chain.pdb"))
	p := Must(md.ParseProtein(string(text)))(t)
	neighbours := geom.Nearest(p.Reference, 4)
	degrees := make([]int, len(golden.KNN.Degrees))
	for _, scaling := range nn.Scalings(neighbours, len(p.Atoms)) {
		degree := math.Round(1 / (scaling * scaling))
		degrees[int(degree)]++
	}
	backbone, _ := p.Partition()
	Equal(t, "backbone atoms", len(backbone), golden.Backbone)
	Equal(t, "degrees", degrees, golden.KNN.Degrees)
	Equal(t, "first neighbours", Flat(neighbours[:32]), Flat(golden.KNN.First))
}

func TestTheGradientOfANeighbourSumReachesAHub(t *testing.T) {
	// More edges end at node 0 than it has room for.
	column := nn.WithReverse([]int32{1, 0, 0, 0, 0, 0}, 6)
	call := nntest.On(nntest.Double([]float64{1, 2, 3, 4, 5, 6}, 6, 1), nn.Tensor(column, len(column), 1))
	got := call.Evaluate(t, func(_ train.Net, in []*graph.Node) []*graph.Node {
		x := in[0]
		// With one neighbour each, the negated operator is the plain sum.
		sum := nn.MeanOperator(nn.Edges{Column: in[1], K: 1})(x, -1)
		return autodiff.Gradient(graph.ReduceAllSum(graph.Mul(sum, x)), x)
	})
	Equal(t, "gradient", Flat(got), []float64{2 + 20, 1 + 1, 1, 1, 1, 1})
}
