package metrics

import (
	"context"
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/md"
)

// likeness scores structures against a protein's reference structure, by lDDT and TM-score.
type likeness struct {
	*md.Protein
	backbone, ca []int
	lddt         *lddt
}

func newLikeness(p *md.Protein) *likeness {
	backbone, _ := p.Partition()
	return &likeness{Protein: p, backbone: backbone, ca: p.Named("CA"), lddt: newLDDT(p, backbone)}
}

// score returns the figures of one structure.
func (l *likeness) score(x []float32) Figures {
	figures := l.lddt.figures(x)
	figures["tm"] = l.tm(x, l.ca)
	figures["tm_paper_all"] = l.tm(x, md.Sequence(len(l.Atoms)))
	figures["tm_paper_bb"] = l.tm(x, l.backbone)
	return figures
}

// tm returns the TM-score of some atoms after one least-squares fit. That is a lower bound on the
// score of the best superposition.
func (l *likeness) tm(x []float32, atoms []int) float64 {
	got, want := geom.Select(x, atoms), geom.Select(l.Reference, atoms)
	geom.Superpose(got, want, nil)
	// This is the score's d0: an atom that is so far from its place counts half.
	scale := max(0.5, 1.24*math.Cbrt(float64(len(atoms)-15))-1.8)
	sum := 0.0
	for i := range atoms {
		offset := geom.At(got, i).Sub(geom.At(want, i))
		sum += 1 / (1 + offset.Dot(offset)/(scale*scale))
	}
	return sum / float64(len(atoms))
}

// figures returns each score's mean over the structures, and its population deviation as NAME_sd.
func (l *likeness) figures(ctx context.Context, structures linalg.Matrix) (Figures, error) {
	// So many structures, evenly spread, fix a mean to a sixteenth of its deviation.
	const enough = 250
	each := make([]Figures, min(enough, structures.Rows))
	err := parallel.Each(ctx, len(each), func(i int) {
		row := i * structures.Rows / len(each)
		each[i] = l.score(structures.Row(row))
	})
	if err != nil {
		return nil, err
	}
	byName := map[string][]float64{}
	for _, scores := range each {
		for name, value := range scores {
			byName[name] = append(byName[name], value)
		}
	}
	figures := Figures{}
	for name, values := range byName {
		figures[name], figures[name+"_sd"] = stat.PopMeanStdDev(values, nil)
	}
	return figures, nil
}
