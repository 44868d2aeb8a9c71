package metrics

import (
	"context"
	"maps"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/md"
)

// Paper computes the figures that the LD-FPG paper reports.
type Paper struct {
	data     *md.Dataset
	anatomy  *anatomy
	likeness *likeness
}

// NewPaper prepares for a dataset. lDDT and TM-score are against its first frame.
func NewPaper(d *md.Dataset) *Paper {
	return &Paper{data: d, anatomy: newAnatomy(d.Protein), likeness: newLikeness(d.Protein)}
}

// Ensembles returns lDDT and TM-score of generated structures, and of as many MD frames.
func (p *Paper) Ensembles(ctx context.Context, generated *Sample) (Figures, error) {
	figures, err := p.likeness.figures(ctx, generated.Matrix())
	if err != nil {
		return nil, err
	}
	rows := draw(md.Sequence(p.data.Frames.Len()), "own")
	rows = rows[:min(len(rows), generated.Len())]
	frames, err := p.data.Frames.Gather(rows)
	if err != nil {
		return nil, err
	}
	own, err := p.likeness.figures(ctx, linalg.Of(frames, len(p.data.Mean)))
	if err != nil {
		return nil, err
	}
	figures.Add(MD, own)
	return figures.defined(), nil
}

// Structures returns the figures that need no frames to compare with.
func (p *Paper) Structures(ctx context.Context, structures linalg.Matrix) (Figures, error) {
	figures, err := p.likeness.figures(ctx, structures)
	if err != nil {
		return nil, err
	}
	clashes := 0.0
	for f := range structures.Rows {
		clashes += p.anatomy.clashes(structures.Row(f), severeClash)[0]
	}
	figures["clashes_2.1"] = clashes / float64(structures.Rows)
	figures["frames"] = float64(structures.Rows)
	return figures.defined(), nil
}

// Reconstruction returns the figures of Structures, and the errors of coordinates and torsions.
func (p *Paper) Reconstruction(ctx context.Context, r Reconstruction) (Figures, error) {
	figures, err := p.Structures(ctx, r.Got)
	if err != nil {
		return nil, err
	}
	maps.Copy(figures, r.Errors(p.data))
	maps.Copy(figures, r.torsionErrors(p.anatomy))
	return figures.defined(), nil
}
