package periodic

import (
	"slices"

	"github.com/ldfpg/ldfpg/internal/geom"
)

// Distances between heavy atoms of two pieces.
const (
	touchDistance = 4.5 // under this, the pieces touch
	nearDistance  = 6.0 // under this, they are together
	apartDistance = 9.0 // over this, two atoms that showed them to be together no longer do
)

// Tear is two pieces that a mended frame has apart, and that belong together once the second is
// shifted by a vector of the lattice.
type Tear struct {
	A, B   *Piece
	Linked bool // a Link joins them; otherwise they touch
	shift  geom.Vec
}

// Mendable reports whether a Mender that had this frame as its first would put the pieces together.
func (t *Tear) Mendable(x []float32) bool {
	_, found := closePair(x, t.A.landmarks(), t.B.landmarks(), t.shift, landmarkContact)
	return found
}

// Contacts finds the tears in a series of mended frames. It sorts the pieces into groups that are
// together as the frame has them, and then searches for groups that touch through the cell's wall.
type Contacts struct {
	pieces  []Piece
	pieceOf []int  // by atom
	links   []Link // each keeps two pieces in one group for good
	// witnesses are pairs of close atoms that join two groups into one. They last from frame to
	// frame, so a complex that stays together costs one distance for each piece.
	witnesses [][2]int
	groups    groups
	extents   []box // by piece, in units of the cell's edges
}

// NewContacts prepares the search among a Mender's pieces.
func NewContacts(pieces []Piece, links []Link) *Contacts {
	atoms := 0
	for _, piece := range pieces {
		atoms += len(piece.Atoms)
	}
	c := &Contacts{
		pieces:  pieces,
		pieceOf: make([]int, atoms),
		links:   links,
		groups:  make(groups, len(pieces)),
		extents: make([]box, len(pieces)),
	}
	for i, piece := range pieces {
		for _, atom := range piece.Atoms {
			c.pieceOf[atom] = i
		}
	}
	return c
}

// FindTear returns a tear in the mended frame x, or nil.
func (c *Contacts) FindTear(x []float32, stored Stored) *Tear {
	if !stored.Cell.Periodic() {
		return nil
	}
	if tear := c.findTornLink(x, stored); tear != nil {
		return tear
	}
	return c.findTornContact(x, stored.Cell)
}

func (c *Contacts) findTornContact(x []float32, cell Cell) *Tear {
	if len(c.pieces) == 1 {
		return nil
	}
	c.regroup(x)
	if oneGroup := len(c.links)+len(c.witnesses) == len(c.pieces)-1; oneGroup {
		return nil
	}
	images := NewLattice(cell)
	reach := images.reachInEdges(nearDistance)
	// No simulation has so narrow a cell, and the search through it would take long.
	if max(reach.X, reach.Y, reach.Z) > 0.5 {
		return nil
	}
	c.measureExtents(x, &images)
	c.joinNearGroups(x, reach)
	for a, b := range c.groups.pairsApart {
		first, second := &c.pieces[a], &c.pieces[b]
		for _, shift := range images.shiftsToMeet(c.extents[a].grown(reach), c.extents[b]) {
			if _, found := closePair(x, first.Atoms, second.Atoms, shift, touchDistance); found {
				return &Tear{A: first, B: second, shift: shift}
			}
		}
	}
	return nil
}

// regroup makes the groups anew from the links, and from the witnesses that still hold.
func (c *Contacts) regroup(x []float32) {
	c.groups.reset()
	for _, link := range c.links {
		c.groups.join(c.pieceOf[link.From], c.pieceOf[link.To])
	}
	parted := func(pair [2]int) bool { return geom.Distance(x, pair[0], pair[1]) > apartDistance }
	c.witnesses = slices.DeleteFunc(c.witnesses, parted)
	for _, pair := range c.witnesses {
		c.groups.join(c.pieceOf[pair[0]], c.pieceOf[pair[1]])
	}
}

func (c *Contacts) measureExtents(x []float32, images *Lattice) {
	for i, piece := range c.pieces {
		extent := emptyBox()
		for _, atom := range piece.Atoms {
			extent.add(images.inEdges(geom.At(x, atom)))
		}
		c.extents[i] = extent
	}
}

// joinNearGroups finds new witnesses among the pieces as the frame has them.
func (c *Contacts) joinNearGroups(x []float32, reach geom.Vec) {
	var unshifted geom.Vec
	for a, b := range c.groups.pairsApart {
		if !c.extents[a].grown(reach).overlaps(c.extents[b]) {
			continue
		}
		pair, found := closePair(x, c.pieces[a].Atoms, c.pieces[b].Atoms, unshifted, nearDistance)
		if found {
			c.witnesses = append(c.witnesses, pair)
			c.groups.join(a, b)
		}
	}
}

// groups is a union-find structure. For each piece it has another piece of the same group, or the
// piece itself if that is the group's leader.
type groups []int

func (g groups) reset() {
	for piece := range g {
		g[piece] = piece
	}
}

func (g groups) join(a, b int) { g[g.leader(a)] = g.leader(b) }

func (g groups) leader(piece int) int {
	for g[piece] != piece {
		g[piece] = g[g[piece]] // shortens the way for the next search
		piece = g[piece]
	}
	return piece
}

// pairsApart yields every two pieces that are in different groups when their turn comes.
func (g groups) pairsApart(yield func(a, b int) bool) {
	for b := range g {
		for a := range b {
			if g.leader(a) == g.leader(b) {
				continue
			}
			if !yield(a, b) {
				return
			}
		}
	}
}
