// Package metrics scores ensembles against MD. docs/scores.md defines each figure.
package metrics

import (
	"context"
	"maps"
	"math"
	"strings"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/md"
)

// Figures are scores by name. One that is not defined for the input, such as a side-chain figure of a
// backbone, is left out.
type Figures map[string]float64

// The prefixes of figures that are not of the ensemble against all frames. They combine as MD + HeldOut.
const (
	HeldOut = "held_out." // against the frames kept from training
	MD      = "md."       // of as many MD frames, in the ensemble's place
)

// Add copies figures in, with a prefix before their names.
func (f Figures) Add(prefix string, others Figures) {
	for name, value := range others {
		f[prefix+name] = value
	}
}

// Score returns an ensemble's figures against all frames, and beside them MD's own at the same size.
func Score(ctx context.Context, d *md.Dataset, generated *Sample) (Figures, error) {
	c, err := compare(ctx, d, md.Sequence(d.Frames.Len()), generated, nil)
	return c.figures, err
}

// ScoreHeldOut is Score against the held-out frames. Training frames stand for MD there: they show
// what a perfect model of them would score.
func ScoreHeldOut(ctx context.Context, d *md.Dataset, generated *Sample) (Figures, error) {
	c, err := compare(ctx, d, d.Frames.HeldOut, generated, draw(d.Frames.Train, "training"))
	out := Figures{}
	for name, value := range c.figures {
		if rest, own := strings.CutPrefix(name, MD); own {
			out[MD+HeldOut+rest] = value
		} else {
			out[HeldOut+name] = value
		}
	}
	return out, err
}

// comparison is an ensemble and as many MD frames, both scored against a reference.
type comparison struct {
	*reference
	model, floor *ensemble
	figures      Figures
}

// compare scores against the given rows. The baseline rows stand for MD; with none, a sample of the reference does.
func compare(ctx context.Context, d *md.Dataset, rows []int, generated *Sample, baseline []int) (c comparison, err error) {
	r, err := newReference(ctx, d.Protein, d.Frames, rows)
	if err != nil {
		return c, err
	}
	model, err := r.read(ctx, held(generated.Matrix()), draw(md.Sequence(len(generated.structures)), "generated"))
	if err != nil {
		return c, err
	}
	all := []*ensemble{model, r.own}
	if baseline != nil {
		training, err := r.read(ctx, d.Frames, baseline)
		if err != nil {
			return c, err
		}
		all = append(all, training)
	}
	if err := r.findClosest(ctx, all...); err != nil {
		return c, err
	}
	last := all[len(all)-1]
	size := min(last.Rows, model.Rows)
	both, figures := [2]*ensemble{model, {Matrix: last.Slice(0, size), closest: last.closest[:size]}}, [2]Figures{}
	if err := parallel.For(ctx, 2, func(i int) (err error) {
		figures[i], err = r.score(ctx, both[i])
		return err
	}); err != nil {
		return c, err
	}
	figures[0].Add(MD, figures[1])
	return comparison{r, model, both[1], figures[0]}, nil
}

// score also fills in the ensemble's census and misplaced.
func (r *reference) score(ctx context.Context, e *ensemble) (Figures, error) {
	p := newProfile(r.anatomy)
	if err := p.add(ctx, e.Matrix, r.origin); err != nil {
		return nil, err
	}
	p.finish()
	e.census = p.census
	out := Figures{"frames": float64(e.Rows)}
	r.scoreTorsions(out, r.torsions, p.torsions)
	want, got := r.fluctuations(), p.fluctuations()
	out["rmsf_r"], out["rmsf_ratio"] = stat.Correlation(want, got, nil), stat.Mean(got, nil)/stat.Mean(want, nil)
	out["dccm_rms"] = r.correlationError(p)
	var err error
	if e.misplaced, err = r.gaussianDistances(p.census); err != nil {
		return nil, err
	}
	out["rmwd"] = rootMean(e.misplaced)
	if out["pca_w2"], err = r.componentDistance(e); err != nil {
		return nil, err
	}
	if err := r.scoreStereo(ctx, out, r.usual, e.Matrix); err != nil {
		return nil, err
	}
	centred, within := r.centred(e.Matrix), noneYet(e.Rows)
	if err := keepClosest(within, centred, centred); err != nil {
		return nil, err
	}
	// A structure's nearest in its own set is itself.
	if spacing := medianDistance(r.own.closest, 1); len(r.rows) > 1 {
		out["novelty"], out["diversity"] = medianDistance(e.closest, 0)/spacing, medianDistance(within, 1)/spacing
	}
	return out.defined(), nil
}

func (f Figures) defined() Figures {
	maps.DeleteFunc(f, func(_ string, v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) })
	return f
}

// scoreTorsions adds the divergences between two histograms of each torsion.
func (a *anatomy) scoreTorsions(out Figures, want, got []Histogram) {
	for part, kinds := range map[string][2]md.TorsionKind{"bb": {md.Phi, md.Psi}, "sc": {md.Chi1, md.Chi5}} {
		out["jsd_"+part+"_sum"], out["jsd_"+part+"_each"] = a.torsionDivergence(want, got, JSD, kinds)
		out["kl_"+part+"_sum"], _ = a.torsionDivergence(want, got, KL, kinds)
		out["wasserstein_"+part+"_sum"], _ = a.torsionDivergence(want, got, Wasserstein, kinds)
	}
}

// torsionDivergence returns, for a range of kinds, the sum over kinds with all residues pooled, and the mean over single torsions.
func (a *anatomy) torsionDivergence(want, got []Histogram, divergence func(md, model *Histogram) float64, kinds [2]md.TorsionKind) (sum, each float64) {
	var single []float64
	for kind := kinds[0]; kind <= kinds[1]; kind++ {
		var allWanted, allGot Histogram
		before := len(single)
		for i, t := range a.torsions {
			if t.Kind == kind {
				single = append(single, divergence(&want[i], &got[i]))
				allWanted.Merge(&want[i])
				allGot.Merge(&got[i])
			}
		}
		if len(single) > before {
			sum += divergence(&allWanted, &allGot)
		}
	}
	if len(single) == 0 {
		return math.NaN(), math.NaN()
	}
	return sum, stat.Mean(single, nil)
}

// gaussianDistances returns the squared 2-Wasserstein distance between each atom's two Gaussians.
func (p *census) gaussianDistances(o *census) ([]float64, error) {
	squares := make([]float64, len(p.Atoms))
	for atom := range squares {
		a, b, shift := p.covariance(atom), o.covariance(atom), p.mean(atom).Sub(o.mean(atom))
		variances, half, err := linalg.Eigen(a)
		if err != nil {
			return nil, err
		}
		half.Apply(func(row, _ int, v float64) float64 { return v * math.Sqrt(max(0, variances[row])) }, half)
		var mixed mat.Dense
		mixed.Product(half, b, half.T())
		overlaps, _, err := linalg.Eigen(&mixed)
		if err != nil {
			return nil, err
		}
		squares[atom] = shift.Dot(shift) + a.Trace() + b.Trace()
		for _, v := range overlaps {
			squares[atom] -= 2 * math.Sqrt(max(0, v))
		}
	}
	return squares, nil
}

func rootMean(squares []float64) float64 { return math.Sqrt(max(0, stat.Mean(squares, nil))) }

func (p *profile) correlationError(o *profile) float64 {
	sum := 0.0
	for i := range p.ca {
		for j := range i {
			d := p.correlation(i, j) - o.correlation(i, j)
			sum += 2 * d * d
		}
	}
	return math.Sqrt(sum) / float64(len(p.ca))
}

// componentDistance returns the 2-Wasserstein distance in the first two components, as an RMSD.
func (r *reference) componentDistance(e *ensemble) (float64, error) {
	n := min(e.Rows, r.other.Rows)
	points, err := r.project(e.Slice(0, n))
	if err != nil {
		return 0, err
	}
	cost, err := linalg.SquaredDistances(r.other.Slice(0, n), points)
	if err != nil {
		return 0, err
	}
	return math.Sqrt(linalg.MatchingCost(cost) / float64(n*len(r.ca))), nil
}
