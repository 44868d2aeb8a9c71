package geom

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestKabschMatchesGolden(t *testing.T) {
	var golden struct {
		Tolerance Tolerance
		Cases     []struct {
			Name                       string
			Reference, Mobile, Aligned any
			Rotation, Translation      any
			RMSD                       float64
		}
	}
	Golden(t, "kabsch", &golden)
	Equal(t, "cases", len(golden.Cases), 6)
	for _, c := range golden.Cases {
		x, target := Flat(c.Mobile), Flat(c.Reference)
		m := Kabsch(x, target)
		golden.Tolerance.Check(t, c.Name+": rotation", m.Rotation, c.Rotation)
		golden.Tolerance.Check(t, c.Name+": translation", m.Translation, c.Translation)
		Superpose(x, target, nil)
		golden.Tolerance.Check(t, c.Name+": aligned", x, c.Aligned)
		golden.Tolerance.Check(t, c.Name+": rmsd", RMSD(x, target), c.RMSD)
	}
}

func TestDihedralMatchesGolden(t *testing.T) {
	var golden struct {
		Tolerance Tolerance `json:"tolerance_float64"`
		Gradients []struct {
			Points  any
			Radians float64
		}
	}
	Golden(t, "dihedrals", &golden)
	for _, c := range golden.Gradients {
		angle := Dihedral(Flat(c.Points), [4]int{0, 1, 2, 3})
		golden.Tolerance.Check(t, "angle", angle, c.Radians)
	}
}

// cloud draws points on a coarse lattice, so that ties and repeats are common, at any spread.
func cloud(t *rapid.T, least int) []float32 {
	scale := float32(rapid.SampledFrom([]float64{0.25, 1, 64}).Draw(t, "scale"))
	points := rapid.IntRange(least, 60).Draw(t, "points")
	x := make([]float32, 3*points)
	for i := range x {
		x[i] = scale * float32(rapid.IntRange(-8, 8).Draw(t, "coordinate"))
	}
	return x
}

func TestNearestAgreesWithSorting(t *testing.T) {
	Property(t, func(t *rapid.T) {
		k := rapid.IntRange(1, 9).Draw(t, "k")
		x := cloud(t, k+1)
		got := Nearest(x, k)
		for i := range len(x) / 3 {
			var others []int32
			for j := range len(x) / 3 {
				if j != i {
					others = append(others, int32(j))
				}
			}
			slices.SortStableFunc(others, func(a, b int32) int {
				return cmp.Compare(Distance(x, i, int(a)), Distance(x, i, int(b)))
			})
			Equal(t, "neighbours", got[i*k:][:k], others[:k])
		}
	})
}

func TestPairsAgreesWithTryingAll(t *testing.T) {
	Property(t, func(t *rapid.T) {
		x := cloud(t, 1)
		cutoff := rapid.SampledFrom([]float64{0.3, 2.1, 3.6, 100.5}).Draw(t, "cutoff")
		got := map[[2]int]int{}
		Pairs(x, cutoff, func(i, j int, _ float64) { got[[2]int{i, j}]++ })
		want := map[[2]int]int{}
		for j := range len(x) / 3 {
			for i := range j {
				if Distance(x, i, j) < cutoff {
					want[[2]int{i, j}] = 1
				}
			}
		}
		Equal(t, "pairs", got, want)
	})
}

func TestSuperposeUndoesATurnAndNeverMirrors(t *testing.T) {
	Property(t, func(t *rapid.T) {
		// The last four points are a right-handed corner of unit volume.
		target := append(cloud(t, 1), 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1)
		sin, cos := math.Sincos(rapid.Float64Range(-math.Pi, math.Pi).Draw(t, "angle"))
		x := slices.Clone(target)
		Move(x, Motion{
			Rotation:    [3]Vec{{Z: 1}, {X: cos, Y: -sin}, {X: sin, Y: cos}},
			Translation: Vec{X: 5, Y: -70, Z: 3},
		})
		Superpose(x, target, nil)
		Tolerance{Abs: 2e-3}.Check(t, "rmsd", RMSD(x, target), 0)

		for i := 0; i < len(x); i += 3 {
			x[i] = -x[i]
		}
		Superpose(x, target, nil)
		last := len(x)/3 - 1
		corner := [4]int{last - 3, last - 2, last - 1, last}
		Tolerance{Abs: 1e-2}.Check(t, "handedness", Volume(x, corner), -1)
	})
}
