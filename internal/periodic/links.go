package periodic

import "github.com/ldfpg/ldfpg/internal/geom"

// longestHop is more than the distance between consecutive landmarks of an unbroken chain.
const longestHop = 4.5

// Link is a stretch of a chain that is left out, between two pieces that are kept. It shows where
// those belong.
type Link struct {
	From, To int   // the landmarks at its ends, as atoms of the mended frame
	Path     []int // those and the landmarks between them, as atoms of the stored frame
}

// Walk returns the vector from the link's first atom to its last, along its path in a stored frame.
func (l Link) Walk(stored Stored) (span geom.Vec, unbroken bool) {
	images := NewLattice(stored.Cell)
	for k := 1; k < len(l.Path); k++ {
		from, to := stored.At(l.Path[k-1]), stored.At(l.Path[k])
		hop := images.Shortest(to.Sub(from))
		short := hop.Norm() < longestHop // false for NaN too
		if !short {
			return geom.Vec{}, false
		}
		span = span.Add(hop)
	}
	return span, true
}

// findTornLink returns two pieces that the mended frame has elsewhere than their link leads, or nil.
func (c *Contacts) findTornLink(x []float32, stored Stored) *Tear {
	for _, link := range c.links {
		span, unbroken := link.Walk(stored)
		if !unbroken {
			continue
		}
		mendedSpan := geom.At(x, link.To).Sub(geom.At(x, link.From))
		if shift := span.Sub(mendedSpan); shift.Norm() > nearDistance {
			return &Tear{
				A:      &c.pieces[c.pieceOf[link.From]],
				B:      &c.pieces[c.pieceOf[link.To]],
				Linked: true,
				shift:  shift,
			}
		}
	}
	return nil
}
