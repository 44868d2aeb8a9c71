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

// stereo is the local geometry of a structure, or its mean over several.
type stereo struct {
	bonds  []float64 // in Å
	angles []float64 // in degrees
	hands  []float64 // +1 or -1 for each chiral centre
	cis    []float64 // 1 or 0 for each peptide bond
}

func (a *anatomy) measureStereo(x []float32) stereo {
	s := stereo{
		bonds:  make([]float64, len(a.Bonds)),
		angles: make([]float64, len(a.angles)),
		hands:  make([]float64, len(a.chiral)),
		cis:    make([]float64, len(a.omegas)),
	}
	for i, bond := range a.Bonds {
		s.bonds[i] = geom.Distance(x, bond[0], bond[1])
	}
	for i, atoms := range a.angles {
		s.angles[i] = degrees(geom.Angle(x, atoms))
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

func (s stereo) add(other stereo) {
	floats.Add(s.bonds, other.bonds)
	floats.Add(s.angles, other.angles)
	floats.Add(s.hands, other.hands)
	floats.Add(s.cis, other.cis)
}

func (s stereo) divide(by float64) {
	for _, values := range [][]float64{s.bonds, s.angles, s.hands, s.cis} {
		for i := range values {
			values[i] /= by
		}
	}
}

// meanStereo measures a few structures at once, and adds them up in their order, so that the mean
// does not depend on the number of cores.
func (a *anatomy) meanStereo(ctx context.Context, structures linalg.Matrix) (stereo, error) {
	const atOnce = 64
	sum := a.measureStereo(structures.Row(0))
	laterRows := md.Sequence(structures.Rows)[1:]
	for rows := range slices.Chunk(laterRows, atOnce) {
		measured := make([]stereo, len(rows))
		err := parallel.Each(ctx, len(rows), func(i int) {
			measured[i] = a.measureStereo(structures.Row(rows[i]))
		})
		if err != nil {
			return stereo{}, err
		}
		for _, one := range measured {
			sum.add(one)
		}
	}
	sum.divide(float64(structures.Rows))
	return sum, nil
}

// The distances in Å under which two atoms clash. The figures have them in their names.
const (
	severeClash = 2.1
	mildClash   = 2.5
)

// clashes counts the pairs more than two bonds apart that are closer than each cutoff. The cutoffs
// must rise.
func (a *anatomy) clashes(x []float32, cutoffs ...float64) []float64 {
	counts := make([]float64, len(cutoffs))
	largest := cutoffs[len(cutoffs)-1]
	geom.Pairs(x, largest, func(i, j int, distance float64) {
		withinTwoBonds := a.near.Hops(i, j) != 0
		if withinTwoBonds {
			return
		}
		for k, cutoff := range cutoffs {
			if distance < cutoff {
				counts[k]++
			}
		}
	})
	return counts
}

// faults is how the local geometry of a structure departs from MD's mean.
type faults struct {
	bondSquares     float64 // the mean squared error of the lengths
	angleSquares    float64 // the same for the angles
	severeClashes   float64
	mildClashes     float64
	invertedCentres float64
	flippedPeptides float64
}

func (a *anatomy) faultsOf(x []float32, usual stereo) faults {
	s := a.measureStereo(x)
	clashes := a.clashes(x, severeClash, mildClash)
	found := faults{
		bondSquares:   meanSquaredDifference(s.bonds, usual.bonds),
		angleSquares:  meanSquaredDifference(s.angles, usual.angles),
		severeClashes: clashes[0],
		mildClashes:   clashes[1],
	}
	for i, hand := range s.hands {
		if hand*usual.hands[i] <= 0 {
			found.invertedCentres++
		}
	}
	for i, cis := range s.cis {
		neverSoInMD := math.Abs(cis-usual.cis[i]) == 1
		if neverSoInMD {
			found.flippedPeptides++
		}
	}
	return found
}

func (f *faults) addWeighted(weight float64, other faults) {
	f.bondSquares += weight * other.bondSquares
	f.angleSquares += weight * other.angleSquares
	f.severeClashes += weight * other.severeClashes
	f.mildClashes += weight * other.mildClashes
	f.invertedCentres += weight * other.invertedCentres
	f.flippedPeptides += weight * other.flippedPeptides
}

// stereoFigures returns the figures of local geometry, against MD's means.
func (a *anatomy) stereoFigures(ctx context.Context, usual stereo, structures linalg.Matrix) (Figures, error) {
	each := make([]faults, structures.Rows)
	err := parallel.Each(ctx, structures.Rows, func(f int) {
		each[f] = a.faultsOf(structures.Row(f), usual)
	})
	if err != nil {
		return nil, err
	}
	var mean faults
	for _, found := range each {
		mean.addWeighted(1/float64(len(each)), found)
	}
	return Figures{
		"bond_rms":         math.Sqrt(mean.bondSquares),
		"angle_rms":        math.Sqrt(mean.angleSquares),
		"clashes_2.1":      mean.severeClashes,
		"clashes_2.5":      mean.mildClashes,
		"inverted_centres": mean.invertedCentres,
		"flipped_peptides": mean.flippedPeptides,
	}, nil
}
