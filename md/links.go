package md

import "github.com/ldfpg/ldfpg/internal/geom"

// longestStep is more than the distance between the CA atoms of two bonded residues.
const longestStep = 4.5

// link is a stretch of backbone that is not chosen, between two that are. It shows where they belong.
type link struct {
	from, to int   // the kept CA atoms at its ends
	path     []int // those and the CA atoms between, in the whole topology
}

// findLinks looks at the first frame.
func (c *cursor) findLinks() []link {
	var links []link
	for r := range len(c.Heavy.Residues) - 1 {
		l := link{from: c.Heavy.Find(r, "CA"), to: c.Heavy.Find(r+1, "CA")}
		if l.from < 0 || l.to < 0 || c.chains[r] != c.chains[r+1] {
			continue
		}
		for between := c.All.Atoms[c.Kept[l.from]].Residue; between <= c.All.Atoms[c.Kept[l.to]].Residue; between++ {
			if c.All.hasBackbone(between) {
				l.path = append(l.path, c.All.Find(between, "CA"))
			}
		}
		if len(l.path) <= 2 {
			continue
		}
		if _, unbroken := c.walk(l); unbroken {
			links = append(links, l)
		}
	}
	return links
}

// walk returns the vector from a link's first atom to its last, along the backbone of the stored frame.
func (c *cursor) walk(l link) (span geom.Vec, unbroken bool) {
	images := c.stored.Cell.lattice()
	at := func(k int) geom.Vec { return geom.At(c.stored.XYZ, c.file.part.position(l.path[k])) }
	for k := 1; k < len(l.path); k++ {
		step := at(k).Sub(at(k - 1))
		step = step.Add(images.shift(step))
		if !(step.Norm() < longestStep) {
			return span, false
		}
		span = span.Add(step)
	}
	return span, true
}

// findTornLink returns two pieces that the mended frame has elsewhere than the backbone between them leads, or nil.
func (c *cursor) findTornLink() *tear {
	if !c.stored.Cell.Periodic() {
		return nil
	}
	for _, l := range c.contacts.links {
		span, unbroken := c.walk(l)
		shift := span.Sub(geom.At(c.heavy.XYZ, l.to).Sub(geom.At(c.heavy.XYZ, l.from)))
		if unbroken && shift.Norm() > nearDistance {
			pieces, pieceOf := c.contacts.pieces, c.contacts.pieceOf
			return &tear{a: &pieces[pieceOf[l.from]], b: &pieces[pieceOf[l.to]], shift: shift, linked: true}
		}
	}
	return nil
}
