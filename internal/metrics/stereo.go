package metrics

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/md"
)

// anatomy is what the scores need to know of a protein.
type anatomy struct {
	*md.Protein
	ca       []int
	torsions []md.Torsion // phi, psi and chi
	omegas   [][4]int
	angles   [][3]int
	chiral   [][4]int
	near     md.Neighbourhoods
}

func newAnatomy(p *md.Protein) *anatomy {
	a := &anatomy{Protein: p, ca: p.Named("CA"), angles: p.Angles(), near: p.Within(2)}
	for _, t := range p.Torsions() {
		if t.Kind == md.Omega {
			a.omegas = append(a.omegas, t.Atoms)
		} else {
			a.torsions = append(a.torsions, t)
		}
	}
	// Valine and leucine are not chiral, but their methyl groups are named by handedness.
	branched := []string{"CB ILE", "CB THR", "CB VAL", "CG LEU"}
	for _, c := range p.Centres() {
		atom := p.Atoms[c[0]]
		if atom.Name == "CA" || slices.Contains(branched, atom.Name+" "+md.StandardName(p.Residues[atom.Residue].Name)) {
			a.chiral = append(a.chiral, c)
		}
	}
	return a
}

// stereo is the local geometry of a structure, or its mean over several.
type stereo struct {
	bonds, angles []float64
	hands         []float64 // +1 or -1
	cis           []float64 // 1 or 0
}

func (a *anatomy) measure(x []float32) stereo {
	s := stereo{make([]float64, len(a.Bonds)), make([]float64, len(a.angles)), make([]float64, len(a.chiral)), make([]float64, len(a.omegas))}
	for i, b := range a.Bonds {
		s.bonds[i] = geom.Distance(x, b[0], b[1])
	}
	for i, atoms := range a.angles {
		s.angles[i] = geom.Angle(x, atoms) * 180 / math.Pi
	}
	for i, atoms := range a.chiral {
		s.hands[i] = math.Copysign(1, geom.Volume(x, atoms))
	}
	for i, atoms := range a.omegas {
		if math.Abs(geom.Dihedral(x, atoms)) < math.Pi/2 {
			s.cis[i] = 1
		}
	}
	return s
}

func (s stereo) lists() [4][]float64 { return [4][]float64{s.bonds, s.angles, s.hands, s.cis} }

func (a *anatomy) meanStereo(ctx context.Context, structures linalg.Matrix) (stereo, error) {
	mean, some := a.measure(structures.Row(0)), make([]stereo, 64)
	for rows := range slices.Chunk(md.Sequence(structures.Rows)[1:], len(some)) {
		if err := parallel.Each(ctx, len(rows), func(i int) { some[i] = a.measure(structures.Row(rows[i])) }); err != nil {
			return mean, err
		}
		for _, one := range some[:len(rows)] {
			for k, values := range one.lists() {
				floats.Add(mean.lists()[k], values)
			}
		}
	}
	for _, sums := range mean.lists() {
		for i := range sums {
			sums[i] /= float64(structures.Rows)
		}
	}
	return mean, nil
}

// clashes counts the pairs more than two bonds apart that are closer than each cutoff. The last is the largest.
func (a *anatomy) clashes(x []float32, cutoffs ...float64) []float64 {
	counts := make([]float64, len(cutoffs))
	geom.Pairs(x, cutoffs[len(cutoffs)-1], func(i, j int, distance float64) {
		if a.near.Hops(i, j) == 0 {
			for k, cutoff := range cutoffs {
				if distance < cutoff {
					counts[k]++
				}
			}
		}
	})
	return counts
}

// scoreStereo adds the figures of local geometry, against MD's means.
func (a *anatomy) scoreStereo(ctx context.Context, out Figures, usual stereo, structures linalg.Matrix) error {
	each := make([][6]float64, structures.Rows)
	err := parallel.Each(ctx, structures.Rows, func(f int) {
		s, inverted, flipped := a.measure(structures.Row(f)), 0.0, 0.0
		for i, hand := range s.hands {
			if hand*usual.hands[i] <= 0 {
				inverted++
			}
		}
		for i, cis := range s.cis {
			if math.Abs(cis-usual.cis[i]) == 1 { // MD never has this bond that way
				flipped++
			}
		}
		clashes := a.clashes(structures.Row(f), 2.1, 2.5)
		each[f] = [6]float64{meanSquare(s.bonds, usual.bonds), meanSquare(s.angles, usual.angles), clashes[0], clashes[1], inverted, flipped}
	})
	var mean [6]float64
	for _, values := range each {
		floats.AddScaled(mean[:], 1/float64(len(each)), values[:])
	}
	out["bond_rms"], out["angle_rms"] = math.Sqrt(mean[0]), math.Sqrt(mean[1])
	out["clashes_2.1"], out["clashes_2.5"], out["inverted_centres"], out["flipped_peptides"] = mean[2], mean[3], mean[4], mean[5]
	return err
}

func meanSquare(a, b []float64) float64 {
	sum := 0.0
	for i := range a {
		sum += (a[i] - b[i]) * (a[i] - b[i])
	}
	return sum / float64(len(a))
}
