package md

import (
	"math"
	"slices"

	"github.com/ldfpg/ldfpg/internal/geom"
)

// Distances between heavy atoms of two molecules.
const (
	touchDistance = 4.5 // they touch
	nearDistance  = 6.0 // they are together
	apartDistance = 9.0 // two atoms that showed them to be together no longer do
)

// contacts finds pieces that lie apart in a mended frame, and yet touch through the cell's wall.
type contacts struct {
	pieces  []piece
	pieceOf []int  // by atom
	links   []link // each joins two pieces into one group for good
	// witnesses are pairs of atoms that join pieces into groups. They last from frame to frame, so a complex
	// that stays together costs one distance for each piece.
	witnesses [][2]int
	group     []int // by piece: another of its group, or itself for the one that stands for the group
	extents   []box // by piece, in units of the cell's edges
}

// tear is two pieces that belong together once the second is shifted by a vector of the lattice.
type tear struct {
	a, b   *piece
	shift  geom.Vec
	linked bool // they are joined by a link; otherwise they touch
}

func newContacts(pieces []piece, links []link, atoms int) *contacts {
	c := &contacts{pieces: pieces, links: links, pieceOf: make([]int, atoms)}
	c.group = make([]int, len(pieces))
	c.extents = make([]box, len(pieces))
	for i, p := range pieces {
		for _, atom := range p.atoms {
			c.pieceOf[atom] = i
		}
	}
	return c
}

// findTear returns a tear in a frame, or nil.
func (c *contacts) findTear(f *Frame) *tear {
	if len(c.pieces) == 1 || !f.Cell.Periodic() {
		return nil
	}
	c.regroup(f.XYZ)
	if len(c.links)+len(c.witnesses) == len(c.pieces)-1 {
		return nil
	}
	images := f.Cell.lattice()
	perAngstrom := geom.Vec{X: images.duals[0].Norm(), Y: images.duals[1].Norm(), Z: images.duals[2].Norm()}
	reach := perAngstrom.Scale(nearDistance)  // in units of the cell's edges
	if max(reach.X, reach.Y, reach.Z) > 0.5 { // no simulation has so narrow a cell
		return nil
	}
	c.measure(f.XYZ, &images)
	for a, b := range c.pairsApart {
		if !c.extents[a].grown(reach).overlaps(c.extents[b]) {
			continue
		}
		pair, found := closePair(f.XYZ, c.pieces[a].atoms, c.pieces[b].atoms, geom.Vec{}, nearDistance)
		if found {
			c.witnesses = append(c.witnesses, pair)
			c.join(a, b)
		}
	}
	for a, b := range c.pairsApart {
		for _, shift := range images.shiftsToMeet(c.extents[a].grown(reach), c.extents[b]) {
			if _, found := closePair(f.XYZ, c.pieces[a].atoms, c.pieces[b].atoms, shift, touchDistance); found {
				return &tear{a: &c.pieces[a], b: &c.pieces[b], shift: shift}
			}
		}
	}
	return nil
}

// regroup makes the groups anew from the links, and the witnesses that still hold.
func (c *contacts) regroup(x []float32) {
	for i := range c.group {
		c.group[i] = i
	}
	for _, l := range c.links {
		c.join(c.pieceOf[l.from], c.pieceOf[l.to])
	}
	parted := func(w [2]int) bool { return geom.Distance(x, w[0], w[1]) > apartDistance }
	c.witnesses = slices.DeleteFunc(c.witnesses, parted)
	for _, w := range c.witnesses {
		c.join(c.pieceOf[w[0]], c.pieceOf[w[1]])
	}
}

func (c *contacts) join(a, b int) { c.group[c.leader(a)] = c.leader(b) }

func (c *contacts) leader(piece int) int {
	for c.group[piece] != piece {
		c.group[piece] = c.group[c.group[piece]]
		piece = c.group[piece]
	}
	return piece
}

// pairsApart yields every two pieces that are in different groups.
func (c *contacts) pairsApart(yield func(a, b int) bool) {
	for b := range c.pieces {
		for a := range b {
			if c.leader(a) != c.leader(b) && !yield(a, b) {
				return
			}
		}
	}
}

func (c *contacts) measure(x []float32, images *lattice) {
	for i, p := range c.pieces {
		extent := emptyBox()
		for _, atom := range p.atoms {
			at := geom.At(x, atom)
			extent.add(geom.Vec{X: at.Dot(images.duals[0]), Y: at.Dot(images.duals[1]), Z: at.Dot(images.duals[2])})
		}
		c.extents[i] = extent
	}
}

// shiftsToMeet returns the vectors of the lattice, other than zero, that make b overlap a.
// The boxes are in units of the cell's edges.
func (l *lattice) shiftsToMeet(a, b box) []geom.Vec {
	var shifts []geom.Vec
	least := a.low.Sub(b.high)
	most := a.high.Sub(b.low)
	for i := int(math.Ceil(least.X)); float64(i) <= most.X; i++ {
		for j := int(math.Ceil(least.Y)); float64(j) <= most.Y; j++ {
			for k := int(math.Ceil(least.Z)); float64(k) <= most.Z; k++ {
				if i != 0 || j != 0 || k != 0 {
					shift := l.edges[0].Scale(float64(i)).Add(l.edges[1].Scale(float64(j)))
					shifts = append(shifts, shift.Add(l.edges[2].Scale(float64(k))))
				}
			}
		}
	}
	return shifts
}

// closePair returns an atom of a and one of b that are within a distance once b is shifted. It drops the atoms that
// are far from the other side's box and halves the rest, so it tries few pairs.
func closePair(x []float32, a, b []int, shift geom.Vec, distance float64) (pair [2]int, found bool) {
	const fewPairs = 256
	a = nearBox(x, a, b, shift, distance)
	b = nearBox(x, b, a, shift.Scale(-1), distance)
	if len(a)*len(b) <= fewPairs {
		for _, i := range a {
			for _, j := range b {
				if geom.At(x, j).Add(shift).Sub(geom.At(x, i)).Norm() < distance {
					return [2]int{i, j}, true
				}
			}
		}
		return pair, false
	}
	if len(a) < len(b) {
		a, b = b, a
		shift = shift.Scale(-1)
	}
	pair, found = closePair(x, a[:len(a)/2], b, shift, distance)
	if found {
		return pair, true
	}
	return closePair(x, a[len(a)/2:], b, shift, distance)
}

// nearBox returns those atoms that are within a distance of the box around the others, once these are shifted.
func nearBox(x []float32, atoms, others []int, shift geom.Vec, distance float64) []int {
	around := emptyBox()
	for _, atom := range others {
		around.add(geom.At(x, atom).Add(shift))
	}
	around = around.grown(geom.Vec{X: distance, Y: distance, Z: distance})
	var near []int
	for _, atom := range atoms {
		at := geom.At(x, atom)
		if around.overlaps(box{at, at}) {
			near = append(near, atom)
		}
	}
	return near
}
