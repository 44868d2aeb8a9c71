package paper

import (
	"math"

	. "github.com/gomlx/gomlx/core/graph"

	"github.com/ldfpg/ldfpg/internal/nn"
)

const (
	histogramBins = 36
	binWidth      = 2 * math.Pi / histogramBins
)

// angleSummary is all that the loss needs to know of one kind of torsion.
type angleSummary struct {
	mse       *Node // wrapped
	want, got *Node // histograms
}

const angleSummarySize = 1 + 2*histogramBins

func summariseAngles(got, want *Node) angleSummary {
	return angleSummary{mse: wrappedMSE(got, want), want: softHistogram(want), got: softHistogram(got)}
}

// flat returns the summary as one vector.
func (s angleSummary) flat() *Node { return nn.Join(Reshape(s.mse, 1), s.want, s.got) }

func unflattenAngleSummary(flat *Node) angleSummary {
	return angleSummary{
		mse:  nn.ScalarAt(flat, 0),
		want: Slice(flat, AxisRange(1, 1+histogramBins)),
		got:  Slice(flat, AxisRange(1+histogramBins, angleSummarySize)),
	}
}

// wrappedMSE measures each difference of angles the short way round.
func wrappedMSE(got, want *Node) *Node {
	difference := Sub(got, want)
	turns := Round(DivScalar(difference, 2*math.Pi))
	wholeTurns := StopGradient(MulScalar(turns, 2*math.Pi))
	return nn.MeanSquare(Sub(difference, wholeTurns))
}

// softHistogram spreads each angle over the bins near it, because hard bins would have no gradient.
// A bin's weight goes as exp(cos(angle − middle) / binWidth²).
func softHistogram(angles *Node) *Node {
	cosines, sines := make([]float64, histogramBins), make([]float64, histogramBins)
	for bin := range histogramBins {
		sin, cos := math.Sincos(-math.Pi + (float64(bin)+0.5)*binWidth)
		cosines[bin] = cos / (binWidth * binWidth)
		sines[bin] = sin / (binWidth * binWidth)
	}
	column := Reshape(angles, -1, 1)
	directions := nn.Join(Cos(column), Sin(column))
	closeness := nn.Project(directions, ConstAs(angles, [][]float64{cosines, sines}))
	return ReduceMean(Softmax(closeness, 1), 0)
}

// divergences compare a true histogram p with a predicted one q.
var divergences = map[string]func(p, q *Node) *Node{
	"kl":          kullbackLeibler,
	"js":          jensenShannon,
	"wasserstein": circularWasserstein,
}

func kullbackLeibler(p, q *Node) *Node {
	logP := Log(AddScalar(p, 1e-10))
	logQ := Log(AddScalar(q, 1e-10))
	return ReduceAllSum(Mul(p, Sub(logP, logQ)))
}

func jensenShannon(p, q *Node) *Node {
	middle := DivScalar(Add(p, q), 2)
	both := Add(kullbackLeibler(p, middle), kullbackLeibler(q, middle))
	return DivScalar(both, 2)
}

// circularWasserstein is the distance on a circle, where the gaps between the two cumulative sums count
// from their median.
func circularWasserstein(p, q *Node) *Node {
	gaps := CumSum(Sub(p, q), 0)
	sorted := Sort(StopGradient(gaps), 0, true)
	lower := nn.ScalarAt(sorted, histogramBins/2-1)
	upper := nn.ScalarAt(sorted, histogramBins/2)
	median := DivScalar(Add(lower, upper), 2)
	moved := Abs(Sub(gaps, StopGradient(median)))
	return MulScalar(ReduceAllSum(moved), binWidth)
}
