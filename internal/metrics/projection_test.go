package metrics

import (
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestProjectionIsFittedOnMDAlone(t *testing.T) {
	d := exampleDataset(t)
	p := Must(Project("all", 3, 6, d.Frames, d.Frames))(t)
	var sum, firstSquares, secondSquares float64
	for _, point := range p.MD {
		sum += float64(point[0])
		firstSquares += float64(point[0] * point[0])
		secondSquares += float64(point[1] * point[1])
	}
	Tolerance{Abs: 1e-3}.Check(t, "mean", sum/float64(len(p.MD)), 0)
	Tolerance{Rel: 1e-3}.Check(t, "variances", firstSquares/secondSquares, p.Explained[0]/p.Explained[1])
	// Twice as many points are taken of MD.
	Tolerance{Abs: 1e-5}.Check(t, "the same latent", p.Generated[1], p.MD[2])
}
