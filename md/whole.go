package md

import (
	"math"

	"github.com/ldfpg/ldfpg/internal/geom"
)

// contactDistance is how close the CA atoms of two chains come if the chains touch.
const contactDistance = 9.0

// mender undoes the wrapping of a protein into a periodic cell.
type mender struct {
	pieces []piece // each is anchored to an earlier one
}

// piece is a set of atoms joined by bonds: a chain, or a stretch between breaks.
type piece struct {
	atoms   []int
	parents []int // for each atom, an earlier one that it is bonded to; the first is its own
	anchor  anchor
}

// anchor ties an atom of a piece to one of another, at the offset they had in the first frame.
// Close atoms make the offset short, so that it holds however the complex has turned.
type anchor struct {
	from, to int
	offset   geom.Vec
	cost     float64
}

// newMender learns the pieces and their placement from the first frame, which it mends.
func newMender(t *Topology, bonds [][2]int, first *Frame) *mender {
	m, images := &mender{}, first.Cell.lattice()
	bonded, seen := adjacency(len(t.Atoms), bonds), make([]bool, len(t.Atoms))
	for root := range t.Atoms {
		if seen[root] {
			continue
		}
		seen[root] = true
		p := piece{atoms: []int{root}, parents: []int{root}, anchor: anchor{cost: math.Inf(1)}}
		for k := 0; k < len(p.atoms); k++ {
			for _, next := range bonded[p.atoms[k]] {
				if !seen[next] {
					seen[next] = true
					p.atoms, p.parents = append(p.atoms, next), append(p.parents, p.atoms[k])
				}
			}
		}
		p.join(first.XYZ, &images)
		m.pieces = append(m.pieces, p)
	}
	m.anchorPieces(t, first.XYZ, &images)
	return m
}

// anchorPieces orders the pieces as a minimum spanning tree, and puts each in its place.
func (m *mender) anchorPieces(t *Topology, x []float32, images *lattice) {
	marks := make([][]int, len(t.Atoms)) // by a piece's first atom
	for _, p := range m.pieces {
		for k, atom := range p.atoms {
			if k == 0 || t.Atoms[atom].Name == "CA" {
				marks[p.atoms[0]] = append(marks[p.atoms[0]], atom)
			}
		}
	}
	for placed := 1; placed < len(m.pieces); placed++ {
		best := placed
		for i := placed; i < len(m.pieces); i++ {
			p := &m.pieces[i]
			for _, from := range marks[m.pieces[placed-1].atoms[0]] {
				for _, to := range marks[p.atoms[0]] {
					if a := newAnchor(x, images, from, to); a.cost < p.anchor.cost {
						p.anchor = a
					}
				}
			}
			if p.anchor.cost < m.pieces[best].anchor.cost {
				best = i
			}
		}
		m.pieces[placed], m.pieces[best] = m.pieces[best], m.pieces[placed]
		m.pieces[placed].place(x, images)
	}
}

// newAnchor prefers atoms that touch as stored, then atoms that touch through the cell's wall.
// Chains that touch in neither way stay where the file puts them.
func newAnchor(x []float32, images *lattice, from, to int) anchor {
	stored := geom.At(x, to).Sub(geom.At(x, from))
	if length := stored.Norm(); length < contactDistance {
		return anchor{from, to, stored, length}
	}
	if image := stored.Add(images.shift(stored)); image.Norm() < contactDistance {
		return anchor{from, to, image, contactDistance + image.Norm()}
	}
	return anchor{from, to, stored, contactDistance + stored.Norm()}
}

func (m *mender) mend(f *Frame) {
	if !f.Cell.Periodic() {
		return
	}
	images := f.Cell.lattice()
	for i := range m.pieces {
		m.pieces[i].join(f.XYZ, &images)
		if i > 0 {
			m.pieces[i].place(f.XYZ, &images)
		}
	}
}

func (p *piece) join(x []float32, images *lattice) {
	for k, atom := range p.atoms {
		at := geom.At(x, atom)
		if d := at.Sub(geom.At(x, p.parents[k])); d.Dot(d) > longestBond*longestBond {
			geom.Set(x, atom, at.Add(images.shift(d)))
		}
	}
}

func (p *piece) place(x []float32, images *lattice) {
	shift := images.shift(geom.At(x, p.anchor.to).Sub(geom.At(x, p.anchor.from)).Sub(p.anchor.offset))
	for _, atom := range p.atoms {
		geom.Set(x, atom, geom.At(x, atom).Add(shift))
	}
}
