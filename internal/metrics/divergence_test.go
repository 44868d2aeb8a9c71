package metrics

import (
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func histogramOf(angles []float64) *Histogram {
	var h Histogram
	for _, angle := range angles {
		h.Add(angle)
	}
	return &h
}

func TestDivergencesMatchGolden(t *testing.T) {
	var golden struct {
		Tolerance   Tolerance
		Divergences []struct {
			Name        string
			MD, Model   []float64
			Counts      Histogram `json:"counts_md"`
			KL, JSD     float64
			Wasserstein float64 `json:"wasserstein_circle"`
		}
	}
	Golden(t, "metrics", &golden)
	Equal(t, "cases", len(golden.Divergences), 3)
	for _, c := range golden.Divergences {
		own, model := histogramOf(c.MD), histogramOf(c.Model)
		Equal(t, c.Name, *own, c.Counts)
		golden.Tolerance.Check(t, c.Name+": KL", KL(own, model), c.KL)
		golden.Tolerance.Check(t, c.Name+": JSD", JSD(own, model), c.JSD)
		golden.Tolerance.Check(t, c.Name+": Wasserstein", Wasserstein(own, model), c.Wasserstein)
	}
}
