package md

import "slices"

// Joint places its last atom from the three before it, by a length, an angle and a torsion.
type Joint struct {
	Atoms [4]int
	// Free says that the torsion turns. The others only vibrate: they set a branch or close a ring.
	Free bool
}

// Tree describes a protein in internal coordinates. Every atom is in one root or ends one joint.
type Tree struct {
	// Roots are N, CA and C of the first residue of each unbroken stretch of backbone.
	Roots [][3]int
	// Joints come after those that place their first three atoms.
	Joints []Joint
	// Stretch numbers each residue's root. A residue without a backbone of its own has that of a neighbour.
	Stretch []int
}

// Free returns the torsions that turn.
func (t *Tree) Free() (torsions [][4]int) {
	for _, j := range t.Joints {
		if j.Free {
			torsions = append(torsions, j.Atoms)
		}
	}
	return torsions
}

type treeBuilder struct {
	*Protein
	Tree
	placed, branched []bool
	before           [][2]int // the atoms from which, with this one, its next neighbour is placed
	order            []int
}

// Tree grows the backbone first and the chi angles next, so that every named torsion is a free joint.
// It has no roots, and no joints, if no residue has N, CA and C.
func (p *Protein) Tree() *Tree {
	n := len(p.Atoms)
	b := &treeBuilder{Protein: p, placed: make([]bool, n), branched: make([]bool, n), before: make([][2]int, n)}
	anchors := b.growBackbone()
	if len(b.Roots) == 0 {
		return &b.Tree
	}
	for _, t := range p.Torsions() {
		if t.Kind >= Chi1 && t.Kind <= Chi5 && b.placed[t.Atoms[1]] {
			b.grow(t.Atoms[1], t.Atoms[2], false)
			b.grow(t.Atoms[2], t.Atoms[3], true)
		}
	}
	done := b.growRest(0)
	for atom, a := range p.Atoms {
		if !b.placed[atom] { // bonded to nothing that is placed, so it rides on the nearest backbone
			b.grow(anchors[a.Residue], atom, false)
			done = b.growRest(done)
		}
	}
	return &b.Tree
}

// growBackbone returns the CA atom that each residue has, or that the nearest one before it has.
func (b *treeBuilder) growBackbone() (anchors []int) {
	previous, anchor := -1, -1
	for r := range b.Residues {
		n, ca, c := b.Find(r, "N"), b.Find(r, "CA"), b.Find(r, "C")
		switch {
		case min(n, ca, c) < 0:
			previous = -1
		case previous >= 0 && slices.Contains(b.Bonded[previous], n):
			b.grow(previous, n, true)
			b.grow(n, ca, true)
			b.grow(ca, c, true)
			previous, anchor = c, ca
		default:
			b.Roots, b.order = append(b.Roots, [3]int{n, ca, c}), append(b.order, n, ca, c)
			b.placed[n], b.placed[ca], b.placed[c], b.branched[ca] = true, true, true, true
			b.before[n], b.before[ca], b.before[c] = [2]int{c, ca}, [2]int{c, n}, [2]int{n, ca}
			previous, anchor = c, ca
		}
		anchors, b.Stretch = append(anchors, anchor), append(b.Stretch, max(0, len(b.Roots)-1))
	}
	for r := 0; len(b.Roots) > 0 && anchors[r] < 0; r++ {
		anchors[r] = b.Roots[0][1]
	}
	return anchors
}

// growRest follows the bonds of the placed atoms from the given one on, and returns how many are placed.
func (b *treeBuilder) growRest(from int) int {
	for ; from < len(b.order); from++ {
		atom := b.order[from]
		for _, next := range b.Bonded[atom] {
			own, other := b.Atoms[atom].Residue, b.Atoms[next].Residue
			if !b.placed[next] && (own == other || !b.hasBackbone(other)) {
				b.Stretch[other] = b.Stretch[own]
				b.grow(atom, next, !b.inRing(b.before[atom][1], atom))
			}
		}
	}
	return from
}

// grow places an atom from a neighbour. Only a neighbour's first branch can turn; the others follow it.
func (b *treeBuilder) grow(from, atom int, turns bool) {
	if b.placed[atom] {
		return
	}
	before := b.before[from]
	b.Joints = append(b.Joints, Joint{[4]int{before[0], before[1], from, atom}, turns && !b.branched[from]})
	b.placed[atom], b.before[atom], b.order = true, [2]int{before[1], from}, append(b.order, atom)
	if !b.branched[from] {
		b.branched[from], b.before[from][0] = true, atom
	}
}

// inRing reports whether the bond from first to last is in a ring within their residue. A turn about the
// bond from CA to N counts as free all the same, as it is in the backbone.
func (b *treeBuilder) inRing(first, last int) bool {
	if b.Atoms[last].Name == "N" {
		return false
	}
	reached := []int{first}
	for i := 0; i < len(reached); i++ {
		for _, next := range b.Bonded[reached[i]] {
			if next == last && i > 0 {
				return true
			}
			if next != last && b.Atoms[next].Residue == b.Atoms[last].Residue && !slices.Contains(reached, next) {
				reached = append(reached, next)
			}
		}
	}
	return false
}
