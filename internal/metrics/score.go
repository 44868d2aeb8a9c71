package metrics

import (
	"context"
	"maps"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/md"
)

// Score returns an ensemble's figures against all frames, and beside them MD's own at the same size.
func Score(ctx context.Context, d *md.Dataset, generated *Sample) (Figures, error) {
	c, err := compareWithAll(ctx, d, generated)
	if err != nil {
		return nil, err
	}
	return c.figures, nil
}

// ScoreHeldOut is Score against the held-out frames. Training frames stand for MD there: they show
// what a perfect model of them would score.
func ScoreHeldOut(ctx context.Context, d *md.Dataset, generated *Sample) (Figures, error) {
	r, err := newReference(ctx, d.Protein, d.Frames, d.Frames.HeldOut)
	if err != nil {
		return nil, err
	}
	training, err := r.read(ctx, d.Frames, draw(d.Frames.Train, "training"))
	if err != nil {
		return nil, err
	}
	c, err := r.compare(ctx, generated, training)
	if err != nil {
		return nil, err
	}
	figures := Figures{}
	for name, value := range c.figures {
		if rest, ofMD := strings.CutPrefix(name, MD); ofMD {
			figures[MD+HeldOut+rest] = value
		} else {
			figures[HeldOut+name] = value
		}
	}
	return figures, nil
}

// comparison is an ensemble and as many MD frames, both scored against a reference.
type comparison struct {
	*reference
	model   *ensemble
	floor   *ensemble // the MD frames, whose figures show what sampling alone costs
	figures Figures
}

// compareWithAll scores against all frames, and lets a sample of those stand for MD.
func compareWithAll(ctx context.Context, d *md.Dataset, generated *Sample) (*comparison, error) {
	r, err := newReference(ctx, d.Protein, d.Frames, md.Sequence(d.Frames.Len()))
	if err != nil {
		return nil, err
	}
	return r.compare(ctx, generated, r.own)
}

// compare scores generated structures, and beside them as many of the baseline, which stands for MD.
func (r *reference) compare(ctx context.Context, generated *Sample, baseline *ensemble) (*comparison, error) {
	order := draw(md.Sequence(generated.Len()), "generated")
	model, err := r.read(ctx, inMemory(generated.Matrix()), order)
	if err != nil {
		return nil, err
	}
	searched := []*ensemble{model, r.own}
	if baseline != r.own {
		searched = append(searched, baseline)
	}
	if err := r.findNearest(ctx, searched...); err != nil {
		return nil, err
	}

	size := min(baseline.Rows, model.Rows)
	floor := &ensemble{Matrix: baseline.Slice(0, size), nearest: baseline.nearest[:size]}
	scored := []*ensemble{model, floor}
	figures := make([]Figures, len(scored))
	err = parallel.For(ctx, len(scored), func(i int) (err error) {
		figures[i], err = r.score(ctx, scored[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	ofModel, ofFloor := figures[0], figures[1]
	ofModel.Add(MD, ofFloor)
	return &comparison{reference: r, model: model, floor: floor, figures: ofModel}, nil
}

// score returns an ensemble's figures. It also fills in the ensemble's census and misplaced.
func (r *reference) score(ctx context.Context, e *ensemble) (Figures, error) {
	p := newProfile(r.anatomy, r.origin)
	if err := p.add(ctx, e.Matrix); err != nil {
		return nil, err
	}
	p.finish()
	misplaced, err := r.gaussianDistances(p.census)
	if err != nil {
		return nil, err
	}
	e.census = p.census
	e.misplaced = misplaced

	componentDistance, err := r.componentDistance(e)
	if err != nil {
		return nil, err
	}
	stereoFigures, err := r.stereoFigures(ctx, r.usual, e.Matrix)
	if err != nil {
		return nil, err
	}
	noveltyFigures, err := r.noveltyFigures(e)
	if err != nil {
		return nil, err
	}
	wantRMSF, gotRMSF := r.fluctuations(), p.fluctuations()
	figures := Figures{
		"frames":     float64(e.Rows),
		"rmsf_r":     stat.Correlation(wantRMSF, gotRMSF, nil),
		"rmsf_ratio": stat.Mean(gotRMSF, nil) / stat.Mean(wantRMSF, nil),
		"dccm_rms":   r.correlationError(p),
		"rmwd":       rootMean(misplaced),
		"pca_w2":     componentDistance,
	}
	maps.Copy(figures, r.torsionFigures(r.histograms, p.histograms))
	maps.Copy(figures, stereoFigures)
	maps.Copy(figures, noveltyFigures)
	return figures.defined(), nil
}
