package metrics

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/md"
)

// Tenths is the number of stretches that each run is cut into, to look for drift.
const Tenths = 10

// Convergence is how far MD agrees with itself, judged on the random sample of its frames.
type Convergence struct {
	// Halves is the first half of every run against the second. Runs is the first runs against the rest.
	// Each has the figures jsd_bb_each, jsd_sc_each and rmwd, and under the prefix MD the same for frames dealt
	// to the two sides at random. Either is empty if a side has under two frames.
	Halves Figures `json:"halves"`
	Runs   Figures `json:"runs"`
	// Drift holds, for each tenth of the runs, the CA RMSD of its mean structure from that of their second halves.
	// It is empty if a tenth has no frame.
	Drift []float64 `json:"drift,omitempty"`
	// AlphaFluctuation is the root mean square fluctuation of the CA atoms.
	AlphaFluctuation float64  `json:"ca_fluctuation"`
	Trace            []Moment `json:"trace"`
}

// Moment is one frame: its run and its place there, both from 1, and its CA RMSD from the very first frame.
type Moment struct {
	Run   int     `json:"run"`
	Frame int     `json:"frame"`
	RMSD  float32 `json:"rmsd"`

	tenth int
}

// convergence needs a reference of all frames.
func (r *reference) convergence(ctx context.Context, runs []md.Run) (c Convergence, err error) {
	starts := []int{0}
	for _, run := range runs {
		starts = append(starts, starts[len(starts)-1]+run.Frames)
	}
	alphas := r.alphaCarbons(r.own.Matrix, r.origin)
	for i, squares := range alphas.SquaredNorms() {
		run, _ := slices.BinarySearch(starts, r.ownRows[i]+1)
		frame := r.ownRows[i] - starts[run-1]
		rmsd := float32(math.Sqrt(float64(squares) / float64(len(r.ca))))
		c.Trace = append(c.Trace, Moment{run, frame + 1, rmsd, frame * Tenths / runs[run-1].Frames})
	}
	if c.Halves, err = r.split(ctx, c.Trace, func(m Moment) bool { return m.tenth < Tenths/2 }); err != nil {
		return c, err
	}
	if c.Runs, err = r.split(ctx, c.Trace, func(m Moment) bool { return m.Run <= len(runs)/2 }); err != nil {
		return c, err
	}
	c.Drift = drift(alphas, c.Trace)
	slices.SortFunc(c.Trace, func(a, b Moment) int { return cmp.Or(a.Run-b.Run, a.Frame-b.Frame) })
	all := r.fluctuations()
	var own []float64
	for _, atom := range r.ca {
		own = append(own, all[atom])
	}
	c.AlphaFluctuation = rootMeanSquare(own)
	return c, nil
}

// sides returns the places of the moments that pass a test, and of the others.
func sides(moments []Moment, test func(Moment) bool) (in, out []int) {
	for i, m := range moments {
		if test(m) {
			in = append(in, i)
		} else {
			out = append(out, i)
		}
	}
	return in, out
}

func (r *reference) split(ctx context.Context, moments []Moment, first func(Moment) bool) (Figures, error) {
	a, b := sides(moments, first)
	if min(len(a), len(b)) < 2 {
		return Figures{}, nil
	}
	figures, err := r.disagreement(ctx, r.own.Select(a), r.own.Select(b))
	if err != nil {
		return nil, err
	}
	// The sample is in a random order already.
	floor, err := r.disagreement(ctx, r.own.Slice(0, len(a)), r.own.Slice(len(a), r.own.Rows))
	figures.Add(MD, floor)
	return figures, err
}

func (r *reference) disagreement(ctx context.Context, first, second linalg.Matrix) (Figures, error) {
	a, b := newCensus(r.anatomy), newCensus(r.anatomy)
	if err := cmp.Or(a.add(ctx, first, r.origin), b.add(ctx, second, r.origin)); err != nil {
		return nil, err
	}
	torsions := Figures{}
	r.scoreTorsions(torsions, a.torsions, b.torsions)
	squares, err := a.gaussianDistances(b)
	if err != nil {
		return nil, err
	}
	return Figures{"jsd_bb_each": torsions["jsd_bb_each"], "jsd_sc_each": torsions["jsd_sc_each"], "rmwd": rootMean(squares)}.defined(), nil
}

func drift(alphas linalg.Matrix, moments []Moment) []float64 {
	meanOf := func(test func(Moment) bool) []float64 {
		rows, _ := sides(moments, test)
		if len(rows) == 0 {
			return nil
		}
		mean := make([]float64, alphas.Cols)
		for _, row := range rows {
			for j, v := range alphas.Row(row) {
				mean[j] += float64(v) / float64(len(rows))
			}
		}
		return mean
	}
	late, distances := meanOf(func(m Moment) bool { return m.tenth >= Tenths/2 }), make([]float64, Tenths)
	for k := range distances {
		mean := meanOf(func(m Moment) bool { return m.tenth == k })
		if mean == nil || late == nil {
			return nil
		}
		distances[k] = geom.RMSD(mean, late)
	}
	return distances
}
