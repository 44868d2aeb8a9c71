package intake

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ldfpg/ldfpg/internal/chemistry"
	"github.com/ldfpg/ldfpg/internal/formats/codec"
	"github.com/ldfpg/ldfpg/internal/intake/selection"
)

// Selection says which of the protein's residues to keep, and which atoms to superpose frames on.
// It has the fields of md.Selection, which describes them for users.
type Selection struct {
	Chains            []string
	Residues          []string
	SuperposeAtoms    []string
	SuperposeResidues []string
}

// choice is a Selection that has been parsed for one protein.
type choice struct {
	chains, ranges selection.List
	steadyRanges   selection.List
	steadyNames    []string
}

// parse reports the first fault of each list, so that the user can mend them all at once.
func (s Selection) parse(protein selection.Protein) (*choice, error) {
	c := &choice{steadyNames: selection.Split(s.SuperposeAtoms)}
	lists := []struct {
		given []string
		parse func([]string) (selection.List, error)
		into  *selection.List
	}{
		{given: s.Chains, parse: protein.ParseChains, into: &c.chains},
		{given: s.Residues, parse: protein.ParseRanges, into: &c.ranges},
		{given: s.SuperposeResidues, parse: protein.ParseRanges, into: &c.steadyRanges},
	}
	var faults []error
	for _, list := range lists {
		parsed, err := list.parse(selection.Split(list.given))
		if err != nil {
			faults = append(faults, err)
			continue
		}
		*list.into = parsed
	}
	if len(faults) > 0 {
		return nil, errors.Join(faults...)
	}
	return c, nil
}

func (c *choice) keeps(residue int) bool {
	return c.chains.Keeps(residue) && c.ranges.Keeps(residue)
}

func (c *choice) isSteady(atom codec.Atom) bool {
	named := len(c.steadyNames) == 0 || slices.Contains(c.steadyNames, atom.Name)
	return named && c.steadyRanges.Keeps(atom.Residue)
}

// choose returns the system with only the selected part of its protein.
func (s *System) choose(selected Selection) (*System, error) {
	c, err := selected.parse(s.choosable())
	if err != nil {
		return nil, err
	}
	chosen := &System{Path: s.Path, All: s.All, Heavy: &chemistry.Topology{}}
	for i, atom := range s.Heavy.Atoms {
		r := atom.Residue
		if !c.keeps(r) {
			continue
		}
		if c.isSteady(atom) {
			chosen.Steady = append(chosen.Steady, len(chosen.Kept))
		}
		chosen.keep(s.Kept[i], atom, s.Heavy.Residues[r])
		if newResidue := len(chosen.Heavy.Residues) > len(chosen.Chains); newResidue {
			chosen.Chains = append(chosen.Chains, s.Chains[r])
			chosen.Ranges = append(chosen.Ranges, c.ranges.Item(r))
		}
	}
	if err := c.check(chosen); err != nil {
		return nil, err
	}
	return chosen, nil
}

// check refuses a choice that leaves too little.
func (c *choice) check(chosen *System) error {
	for _, name := range c.steadyNames {
		named := func(atom codec.Atom) bool { return atom.Name == name }
		if !slices.ContainsFunc(chosen.Heavy.Atoms, named) {
			return fmt.Errorf("no chosen atom is named %q; superpose on names such as CA", name)
		}
	}
	if len(chosen.Kept) == 0 {
		return errors.New("the chosen chains have none of the chosen residues; widen one of the two")
	}
	if len(chosen.Steady) < 3 {
		return fmt.Errorf("%d atoms are chosen to superpose on; "+
			"choose at least 3, among the residues that are kept", len(chosen.Steady))
	}
	return nil
}

// choosable returns the residues that are kept so far, to choose among.
func (s *System) choosable() selection.Protein {
	return selection.Protein{Residues: s.Heavy.Residues, Chains: s.Chains}
}

// keepOnly words the remedy of keeping just the residues that pass a test. The text what names them.
func (s *System) keepOnly(what string, keep selection.Test) string {
	flag := s.choosable().Flag(keep, nil)
	if flag == "" {
		return fmt.Sprintf("write the topology and the trajectory again with only %s", what)
	}
	return fmt.Sprintf("keep only %s with %s", what, flag)
}
