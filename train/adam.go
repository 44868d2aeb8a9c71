package train

import (
	"math"
	"slices"
	"strings"

	"github.com/gomlx/gomlx/core/autodiff"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"
)

const (
	adamBeta1   = 0.9
	adamEpsilon = 1e-8
	adamPrefix  = "adam"
)

// adam is Adam with decoupled weight decay. Its moments are kept as plain decaying sums, and all
// constant factors are folded into two scalars a step: on the CPU each pass over the weights counts.
type adam struct{ beta2, decay float64 }

// factors returns the step size, the epsilon and the share of each weight that is kept, for a step counted from 1.
func (a adam) factors(rate float64, step int) []float64 {
	first := (1 - adamBeta1) / (1 - math.Pow(adamBeta1, float64(step)))
	second := math.Sqrt((1 - a.beta2) / (1 - math.Pow(a.beta2, float64(step))))
	return []float64{rate * first / second, adamEpsilon / second, 1 - rate*a.decay}
}

// minimise adds the update of every learning variable to the graph.
func (a adam) minimise(n Net, loss, factors *graph.Node) {
	var learning []*model.Variable
	for v := range n.model.store.IterVariables() {
		if v.Trainable && v.InUseByGraph(n.graph) {
			learning = append(learning, v)
		}
	}
	slices.SortFunc(learning, func(a, b *model.Variable) int { return strings.Compare(a.Path(), b.Path()) })
	values := make([]*graph.Node, len(learning))
	for i, v := range learning {
		values[i] = v.NodeValue(n.graph)
	}
	factor := func(i int) *graph.Node { return graph.Reshape(graph.Slice(factors, graph.AxisElem(i))) }
	size, epsilon := factor(0), factor(1)
	for i, gradient := range autodiff.Gradient(loss, values...) {
		accumulate := func(name string, beta float64, term *graph.Node) *graph.Node {
			v := n.In(adamPrefix).In(name).State(learning[i].Path(), Fill(0), term.Shape().Dimensions...)
			v.SetNodeValue(graph.Add(graph.MulScalar(v.NodeValue(n.graph), beta), term))
			return v.NodeValue(n.graph)
		}
		first, second := accumulate("first", adamBeta1, gradient), accumulate("second", a.beta2, graph.Square(gradient))
		kept := values[i]
		if a.decay != 0 {
			kept = graph.Mul(kept, factor(2))
		}
		learning[i].SetNodeValue(graph.Sub(kept, graph.Mul(graph.Div(first, graph.Add(graph.Sqrt(second), epsilon)), size)))
	}
}
