package metrics

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/md"
)

const lddtRadius = 15.0

// likeness scores structures against a protein's reference structure, by lDDT and TM-score.
type likeness struct {
	*md.Protein
	backbone, ca []int
	// Pairs are grouped by the scores that they count for, and within that by their first atom.
	groups map[pairClass][]pairRun
}

// pairClass says which sets a pair of atoms belongs to.
type pairClass struct {
	backbone, ca          bool
	otherResidue          bool // as the default scores require
	apartAll, apartInside bool // at least two places apart among all atoms, and within the backbone, as the paper's require
}

type pairRun struct {
	from      int32
	to        []int32
	distances []float32
}

func newLikeness(p *md.Protein) *likeness {
	l := &likeness{Protein: p, ca: p.Named("CA"), groups: map[pairClass][]pairRun{}}
	l.backbone, _ = p.Partition()
	place, near := slices.Repeat([]int{-1}, len(p.Atoms)), make([][]int32, len(p.Atoms))
	for k, atom := range l.backbone {
		place[atom] = k
	}
	geom.Pairs(p.Reference, lddtRadius+0.01, func(i, j int, _ float64) { near[i] = append(near[i], int32(j)) })
	for i, partners := range near {
		slices.Sort(partners)
		for _, to := range partners {
			j := int(to)
			distance := geom.Distance(p.Reference, i, j)
			if distance > lddtRadius {
				continue
			}
			c := pairClass{backbone: place[i] >= 0 && place[j] >= 0, otherResidue: p.Atoms[i].Residue != p.Atoms[j].Residue, apartAll: j-i >= 2}
			c.ca, c.apartInside = p.Atoms[i].Name == "CA" && p.Atoms[j].Name == "CA", c.backbone && place[j]-place[i] >= 2
			runs := l.groups[c]
			if len(runs) == 0 || runs[len(runs)-1].from != int32(i) {
				runs = append(runs, pairRun{from: int32(i)})
			}
			last := &runs[len(runs)-1]
			last.to, last.distances, l.groups[c] = append(last.to, to), append(last.distances, float32(distance)), runs
		}
	}
	return l
}

// tally counts the thresholds that pairs meet in its upper half, and the pairs in its lower.
type tally uint64

func (t tally) score() float64 { return float64(t>>32) / 4 / float64(uint32(t)) }

// kept gives, by twice a distance's change rounded down, the tally of a pair: it is under so many of 0.5, 1, 2 and 4 Å.
var kept = [9]tally{4<<32 | 1, 3<<32 | 1, 2<<32 | 1, 2<<32 | 1, 1<<32 | 1, 1<<32 | 1, 1<<32 | 1, 1<<32 | 1, 1}

// tallyRuns returns the tally of some pairs, and adds each pair to both of its atoms' tallies.
func tallyRuns(x []float32, runs []pairRun, atoms []tally) (total tally) {
	for _, run := range runs {
		px, py, pz, sum := x[3*run.from], x[3*run.from+1], x[3*run.from+2], tally(0)
		for k, j := range run.to {
			q := x[3*j : 3*j+3]
			dx, dy, dz := q[0]-px, q[1]-py, q[2]-pz
			change := math.Abs(float64(float32(math.Sqrt(float64(dx*dx+dy*dy+dz*dz))) - run.distances[k]))
			t := kept[min(uint(int(2*change)), 8)]
			sum, atoms[j] = sum+t, atoms[j]+t
		}
		total, atoms[run.from] = total+sum, atoms[run.from]+sum
	}
	return total
}

// likenessNames are the figures that score returns, in order.
var likenessNames = []string{"lddt_all", "lddt_bb", "lddt_ca", "lddt_paper_all", "lddt_paper_bb", "tm", "tm_paper_all", "tm_paper_bb"}

func (l *likeness) score(x []float32) []float64 {
	var all, backbone, ca tally
	n := len(l.Atoms)
	ofAll, ofBackbone, scratch := make([]tally, n), make([]tally, n), make([]tally, n)
	addIf := func(yes bool, to *tally, t tally) {
		if yes {
			*to += t
		}
	}
	for c, runs := range l.groups {
		clear(scratch)
		total := tallyRuns(x, runs, scratch)
		addIf(c.otherResidue, &all, total)
		addIf(c.otherResidue && c.backbone, &backbone, total)
		addIf(c.otherResidue && c.ca, &ca, total)
		for i, t := range scratch {
			addIf(c.apartAll, &ofAll[i], t)
			addIf(c.apartInside, &ofBackbone[i], t)
		}
	}
	perAtom := func(tallies []tally, atoms int) (mean float64) {
		for _, t := range tallies {
			if t > 0 {
				mean += t.score() / float64(atoms)
			}
		}
		return mean
	}
	return []float64{
		all.score(), backbone.score(), ca.score(), perAtom(ofAll, n), perAtom(ofBackbone, len(l.backbone)),
		l.tm(x, l.ca), l.tm(x, md.Sequence(n)), l.tm(x, l.backbone),
	}
}

// tm is the TM-score after one least-squares fit, which is a lower bound on that of the best superposition.
func (l *likeness) tm(x []float32, atoms []int) float64 {
	got, want := geom.Select(x, atoms), geom.Select(l.Reference, atoms)
	geom.Superpose(got, want, nil)
	scale, sum := max(0.5, 1.24*math.Cbrt(float64(len(atoms)-15))-1.8), 0.0
	for i := range atoms {
		d := geom.At(got, i).Sub(geom.At(want, i))
		sum += 1 / (1 + d.Dot(d)/(scale*scale))
	}
	return sum / float64(len(atoms))
}

// figures returns each score's mean over the structures, and its population deviation as NAME_sd.
func (l *likeness) figures(ctx context.Context, structures linalg.Matrix) (Figures, error) {
	const enough = 250 // evenly spread; they fix a mean to a sixteenth of its deviation
	each := make([][]float64, min(enough, structures.Rows))
	if err := parallel.Each(ctx, len(each), func(f int) { each[f] = l.score(structures.Row(f * structures.Rows / len(each))) }); err != nil {
		return nil, err
	}
	out, values := Figures{}, make([]float64, len(each))
	for k, name := range likenessNames {
		for f := range each {
			values[f] = each[f][k]
		}
		out[name], out[name+"_sd"] = stat.PopMeanStdDev(values, nil)
	}
	return out, nil
}
