package metrics

import (
	"errors"
	"fmt"
	"strings"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/md"
)

// VariableSpec defines a collective variable, by one of its first four fields. An atom is written
// as [CHAIN:]RESIDUE[:NAME], and is the CA if it has no name.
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
	switch {
	case !exactlyOne(s.Distance != nil, s.Torsion != nil, len(s.Sum) > 0, s.A100 != nil):
		return nil, errors.New("give exactly one of distance, torsion, sum and a100")
	case s.Constant != 0 && len(s.Sum) == 0:
		return nil, errors.New("constant goes only with sum; remove it")
	case s.A100 != nil:
		return s.A100.resolve(t)
	case s.Torsion != nil:
		return resolveTorsion(t, *s.Torsion)
	case s.Distance != nil:
		return resolveSum(t, s.Constant, []Term{{Weight: 1, Distance: *s.Distance}})
	}
	return resolveSum(t, s.Constant, s.Sum)
}

func exactlyOne(conditions ...bool) bool {
	count := 0
	for _, holds := range conditions {
		if holds {
			count++
		}
	}
	return count == 1
}

func resolveTorsion(t *md.Topology, names [4]string) (*Variable, error) {
	atoms, err := findAtoms(t, names[:])
	if err != nil {
		return nil, err
	}
	return &Variable{
		Unit:     "°",
		Formula:  "torsion(" + describeAtoms(t, atoms) + ")",
		Circular: true,
		Measure:  func(x []float32) float64 { return degrees(geom.Dihedral(x, [4]int(atoms))) },
	}, nil
}

func resolveSum(t *md.Topology, constant float64, terms []Term) (*Variable, error) {
	sum := distanceSum{constant: constant}
	for _, term := range terms {
		atoms, err := findAtoms(t, term.Distance[:])
		if err != nil {
			return nil, err
		}
		sum.terms = append(sum.terms, weightedPair{weight: term.Weight, atoms: [2]int(atoms)})
	}
	return &Variable{Unit: "Å", Formula: sum.formula(t), Measure: sum.measure}, nil
}

// distanceSum is a constant plus weighted distances.
type distanceSum struct {
	constant float64
	terms    []weightedPair
}

type weightedPair struct {
	weight float64
	atoms  [2]int
}

func (s distanceSum) measure(x []float32) float64 {
	sum := s.constant
	for _, term := range s.terms {
		sum += term.weight * geom.Distance(x, term.atoms[0], term.atoms[1])
	}
	return sum
}

func (s distanceSum) formula(t *md.Topology) string {
	formula := fmt.Sprint(s.constant)
	for _, term := range s.terms {
		formula += fmt.Sprintf(" %+g × distance(%s)", term.weight, describeAtoms(t, term.atoms[:]))
	}
	// A constant of 0 is left out, and with it a first weight of 1.
	formula = strings.TrimPrefix(formula, "0 +1 × ")
	return strings.TrimPrefix(formula, "0 ")
}
