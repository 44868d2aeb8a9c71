package linalg

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/combin"
	"pgregory.net/rapid"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestMatchingCostIsTheBestPermutation(t *testing.T) {
	Property(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 6).Draw(t, "n")
		costs := rapid.SliceOfN(rapid.IntRange(0, 12), n*n, n*n).Draw(t, "costs")
		cost := Of(Convert[float32](costs), n)
		best := math.Inf(1)
		for _, columns := range combin.Permutations(n, n) {
			total := 0.0
			for row, column := range columns {
				total += float64(cost.Row(row)[column])
			}
			best = min(best, total)
		}
		Equal(t, "cost", MatchingCost(cost), best)
	})
}

func TestPrincipalFindsTheLeadingVariances(t *testing.T) {
	const size, rank, passes = 80, 8, 4
	// With 6 rows, most directions are not spanned.
	for _, rows := range []int{300, 6} {
		rng := rand.New(rand.NewPCG(1, 2))
		data := New(rows, size)
		for i := range data.Data {
			column := i % size
			data.Data[i] = float32(rng.NormFloat64() * 30 / float64(1+column))
		}
		twoBlocks := func(visit func(Matrix) error) error {
			OK(t, visit(data.Slice(0, 4)))
			return visit(data.Slice(4, rows))
		}
		values, vectors, err := Principal(twoBlocks, size, rank, passes)
		OK(t, err)

		var covariance mat.Dense
		covariance.Mul(data.Dense().T(), data.Dense())
		covariance.Scale(1/float64(rows), &covariance)
		want, axes, err := Eigen(&covariance)
		OK(t, err)
		Tolerance{Abs: 1e-3, Rel: 1e-3}.Check(t, "variances", values, want[:rank])
		cosine := mat.Dot(vectors.Dense().RowView(0), axes.RowView(0))
		Tolerance{Abs: 1e-4}.Check(t, "first axis", math.Abs(cosine), 1)
	}
}

func TestKMeansSeparatesClusters(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	points := New(90, 2)
	for i := range points.Rows {
		cluster := i % 3
		point := points.Row(i)
		point[0] = float32(20*cluster) + float32(rng.NormFloat64())
		point[1] = float32(rng.NormFloat64())
	}
	centres := Must(KMeans(t.Context(), points, 3, rng))(t)
	got := []float32{centres.Row(0)[0], centres.Row(1)[0], centres.Row(2)[0]}
	slices.Sort(got)
	Tolerance{Abs: 0.6}.Check(t, "centres", got, []float64{0, 20, 40})
}
