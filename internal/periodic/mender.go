package periodic

import (
	"math"

	"github.com/ldfpg/ldfpg/internal/geom"
)

// landmarkContact is how close the landmarks of two pieces come if the pieces touch.
const landmarkContact = 9.0

// Molecules describes the atoms that a Mender makes whole.
type Molecules struct {
	// Bonded lists each atom's partners.
	Bonded [][]int
	// LongestBond is the distance past which two partners must be on opposite sides of the cell.
	LongestBond float64
	// IsLandmark picks the few atoms by which pieces are placed, such as a protein's CA atoms.
	IsLandmark func(atom int) bool
}

// Mender undoes the wrapping of molecules into a periodic cell. It joins each piece along its
// bonds, and then puts the pieces together as they were in the first frame.
type Mender struct {
	pieces      []Piece // each but the first is anchored to an earlier one
	longestBond float64
}

// Piece is a set of atoms joined by bonds: a chain, or a stretch of one between breaks.
type Piece struct {
	Atoms   []int // the lowest first
	parents []int // for each atom, an earlier one that it is bonded to; the first is its own
	// anchorPoints are the first atom and then the landmarks, so that every piece has one.
	anchorPoints []int
	anchor       anchor
}

func (p *Piece) landmarks() []int { return p.anchorPoints[1:] }

// anchor ties an atom of a piece to one of another, at the offset they had in the first frame.
// Close atoms make the offset short, so that it holds however the complex has turned.
type anchor struct {
	from, to int
	offset   geom.Vec
	cost     float64 // the lower, the better the anchor
}

// NewMender learns the pieces and their placement from the first frame, which it mends.
func NewMender(molecules Molecules, first []float32, cell Cell) *Mender {
	m := &Mender{longestBond: molecules.LongestBond}
	images := NewLattice(cell)
	seen := make([]bool, len(molecules.Bonded))
	for root := range seen {
		if seen[root] {
			continue
		}
		piece := growPiece(molecules, root, seen)
		piece.join(first, &images, m.longestBond)
		m.pieces = append(m.pieces, piece)
	}
	m.anchorPieces(first, &images)
	return m
}

// growPiece follows the bonds from an atom, breadth first, and marks what it reaches as seen.
func growPiece(molecules Molecules, root int, seen []bool) Piece {
	p := Piece{
		Atoms:        []int{root},
		parents:      []int{root},
		anchorPoints: []int{root},
		anchor:       anchor{cost: math.Inf(1)},
	}
	seen[root] = true
	for k := 0; k < len(p.Atoms); k++ {
		atom := p.Atoms[k]
		if molecules.IsLandmark(atom) {
			p.anchorPoints = append(p.anchorPoints, atom)
		}
		for _, partner := range molecules.Bonded[atom] {
			if !seen[partner] {
				seen[partner] = true
				p.Atoms = append(p.Atoms, partner)
				p.parents = append(p.parents, atom)
			}
		}
	}
	return p
}

// anchorPieces orders the pieces as a minimum spanning tree, by Prim's algorithm, and puts each in
// its place.
func (m *Mender) anchorPieces(x []float32, images *Lattice) {
	for next := 1; next < len(m.pieces); next++ {
		lastPlaced := &m.pieces[next-1]
		best := next
		for i := next; i < len(m.pieces); i++ {
			m.pieces[i].improveAnchor(lastPlaced, x, images)
			if m.pieces[i].anchor.cost < m.pieces[best].anchor.cost {
				best = i
			}
		}
		m.pieces[next], m.pieces[best] = m.pieces[best], m.pieces[next]
		m.pieces[next].place(x, images)
	}
}

// improveAnchor anchors the piece to a placed one, if that gives a better anchor than it has.
func (p *Piece) improveAnchor(placed *Piece, x []float32, images *Lattice) {
	for _, from := range placed.anchorPoints {
		for _, to := range p.anchorPoints {
			if candidate := newAnchor(x, images, from, to); candidate.cost < p.anchor.cost {
				p.anchor = candidate
			}
		}
	}
}

// newAnchor prefers atoms that touch as stored, and then atoms that touch through the cell's wall.
// Pieces that touch in neither way stay where the file puts them.
func newAnchor(x []float32, images *Lattice, from, to int) anchor {
	stored := geom.At(x, to).Sub(geom.At(x, from))
	a := anchor{from: from, to: to, offset: stored, cost: stored.Norm()}
	if a.cost < landmarkContact {
		return a
	}
	if image := images.Shortest(stored); image.Norm() < landmarkContact {
		a.offset = image
	}
	a.cost = landmarkContact + a.offset.Norm()
	return a
}

// Pieces returns the pieces, in the order in which they are placed.
func (m *Mender) Pieces() []Piece { return m.pieces }

// Mend makes a frame whole, in place.
func (m *Mender) Mend(x []float32, cell Cell) {
	if !cell.Periodic() {
		return
	}
	images := NewLattice(cell)
	for i := range m.pieces {
		m.pieces[i].join(x, &images, m.longestBond)
		if i > 0 {
			m.pieces[i].place(x, &images)
		}
	}
}

// join moves each atom to its image nearest to its parent.
func (p *Piece) join(x []float32, images *Lattice, longestBond float64) {
	longestSquared := longestBond * longestBond
	for k, atom := range p.Atoms {
		at := geom.At(x, atom)
		bond := at.Sub(geom.At(x, p.parents[k]))
		if bond.Dot(bond) > longestSquared {
			geom.Set(x, atom, at.Add(images.shift(bond)))
		}
	}
}

// place moves the whole piece to the image in which its anchor is nearest to its first offset.
func (p *Piece) place(x []float32, images *Lattice) {
	offset := geom.At(x, p.anchor.to).Sub(geom.At(x, p.anchor.from))
	shift := images.shift(offset.Sub(p.anchor.offset))
	for _, atom := range p.Atoms {
		geom.Set(x, atom, geom.At(x, atom).Add(shift))
	}
}
