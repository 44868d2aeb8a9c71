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
	// Stretch numbers each residue's root. A residue without a backbone of its own has that of a
	// neighbour.
	Stretch []int
}

// Free returns the torsions that turn.
func (t *Tree) Free() (torsions [][4]int) {
	for _, joint := range t.Joints {
		if joint.Free {
			torsions = append(torsions, joint.Atoms)
		}
	}
	return torsions
}

// Tree grows the backbone first and the chi angles next, so that every named torsion is a free
// joint. It has no roots, and no joints, if no residue has N, CA and C.
func (p *Protein) Tree() *Tree {
	b := &treeBuilder{Protein: p, nodes: make([]treeNode, len(p.Atoms))}
	b.growBackbone()
	if len(b.tree.Roots) == 0 {
		return &b.tree
	}
	b.growChiAngles()
	b.followBonds()
	b.growLooseAtoms()
	return &b.tree
}

// treeNode is the state of one atom while the tree grows.
type treeNode struct {
	placed   bool
	branched bool // an atom has been placed from this one
	// The next atom that is placed from this one has its angle from parent, and its torsion from
	// reference. That is the parent's parent for the first branch, and the first branch for others.
	parent, reference int
}

type treeBuilder struct {
	*Protein
	tree     Tree
	nodes    []treeNode
	order    []int // the atoms that are placed, in that order
	followed int   // how many of those have had their bonds followed
}

// The two kinds of joint, for grow.
const (
	turning = true
	rigid   = false
)

func (b *treeBuilder) growBackbone() {
	previousC := -1
	for r := range b.Residues {
		n, ca, c := b.Find(r, "N"), b.Find(r, "CA"), b.Find(r, "C")
		switch {
		case !b.chemistry().HasBackbone(r):
			previousC = -1
		case previousC >= 0 && slices.Contains(b.Bonded[previousC], n):
			b.grow(previousC, n, turning)
			b.grow(n, ca, turning)
			b.grow(ca, c, turning)
			previousC = c
		default:
			b.addRoot(n, ca, c)
			previousC = c
		}
		lastRoot := max(0, len(b.tree.Roots)-1)
		b.tree.Stretch = append(b.tree.Stretch, lastRoot)
	}
}

func (b *treeBuilder) addRoot(n, ca, c int) {
	b.tree.Roots = append(b.tree.Roots, [3]int{n, ca, c})
	b.order = append(b.order, n, ca, c)
	b.nodes[n] = treeNode{placed: true, parent: ca, reference: c}
	b.nodes[ca] = treeNode{placed: true, branched: true, parent: n, reference: c}
	b.nodes[c] = treeNode{placed: true, parent: ca, reference: n}
}

func (b *treeBuilder) growChiAngles() {
	for _, torsion := range b.Torsions() {
		atoms := torsion.Atoms
		if torsion.Kind.isChi() && b.nodes[atoms[1]].placed {
			b.grow(atoms[1], atoms[2], rigid)
			b.grow(atoms[2], atoms[3], turning)
		}
	}
}

// followBonds places all that bonds lead to from the placed atoms. It enters another residue only
// if that has no backbone, so that no cross-link carries a side chain.
func (b *treeBuilder) followBonds() {
	for b.followed < len(b.order) {
		atom := b.order[b.followed]
		b.followed++
		residue := b.Atoms[atom].Residue
		for _, partner := range b.Bonded[atom] {
			if b.nodes[partner].placed {
				continue
			}
			other := b.Atoms[partner].Residue
			if other != residue && b.chemistry().HasBackbone(other) {
				continue
			}
			b.tree.Stretch[other] = b.tree.Stretch[residue]
			turns := !b.inRing(b.nodes[atom].parent, atom)
			b.grow(atom, partner, turns)
		}
	}
}

// growLooseAtoms places the atoms that are bonded to nothing that is placed. Each is carried by the
// CA of its own residue or of the nearest one before it, and failing that by the first root's.
func (b *treeBuilder) growLooseAtoms() {
	carriers := make([]int, len(b.Residues))
	carrier := b.tree.Roots[0][1]
	for r := range b.Residues {
		if b.chemistry().HasBackbone(r) {
			carrier = b.Find(r, "CA")
		}
		carriers[r] = carrier
	}
	for i, atom := range b.Atoms {
		if !b.nodes[i].placed {
			b.grow(carriers[atom.Residue], i, rigid)
			b.followBonds()
		}
	}
}

// grow places an atom from a placed one, unless it has its place already. Only the first branch of
// an atom can turn, and the others keep their angle to it.
func (b *treeBuilder) grow(from, atom int, turns bool) {
	if b.nodes[atom].placed {
		return
	}
	stem := &b.nodes[from]
	b.tree.Joints = append(b.tree.Joints, Joint{
		Atoms: [4]int{stem.reference, stem.parent, from, atom},
		Free:  turns && !stem.branched,
	})
	b.nodes[atom] = treeNode{placed: true, parent: from, reference: stem.parent}
	b.order = append(b.order, atom)
	if !stem.branched {
		stem.branched = true
		stem.reference = atom
	}
}

// inRing reports whether the bond from first to last is in a ring within their residue. A turn
// about the bond from CA to N counts as free all the same, as it is in the backbone.
func (b *treeBuilder) inRing(first, last int) bool {
	if b.Atoms[last].Name == "N" {
		return false
	}
	residue := b.Atoms[last].Residue
	// The search is for another way from first to last than their own bond.
	reached := []int{first}
	for i := 0; i < len(reached); i++ {
		for _, next := range b.Bonded[reached[i]] {
			if next == last {
				if reached[i] != first {
					return true
				}
				continue
			}
			if b.Atoms[next].Residue == residue && !slices.Contains(reached, next) {
				reached = append(reached, next)
			}
		}
	}
	return false
}
