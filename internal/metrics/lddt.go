package metrics

import (
	"math"
	"slices"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/md"
)

// lddtRadius is how near two atoms must be in the reference structure to count, in Å.
const lddtRadius = 15.0

// lddt scores structures by how well they keep the distances of a protein's reference structure.
// The pairs are grouped by the scores that they count for, so that each is measured only once.
type lddt struct {
	atoms, backboneAtoms int
	pairs                map[pairClass][]fan
}

// pairClass says which scores a pair of atoms counts for.
type pairClass struct {
	backbone bool // both atoms are in it
	alphas   bool // both are CA atoms
	// The usual scores take the pairs from different residues.
	otherResidue bool
	// The paper's take those at least two places apart: among all atoms, or within the backbone.
	apartInAll, apartInBackbone bool
}

// fan is the pairs of a class that have the same first atom.
type fan struct {
	from      int32
	to        []int32
	distances []float32 // in the reference structure
}

func newLDDT(p *md.Protein, backbone []int) *lddt {
	l := &lddt{atoms: len(p.Atoms), backboneAtoms: len(backbone), pairs: map[pairClass][]fan{}}
	placeInBackbone := slices.Repeat([]int{-1}, len(p.Atoms))
	for place, atom := range backbone {
		placeInBackbone[atom] = place
	}
	for i, partners := range nearbyAtoms(p) {
		for _, partner := range partners {
			j := int(partner)
			distance := geom.Distance(p.Reference, i, j)
			if distance <= lddtRadius {
				l.addPair(classify(p, placeInBackbone, i, j), i, j, distance)
			}
		}
	}
	return l
}

// nearbyAtoms returns, for each atom and in order, the later atoms that may be within the radius.
// The search measures in single precision, so it goes a little further.
func nearbyAtoms(p *md.Protein) [][]int32 {
	nearby := make([][]int32, len(p.Atoms))
	geom.Pairs(p.Reference, lddtRadius+0.01, func(i, j int, _ float64) {
		nearby[i] = append(nearby[i], int32(j))
	})
	for _, partners := range nearby {
		slices.Sort(partners)
	}
	return nearby
}

func classify(p *md.Protein, placeInBackbone []int, i, j int) pairClass {
	first, second := &p.Atoms[i], &p.Atoms[j]
	inBackbone := placeInBackbone[i] >= 0 && placeInBackbone[j] >= 0
	return pairClass{
		backbone:        inBackbone,
		alphas:          first.Name == "CA" && second.Name == "CA",
		otherResidue:    first.Residue != second.Residue,
		apartInAll:      j-i >= 2,
		apartInBackbone: inBackbone && placeInBackbone[j]-placeInBackbone[i] >= 2,
	}
}

// addPair takes the pairs in the order of their first atoms.
func (l *lddt) addPair(class pairClass, from, to int, distance float64) {
	fans := l.pairs[class]
	if len(fans) == 0 || fans[len(fans)-1].from != int32(from) {
		fans = append(fans, fan{from: int32(from)})
		l.pairs[class] = fans
	}
	last := &fans[len(fans)-1]
	last.to = append(last.to, int32(to))
	last.distances = append(last.distances, float32(distance))
}

// tally counts pairs in its lower 32 bits, and in its upper ones the thresholds that they meet.
// One addition thus updates both counts.
type tally uint64

const (
	onePair      tally = 1
	oneThreshold tally = 1 << 32
)

// score returns the fraction of the four thresholds that the mean pair meets.
func (t tally) score() float64 {
	met, pairs := t/oneThreshold, t%oneThreshold
	return float64(met) / 4 / float64(pairs)
}

// tallyByChange gives the tally of a pair whose distance has changed by so many whole half Å.
// The thresholds are 0.5, 1, 2 and 4 Å.
var tallyByChange = [...]tally{
	onePair + 4*oneThreshold, // under 0.5 Å
	onePair + 3*oneThreshold, // under 1 Å
	onePair + 2*oneThreshold,
	onePair + 2*oneThreshold, // under 2 Å
	onePair + oneThreshold,
	onePair + oneThreshold,
	onePair + oneThreshold,
	onePair + oneThreshold, // under 4 Å
	onePair,
}

// tallyFans returns the tally of some pairs, and adds each pair to both of its atoms' tallies.
func tallyFans(x []float32, fans []fan, byAtom []tally) tally {
	const largestChange = uint(len(tallyByChange) - 1)
	var total tally
	for _, f := range fans {
		px, py, pz := x[3*f.from], x[3*f.from+1], x[3*f.from+2]
		var ofFan tally
		for k, to := range f.to {
			q := x[3*to : 3*to+3]
			dx, dy, dz := q[0]-px, q[1]-py, q[2]-pz
			distance := float32(math.Sqrt(float64(dx*dx + dy*dy + dz*dz)))
			change := math.Abs(float64(distance - f.distances[k]))
			halves := uint(int(2 * change)) // converting to int first is quicker
			ofPair := tallyByChange[min(halves, largestChange)]
			ofFan += ofPair
			byAtom[to] += ofPair
		}
		total += ofFan
		byAtom[f.from] += ofFan
	}
	return total
}

// figures returns a structure's scores. The usual ones are means over pairs, and the paper's are
// means over atoms.
func (l *lddt) figures(x []float32) Figures {
	var all, backbone, alphas tally
	paperAll := make([]tally, l.atoms)
	paperBackbone := make([]tally, l.atoms)
	byAtom := make([]tally, l.atoms)
	for class, fans := range l.pairs {
		clear(byAtom)
		total := tallyFans(x, fans, byAtom)
		if class.otherResidue {
			all += total
		}
		if class.otherResidue && class.backbone {
			backbone += total
		}
		if class.otherResidue && class.alphas {
			alphas += total
		}
		if class.apartInAll {
			addTallies(paperAll, byAtom)
		}
		if class.apartInBackbone {
			addTallies(paperBackbone, byAtom)
		}
	}
	return Figures{
		"lddt_all":       all.score(),
		"lddt_bb":        backbone.score(),
		"lddt_ca":        alphas.score(),
		"lddt_paper_all": meanOverAtoms(paperAll, l.atoms),
		"lddt_paper_bb":  meanOverAtoms(paperBackbone, l.backboneAtoms),
	}
}

func addTallies(sums, more []tally) {
	for atom, t := range more {
		sums[atom] += t
	}
}

// meanOverAtoms returns the mean score of so many atoms. One that is in no pair scores 0.
func meanOverAtoms(byAtom []tally, atoms int) float64 {
	mean := 0.0
	for _, t := range byAtom {
		if t > 0 {
			mean += t.score() / float64(atoms)
		}
	}
	return mean
}
