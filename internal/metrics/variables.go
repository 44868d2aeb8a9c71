package metrics

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/md"
)

// VariableSpec defines a collective variable, by one of its first four fields. An atom is written as
// [CHAIN:]RESIDUE[:NAME], and is the CA if it has no name.
type VariableSpec struct {
	Distance *[2]string `json:"distance,omitempty" doc:"two atoms"`
	Torsion  *[4]string `json:"torsion,omitempty" doc:"four atoms; the variable is in degrees"`
	Sum      []Term     `json:"sum,omitempty" doc:"weighted distances to add up"`
	A100     *A100      `json:"a100,omitempty" doc:"the activation index of class A GPCRs"`
	Constant float64    `json:"constant,omitempty" doc:"added to the sum"`
	Bins     int        `json:"bins,omitempty" min:"2" max:"1000" doc:"of the histogram; 40 if not given"`
}

// Term is one distance of a sum.
type Term struct {
	Weight   float64   `json:"weight" required:"true"`
	Distance [2]string `json:"distance" required:"true"`
}

// Variable is a collective variable of one protein.
type Variable struct {
	Unit     string
	Formula  string // with the atoms that it uses
	Warnings []string
	Circular bool
	Measure  func(x []float32) float64
}

// Resolve finds a variable's atoms.
func (s VariableSpec) Resolve(t *md.Topology) (*Variable, error) {
	kinds := 0
	for _, given := range []bool{s.Distance != nil, s.Torsion != nil, len(s.Sum) > 0, s.A100 != nil} {
		if given {
			kinds++
		}
	}
	switch {
	case kinds != 1:
		return nil, errors.New("give exactly one of distance, torsion, sum and a100")
	case s.Constant != 0 && len(s.Sum) == 0:
		return nil, errors.New("constant goes only with sum; remove it")
	case s.A100 != nil:
		return s.A100.resolve(t)
	case s.Torsion != nil:
		atoms, err := findAtoms(t, s.Torsion[:])
		if err != nil {
			return nil, err
		}
		return &Variable{
			Unit: "°", Formula: "torsion(" + describe(t, atoms) + ")", Circular: true,
			Measure: func(x []float32) float64 { return geom.Dihedral(x, [4]int(atoms)) * 180 / math.Pi },
		}, nil
	case s.Distance != nil:
		s.Sum = []Term{{1, *s.Distance}}
	}
	var weights []float64
	var pairs [][]int
	for _, term := range s.Sum {
		atoms, err := findAtoms(t, term.Distance[:])
		if err != nil {
			return nil, err
		}
		weights, pairs = append(weights, term.Weight), append(pairs, atoms)
	}
	return weightedSum(t, "Å", s.Constant, weights, pairs), nil
}

func weightedSum(t *md.Topology, unit string, constant float64, weights []float64, pairs [][]int) *Variable {
	formula := fmt.Sprint(constant)
	for i, pair := range pairs {
		formula += fmt.Sprintf(" %+g × distance(%s)", weights[i], describe(t, pair))
	}
	return &Variable{Unit: unit, Formula: strings.TrimPrefix(strings.TrimPrefix(formula, "0 +1 × "), "0 "), Measure: func(x []float32) float64 {
		sum := constant
		for i, pair := range pairs {
			sum += weights[i] * geom.Distance(x, pair[0], pair[1])
		}
		return sum
	}}
}

func describe(t *md.Topology, atoms []int) string {
	names := make([]string, len(atoms))
	for i, atom := range atoms {
		names[i] = t.Describe(atom)
	}
	return strings.Join(names, ", ")
}

var atomPattern = regexp.MustCompile(`^(?:(\w+):)??(-?\d+[A-Za-z]?)(?::([^:\s]+))?$`)

func findAtoms(t *md.Topology, names []string) ([]int, error) {
	var atoms []int
	for _, name := range names {
		atom, err := findAtom(t, name)
		if err != nil {
			return nil, err
		}
		if slices.Contains(atoms, atom) {
			return nil, fmt.Errorf("%s is named twice; name different atoms", t.Describe(atom))
		}
		atoms = append(atoms, atom)
	}
	return atoms, nil
}

func findAtom(t *md.Topology, text string) (int, error) {
	parts := atomPattern.FindStringSubmatch(text)
	if parts == nil {
		return 0, fmt.Errorf("%q does not name an atom; write [CHAIN:]RESIDUE[:NAME], such as 24, A:24 or A:24:CB", text)
	}
	found := -1
	for i, r := range t.Residues {
		if r.Number+r.Insertion == parts[2] && (parts[1] == "" || parts[1] == r.Chain || parts[1] == r.Segment) {
			if found >= 0 {
				return 0, fmt.Errorf("%q could be %s or %s; put the chain first, as in A:%s", text, t.Residues[found], r, parts[2])
			}
			found = i
		}
	}
	if found < 0 {
		return 0, fmt.Errorf("the protein has no residue %q; it runs from %s to %s", text, t.Residues[0], t.Residues[len(t.Residues)-1])
	}
	name := cmp.Or(parts[3], "CA")
	if atom := t.Find(found, name); atom >= 0 {
		return atom, nil
	}
	return 0, fmt.Errorf("%s has no heavy atom %s; name one as the topology does", t.Residues[found], name)
}

// A100 says where a receptor has the ten positions of the index, in one of three ways.
type A100 struct {
	Preset  string        `json:"preset,omitempty" oneof:"d2r" doc:"the dopamine D2 receptor of the LD-FPG paper"`
	Pairs   *[5][2]string `json:"pairs,omitempty" doc:"the residues 1.53 and 7.55, 2.50 and 3.37, 3.42 and 4.42, 5.66 and 6.34, 6.58 and 7.35"`
	Anchors *[7]string    `json:"anchors,omitempty" doc:"the residues 1.50 to 7.50; the others are counted from them along the chain"`
}

const a100Constant = 278.88

var (
	a100Weights   = []float64{-14.43, -7.62, 9.11, -6.32, -5.22}
	a100Positions = [5][2]int{{153, 755}, {250, 337}, {342, 442}, {566, 634}, {658, 735}} // Ballesteros-Weinstein, times 100
	// The paper does not list its residues. Of the two that could be 6.58, only ILE 232 gives its MD's mean.
	d2rPairs = [5][2]string{{"VAL 24", "THR 263"}, {"ASP 49", "THR 88"}, {"ASN 93", "VAL 121"}, {"ARG 186", "THR 207"}, {"ILE 232", "TYR 243"}}
)

func (a *A100) resolve(t *md.Topology) (*Variable, error) {
	if (a.Preset != "") == (a.Pairs != nil) == (a.Anchors == nil) || a.Preset != "" && a.Pairs != nil {
		return nil, errors.New("a100 needs exactly one of preset, pairs and anchors")
	}
	var warnings []string
	pairs := [][]int{{0, 0}, {0, 0}, {0, 0}, {0, 0}, {0, 0}}
	for k := range 10 {
		var atom int
		var err error
		switch i, j := k/2, k%2; {
		case a.Pairs != nil:
			atom, err = findAtom(t, a.Pairs[i][j])
		case a.Anchors != nil:
			atom, err = a.count(t, a100Positions[i][j], &warnings)
		default:
			name, number, _ := strings.Cut(d2rPairs[i][j], " ")
			if atom, err = findAtom(t, number); err != nil || md.StandardName(t.Residues[t.Atoms[atom].Residue].Name) != name {
				err = fmt.Errorf("the preset d2r needs %s, which this protein lacks; give your receptor's pairs or anchors", d2rPairs[i][j])
			}
		}
		if err != nil {
			return nil, err
		}
		pairs[k/2][k%2] = atom
	}
	v := weightedSum(t, "", a100Constant, a100Weights, pairs)
	v.Warnings = warnings
	return v, nil
}

// count finds a position by counting residues from its helix's anchor.
func (a *A100) count(t *md.Topology, position int, warnings *[]string) (int, error) {
	anchor, err := findAtom(t, a.Anchors[position/100-1])
	if err != nil {
		return 0, err
	}
	from, offset, label := t.Atoms[anchor].Residue, position%100-50, fmt.Sprintf("%.2f", float64(position)/100)
	to := from + offset
	if to < 0 || to >= len(t.Residues) || t.Residues[to].Chain != t.Residues[from].Chain || t.Find(to, "CA") < 0 {
		return 0, fmt.Errorf("position %s, %+d residues from %s, is outside its chain; check the anchors, or give pairs", label, offset, t.Residues[from])
	}
	first, err1 := strconv.Atoi(t.Residues[from].Number)
	last, err2 := strconv.Atoi(t.Residues[to].Number)
	if err1 != nil || err2 != nil || last-first != offset {
		*warnings = append(*warnings, fmt.Sprintf("the numbering has a gap between %s and position %s, which was counted along the chain to %s; give pairs if you mean another residue",
			t.Residues[from], label, t.Residues[to]))
	}
	return t.Find(to, "CA"), nil
}
