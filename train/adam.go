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

// adam is Adam with decoupled weight decay. On the CPU each pass over the weights counts. So its moments
// are plain decaying sums, and all constant factors are folded into a few scalars for each update.
type adam struct{ beta2, decay float64 }

// The positions in the vector of an update's factors.
const (
	rateFactor    = iota // the learning rate, with both moments' corrections
	epsilonFactor        // epsilon, in the units of the second moment's root
	keptFactor           // the fraction of each weight that the decay leaves
)

func isMoment(name string) bool { return strings.HasPrefix(name, adamPrefix+"/") }

// factors returns those of an update, which is counted from 1.
func (a adam) factors(rate float64, update int) []float64 {
	// These turn the first sum, and the root of the second, into means without bias.
	first := (1 - adamBeta1) / (1 - math.Pow(adamBeta1, float64(update)))
	second := math.Sqrt((1 - a.beta2) / (1 - math.Pow(a.beta2, float64(update))))
	return []float64{
		rateFactor:    rate * first / second,
		epsilonFactor: adamEpsilon / second,
		keptFactor:    1 - rate*a.decay,
	}
}

// minimise adds the update of every learning variable to the graph.
func (a adam) minimise(n Net, loss, factors *graph.Node) {
	variables := learningVariables(n)
	weights := make([]*graph.Node, len(variables))
	for i, v := range variables {
		weights[i] = v.NodeValue(n.graph)
	}
	factor := func(i int) *graph.Node { return graph.Reshape(graph.Slice(factors, graph.AxisElem(i))) }
	rate := factor(rateFactor)
	epsilon := factor(epsilonFactor)
	moments := n.In(adamPrefix)
	for i, gradient := range autodiff.Gradient(loss, weights...) {
		name := variables[i].Path()
		first := accumulate(moments.In("first"), name, adamBeta1, gradient)
		second := accumulate(moments.In("second"), name, a.beta2, graph.Square(gradient))
		kept := weights[i]
		if a.decay != 0 {
			kept = graph.Mul(kept, factor(keptFactor))
		}
		direction := graph.Div(first, graph.Add(graph.Sqrt(second), epsilon))
		variables[i].SetNodeValue(graph.Sub(kept, graph.Mul(direction, rate)))
	}
}

// learningVariables returns those that the graph uses, in a fixed order.
func learningVariables(n Net) []*model.Variable {
	var learning []*model.Variable
	for v := range n.model.store.IterVariables() {
		if v.Trainable && v.InUseByGraph(n.graph) {
			learning = append(learning, v)
		}
	}
	slices.SortFunc(learning, func(a, b *model.Variable) int { return strings.Compare(a.Path(), b.Path()) })
	return learning
}

// accumulate adds a term to a decaying sum, and returns the new sum.
func accumulate(n Net, name string, beta float64, term *graph.Node) *graph.Node {
	sum := n.State(name, Fill(0), term.Shape().Dimensions...)
	decayed := graph.MulScalar(sum.NodeValue(n.graph), beta)
	sum.SetNodeValue(graph.Add(decayed, term))
	return sum.NodeValue(n.graph)
}
