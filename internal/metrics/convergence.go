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

// Tenths is the number of stretches that each trajectory is cut into, to look for drift.
const Tenths = 10

// Convergence is how far MD agrees with itself, judged on the random sample of its frames.
type Convergence struct {
	// Halves is the first half of every trajectory against the second, and Trajectories is the first
	// trajectories against the rest. Each has the figures jsd_bb_each, jsd_sc_each and rmwd, and under
	// the prefix MD the same for frames dealt to the two sides at random. Either is empty if a side
	// has under two frames.
	Halves       Figures `json:"halves"`
	Trajectories Figures `json:"runs"`
	// Drift holds, for each tenth of the trajectories, the CA RMSD of its mean structure from that of
	// their second halves. It is empty if a tenth has no frame.
	Drift []float64 `json:"drift,omitempty"`
	// AlphaFluctuation is the root mean square fluctuation of the CA atoms.
	AlphaFluctuation float64  `json:"ca_fluctuation"`
	Trace            []Moment `json:"trace"`
}

// Moment is one frame of the sample.
type Moment struct {
	Trajectory int     `json:"run"`   // from 1
	Frame      int     `json:"frame"` // its place there, from 1
	RMSD       float32 `json:"rmsd"`  // of its CA atoms from the very first frame

	tenth int
}

func (m Moment) inFirstHalf() bool { return m.tenth < Tenths/2 }

// convergence needs a reference of all frames.
func (r *reference) convergence(ctx context.Context, trajectories []md.Run) (Convergence, error) {
	alphas := r.alphaCarbons(r.own.Matrix, r.origin)
	trace := r.trace(alphas, trajectories)
	halves, err := r.split(ctx, trace, Moment.inFirstHalf)
	if err != nil {
		return Convergence{}, err
	}
	inFirstTrajectories := func(m Moment) bool { return m.Trajectory <= len(trajectories)/2 }
	groups, err := r.split(ctx, trace, inFirstTrajectories)
	if err != nil {
		return Convergence{}, err
	}
	return Convergence{
		Halves:           halves,
		Trajectories:     groups,
		Drift:            drift(alphas, trace),
		AlphaFluctuation: r.alphaFluctuation(),
		Trace:            slices.SortedFunc(slices.Values(trace), byTime),
	}, nil
}

func byTime(a, b Moment) int { return cmp.Or(a.Trajectory-b.Trajectory, a.Frame-b.Frame) }

// trace places each frame of MD's own sample in its trajectory, in the order of the sample.
func (r *reference) trace(alphas linalg.Matrix, trajectories []md.Run) []Moment {
	starts := make([]int, len(trajectories))
	for i := 1; i < len(starts); i++ {
		starts[i] = starts[i-1] + trajectories[i-1].Frames
	}
	trace := make([]Moment, alphas.Rows)
	for i, squares := range alphas.SquaredNorms() {
		row := r.ownRows[i]
		started, _ := slices.BinarySearch(starts, row+1) // how many start at this row or before
		trajectory := started - 1
		frame := row - starts[trajectory]
		trace[i] = Moment{
			Trajectory: trajectory + 1,
			Frame:      frame + 1,
			RMSD:       float32(math.Sqrt(float64(squares) / float64(len(r.ca)))),
			tenth:      frame * Tenths / trajectories[trajectory].Frames,
		}
	}
	return trace
}

func (r *reference) alphaFluctuation() float64 {
	ofAll := r.fluctuations()
	ofAlphas := make([]float64, len(r.ca))
	for k, atom := range r.ca {
		ofAlphas[k] = ofAll[atom]
	}
	return rootMeanSquare(ofAlphas)
}

// partition returns the places of the moments that pass a test, and of the others.
func partition(trace []Moment, test func(Moment) bool) (passed, others []int) {
	for i, m := range trace {
		if test(m) {
			passed = append(passed, i)
		} else {
			others = append(others, i)
		}
	}
	return passed, others
}

// split compares two sides of MD's own sample, and beside them two random sides of the same sizes.
func (r *reference) split(ctx context.Context, trace []Moment, onFirstSide func(Moment) bool) (Figures, error) {
	first, second := partition(trace, onFirstSide)
	if len(first) < 2 || len(second) < 2 {
		return Figures{}, nil
	}
	figures, err := r.disagreement(ctx, r.own.Select(first), r.own.Select(second))
	if err != nil {
		return nil, err
	}
	// The sample is in a random order already, so cutting it deals the frames at random.
	cut := len(first)
	floor, err := r.disagreement(ctx, r.own.Slice(0, cut), r.own.Slice(cut, r.own.Rows))
	if err != nil {
		return nil, err
	}
	figures.Add(MD, floor)
	return figures, nil
}

func (r *reference) disagreement(ctx context.Context, first, second linalg.Matrix) (Figures, error) {
	ofFirst, err := r.censusOf(ctx, first)
	if err != nil {
		return nil, err
	}
	ofSecond, err := r.censusOf(ctx, second)
	if err != nil {
		return nil, err
	}
	misplaced, err := ofFirst.gaussianDistances(ofSecond)
	if err != nil {
		return nil, err
	}
	figures := Figures{"rmwd": rootMean(misplaced)}
	torsions := r.torsionFigures(ofFirst.histograms, ofSecond.histograms)
	for _, name := range []string{"jsd_bb_each", "jsd_sc_each"} {
		if value, ok := torsions[name]; ok {
			figures[name] = value
		}
	}
	return figures.defined(), nil
}

// drift returns the RMSD of each tenth's mean from the mean of the second halves, or nil if a tenth
// has no frame.
func drift(alphas linalg.Matrix, trace []Moment) []float64 {
	_, late := partition(trace, Moment.inFirstHalf)
	lateMean := meanOfRows(alphas, late)
	distances := make([]float64, Tenths)
	for tenth := range distances {
		rows, _ := partition(trace, func(m Moment) bool { return m.tenth == tenth })
		if len(rows) == 0 {
			return nil
		}
		distances[tenth] = geom.RMSD(meanOfRows(alphas, rows), lateMean)
	}
	return distances
}

func meanOfRows(m linalg.Matrix, rows []int) []float64 {
	mean := make([]float64, m.Cols)
	for _, row := range rows {
		for column, v := range m.Row(row) {
			mean[column] += float64(v) / float64(len(rows))
		}
	}
	return mean
}
