package chemistry

import "github.com/ldfpg/ldfpg/internal/formats/codec"

// Topology is a file's list of atoms and residues, with methods for what their names mean.
type Topology codec.Topology

// Describe names an atom for people, as in "CA of TRP A 6".
func (t *Topology) Describe(atom int) string { return (*codec.Topology)(t).Describe(atom) }

// Find returns the residue's atom with the first of the names that it has, or -1.
func (t *Topology) Find(residue int, names ...string) int {
	r := t.Residues[residue]
	for _, name := range names {
		for i := r.First; i < r.End; i++ {
			if t.Atoms[i].Name == name {
				return i
			}
		}
	}
	return -1
}

// IsProtein reports whether a residue is a standard amino acid, a cap, or anything else with a
// backbone.
func (t *Topology) IsProtein(residue int) bool {
	name := t.Residues[residue].Name
	return isStandard(name) || IsCap(name) || t.HasBackbone(residue)
}

// HasBackbone reports whether a residue has the atoms N, CA and C.
func (t *Topology) HasBackbone(residue int) bool {
	return t.Has(residue, "N") && t.Has(residue, "CA") && t.Has(residue, "C")
}

// Has reports whether a residue has an atom with any of the names.
func (t *Topology) Has(residue int, names ...string) bool { return t.Find(residue, names...) >= 0 }

// HeavyElement returns an atom's element, or "" for hydrogens and massless sites.
func (t *Topology) HeavyElement(atom int) string {
	return elementByName(t.Atoms[atom].Name, t.Atoms[atom].Element)
}

// IsHeavy reports whether an atom is neither a hydrogen nor a massless site.
func (t *Topology) IsHeavy(atom int) bool { return t.HeavyElement(atom) != "" }

// HeavyAtoms returns the heavy atoms of a residue.
func (t *Topology) HeavyAtoms(residue int) []int {
	var atoms []int
	for i := t.Residues[residue].First; i < t.Residues[residue].End; i++ {
		if t.IsHeavy(i) {
			atoms = append(atoms, i)
		}
	}
	return atoms
}

// NamesFor returns the names that an atom may have in other files, its own first.
func (t *Topology) NamesFor(atom int) []string {
	a := t.Atoms[atom]
	return possibleNames(a.Name, t.Residues[a.Residue].Name)
}
