package metrics

import (
	"gonum.org/v1/gonum/stat"

	"github.com/ldfpg/ldfpg/md"
)

// torsionGroups are the kinds of torsion that are scored together, by their name within figures.
var torsionGroups = map[string]kindRange{
	"bb": {first: md.Phi, last: md.Psi},
	"sc": {first: md.Chi1, last: md.Chi5},
}

type kindRange struct{ first, last md.TorsionKind }

// histogramPair is the same angles in MD and in a model.
type histogramPair struct{ want, got *Histogram }

// torsionFigures returns the divergences between two histograms of each torsion.
func (a *anatomy) torsionFigures(want, got []Histogram) Figures {
	figures := Figures{}
	for name, kinds := range torsionGroups {
		single, pooled := a.pairHistograms(want, got, kinds)
		if len(single) == 0 {
			continue
		}
		figures["jsd_"+name+"_each"] = meanDivergence(JSD, single)
		figures["jsd_"+name+"_sum"] = summedDivergence(JSD, pooled)
		figures["kl_"+name+"_sum"] = summedDivergence(KL, pooled)
		figures["wasserstein_"+name+"_sum"] = summedDivergence(Wasserstein, pooled)
	}
	return figures
}

// pairHistograms returns a pair for each torsion of some kinds, and a pair for each of those kinds
// with all residues pooled. A kind that the protein lacks has no pair.
func (a *anatomy) pairHistograms(want, got []Histogram, kinds kindRange) (single, pooled []histogramPair) {
	for kind := kinds.first; kind <= kinds.last; kind++ {
		pool := histogramPair{want: new(Histogram), got: new(Histogram)}
		found := false
		for i, torsion := range a.torsions {
			if torsion.Kind != kind {
				continue
			}
			found = true
			single = append(single, histogramPair{want: &want[i], got: &got[i]})
			pool.want.Merge(&want[i])
			pool.got.Merge(&got[i])
		}
		if found {
			pooled = append(pooled, pool)
		}
	}
	return single, pooled
}

func meanDivergence(measure divergence, pairs []histogramPair) float64 {
	values := make([]float64, len(pairs))
	for i, pair := range pairs {
		values[i] = measure(pair.want, pair.got)
	}
	return stat.Mean(values, nil)
}

func summedDivergence(measure divergence, pairs []histogramPair) float64 {
	sum := 0.0
	for _, pair := range pairs {
		sum += measure(pair.want, pair.got)
	}
	return sum
}
