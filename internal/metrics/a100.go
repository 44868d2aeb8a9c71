package metrics

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/ldfpg/ldfpg/md"
)

// A100 says where a receptor has the ten positions of the index, in one of three ways.
type A100 struct {
	Preset  string        `json:"preset,omitempty" oneof:"d2r" doc:"the dopamine D2 receptor of the LD-FPG paper"`
	Pairs   *[5][2]string `json:"pairs,omitempty" doc:"the residues 1.53 and 7.55, 2.50 and 3.37, 3.42 and 4.42, 5.66 and 6.34, 6.58 and 7.35"`
	Anchors *[7]string    `json:"anchors,omitempty" doc:"the residues 1.50 to 7.50; the others are counted from them along the chain"`
}

// helixPosition is a Ballesteros-Weinstein number: 6.58 is place 58 of helix 6.
type helixPosition struct{ helix, place int }

// anchorPlace is the place of each helix's most conserved residue.
const anchorPlace = 50

func (p helixPosition) String() string { return fmt.Sprintf("%d.%d", p.helix, p.place) }

const a100Constant = 278.88

// a100Terms are the five distances of the index.
var a100Terms = [5]struct {
	weight    float64
	positions [2]helixPosition
}{
	{weight: -14.43, positions: [2]helixPosition{{1, 53}, {7, 55}}},
	{weight: -7.62, positions: [2]helixPosition{{2, 50}, {3, 37}}},
	{weight: 9.11, positions: [2]helixPosition{{3, 42}, {4, 42}}},
	{weight: -6.32, positions: [2]helixPosition{{5, 66}, {6, 34}}},
	{weight: -5.22, positions: [2]helixPosition{{6, 58}, {7, 35}}},
}

// d2rPairs are those positions in the paper's receptor. The paper does not list its residues. Of
// the two that could be 6.58, only ILE 232 gives the mean that it reports for its MD.
var d2rPairs = [5][2]string{
	{"VAL 24", "THR 263"},
	{"ASP 49", "THR 88"},
	{"ASN 93", "VAL 121"},
	{"ARG 186", "THR 207"},
	{"ILE 232", "TYR 243"},
}

func (a *A100) resolve(t *md.Topology) (*Variable, error) {
	if !exactlyOne(a.Preset != "", a.Pairs != nil, a.Anchors != nil) {
		return nil, errors.New("a100 needs exactly one of preset, pairs and anchors")
	}
	sum := distanceSum{constant: a100Constant}
	var warnings []string
	for i, term := range a100Terms {
		pair := weightedPair{weight: term.weight}
		for end := range pair.atoms {
			atom, warning, err := a.find(t, i, end)
			if err != nil {
				return nil, err
			}
			if warning != "" {
				warnings = append(warnings, warning)
			}
			pair.atoms[end] = atom
		}
		sum.terms = append(sum.terms, pair)
	}
	return &Variable{Formula: sum.formula(t), Warnings: warnings, Measure: sum.measure}, nil
}

// find returns the atom at one end of one of the five distances.
func (a *A100) find(t *md.Topology, term, end int) (atom int, warning string, err error) {
	switch {
	case a.Anchors != nil:
		position := a100Terms[term].positions[end]
		return countFromAnchor(t, a.Anchors[position.helix-1], position)
	case a.Pairs != nil:
		atom, err = findAtom(t, a.Pairs[term][end])
	default:
		atom, err = findInPreset(t, d2rPairs[term][end])
	}
	return atom, "", err
}

// findInPreset returns the CA of a residue such as "VAL 24", if the protein has just that residue.
func findInPreset(t *md.Topology, residue string) (int, error) {
	lacking := fmt.Errorf("the preset d2r needs %s, which this protein lacks; "+
		"give your receptor's pairs or anchors", residue)
	name, number, _ := strings.Cut(residue, " ")
	atom, err := findAtom(t, number)
	if err != nil {
		return 0, lacking
	}
	found := t.Residues[t.Atoms[atom].Residue]
	if md.StandardName(found.Name) != name {
		return 0, lacking
	}
	return atom, nil
}

// countFromAnchor finds the CA at a position by counting residues from its helix's anchor. It warns
// if the residues' numbers would lead to another.
func countFromAnchor(t *md.Topology, anchor string, position helixPosition) (atom int, warning string, err error) {
	anchorAtom, err := findAtom(t, anchor)
	if err != nil {
		return 0, "", err
	}
	from := t.Atoms[anchorAtom].Residue
	offset := position.place - anchorPlace
	to := from + offset
	inProtein := to >= 0 && to < len(t.Residues)
	inChain := inProtein && t.Residues[to].Chain == t.Residues[from].Chain
	if !inChain || t.Find(to, "CA") < 0 {
		return 0, "", fmt.Errorf("position %s, %+d residues from %s, is outside its chain; "+
			"check the anchors, or give pairs", position, offset, t.Residues[from])
	}
	if !numberedApart(t.Residues[from], t.Residues[to], offset) {
		warning = fmt.Sprintf("the numbering has a gap between %s and position %s, "+
			"which was counted along the chain to %s; give pairs if you mean another residue",
			t.Residues[from], position, t.Residues[to])
	}
	return t.Find(to, "CA"), warning, nil
}

// numberedApart reports whether the numbers of two residues differ by an offset.
func numberedApart(from, to md.Residue, offset int) bool {
	first, err := strconv.Atoi(from.Number)
	if err != nil {
		return false
	}
	last, err := strconv.Atoi(to.Number)
	if err != nil {
		return false
	}
	return last-first == offset
}
