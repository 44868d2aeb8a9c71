package md

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Selection says which of the protein's residues to keep, and which atoms to superpose frames on. Empty lists mean all.
// An item may itself be a list with commas, as in "1-5,8-12".
type Selection struct {
	Chains            []string `json:"chains" doc:"chains to keep, by identifier, segment, or their number as inspect shows it"`
	Residues          []string `json:"residues" doc:"residues to keep, such as 10-120 or B:5-80"`
	SuperposeAtoms    []string `json:"superpose_atoms" doc:"names of the atoms to superpose on, such as CA"`
	SuperposeResidues []string `json:"superpose_residues" doc:"residues to superpose on"`
}

// splitItems returns the selection with one thing in each item.
func (c Selection) splitItems() Selection {
	for _, list := range []*[]string{&c.Chains, &c.Residues, &c.SuperposeAtoms, &c.SuperposeResidues} {
		var items []string
		for _, text := range *list {
			for item := range strings.SplitSeq(text, ",") {
				items = append(items, strings.TrimSpace(item))
			}
		}
		*list = items
	}
	return c
}

// Span says which frames of each run to read.
type Span struct {
	Start       int  `json:"start" min:"0" doc:"frames to pass over at the start of each run"`
	Stop        int  `json:"stop" min:"0" doc:"frames of each run after which to stop; 0 reads to the end"`
	Stride      int  `json:"stride" min:"1" doc:"keep one frame in so many"`
	DropPartial bool `json:"drop_partial" doc:"leave out a last frame that is cut short, as a running simulation leaves it"`
}

// Check refuses a span that can hold no frame.
func (s Span) Check() error {
	if s.Start < 0 || s.Stop < 0 || s.Stride < 0 || s.Stop > 0 && s.Stop <= s.Start {
		return fmt.Errorf("start %d, stop %d and stride %d choose no frame; none may be negative, and stop must be 0 or above start", s.Start, s.Stop, s.Stride)
	}
	return nil
}

func (s Span) has(frame int) bool { return frame >= s.Start && (frame-s.Start)%max(1, s.Stride) == 0 }

// inFile returns the position in its file of the frame that a span takes after so many others.
func (s Span) inFile(taken int) int { return s.Start + taken*max(1, s.Stride) }

// chainNumbers counts chains from 1, for files that do not name them, and returns each residue's.
func (t *Topology) chainNumbers() []int {
	numbers := slices.Repeat([]int{1}, len(t.Residues))
	for r := 1; r < len(numbers); r++ {
		before, this := t.Residues[r-1], t.Residues[r]
		ended := t.Find(r-1, "OXT", "OT2", "OC2") >= 0 || t.Find(r-1, "O2") >= 0 && t.Find(r-1, "O") < 0 || isCap(before.Name) && t.Find(r-1, "N") >= 0
		if numbers[r] = numbers[r-1]; ended || this.Chain != before.Chain || this.Segment != before.Segment || this.number() < before.number() {
			numbers[r]++
		}
	}
	return numbers
}

func (r Residue) number() int {
	n, _ := strconv.Atoi(r.Number) // one that has overflowed counts as 0
	return n
}

// inChain returns a test for a chain's residues. An identifier or a segment wins over a number.
func (s *System) inChain(chain string) (func(r int) bool, error) {
	var known []string
	for r, residue := range s.Heavy.Residues {
		if chain != "" && (residue.Chain == chain || residue.Segment == chain) {
			return func(r int) bool { return s.Heavy.Residues[r].Chain == chain || s.Heavy.Residues[r].Segment == chain }, nil
		}
		if r == 0 || s.chains[r] != s.chains[r-1] {
			known = append(known, strings.Join(strings.Fields(fmt.Sprint(s.chains[r], " ", residue.Chain, " ", residue.Segment)), " or "))
		}
	}
	if number, _ := strconv.Atoi(chain); slices.Contains(s.chains, number) {
		return func(r int) bool { return s.chains[r] == number }, nil
	}
	return nil, fmt.Errorf("its protein has no chain %q; choose from %s", chain, strings.Join(known, ", "))
}

var residueRange = regexp.MustCompile(`^(?:(\w+):)?(-?\d{1,9})(?:\s*-\s*(-?\d{1,9}))?$`)

func (s *System) inRange(text string) (test func(r int) bool, err error) {
	parts := residueRange.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return nil, fmt.Errorf("%q is no range of residues; write 10-120, 15 or B:5-80", text)
	}
	first, last, inChain := Residue{Number: parts[2]}.number(), Residue{Number: parts[3]}.number(), func(int) bool { return true }
	if parts[3] == "" {
		last = first
	}
	if parts[1] != "" {
		if inChain, err = s.inChain(parts[1]); err != nil {
			return nil, err
		}
	}
	test = func(r int) bool {
		n := s.Heavy.Residues[r].number()
		return n >= first && n <= last && inChain(r)
	}
	if all := s.Heavy.Residues; !slices.ContainsFunc(Sequence(len(all)), test) {
		return nil, fmt.Errorf("its protein has no residue in %s; it runs from %s to %s", text, all[0], all[len(all)-1])
	}
	return test, nil
}

// residueTests has a test for each item of a list of chains or ranges.
type residueTests []func(r int) bool

func parseTests(list []string, parse func(string) (func(int) bool, error)) (residueTests, error) {
	var tests residueTests
	for _, text := range list {
		test, err := parse(text)
		if err != nil {
			return nil, err
		}
		tests = append(tests, test)
	}
	return tests, nil
}

// first returns the first item that a residue is in, or -1.
func (tests residueTests) first(r int) int {
	return slices.IndexFunc(tests, func(test func(int) bool) bool { return test(r) })
}

// pass reports whether the list is empty, or the residue is in one of its items.
func (tests residueTests) pass(r int) bool { return len(tests) == 0 || tests.first(r) >= 0 }

func (s *System) choose(c Selection) error {
	c = c.splitItems()
	chains, chainErr := parseTests(c.Chains, s.inChain)
	ranges, rangeErr := parseTests(c.Residues, s.inRange)
	steady, steadyErr := parseTests(c.SuperposeResidues, s.inRange)
	if err := errors.Join(chainErr, rangeErr, steadyErr); err != nil {
		return err
	}
	chosen := System{Path: s.Path, All: s.All}
	for i, atom := range s.Heavy.Atoms {
		if r := atom.Residue; chains.pass(r) && ranges.pass(r) {
			if steady.pass(r) && (len(c.SuperposeAtoms) == 0 || slices.Contains(c.SuperposeAtoms, atom.Name)) {
				chosen.Steady = append(chosen.Steady, len(chosen.Kept))
			}
			chosen.Heavy.add(atom, s.Heavy.Residues[r])
			chosen.Kept = append(chosen.Kept, s.Kept[i])
			if len(chosen.chains) < len(chosen.Heavy.Residues) {
				chosen.chains = append(chosen.chains, s.chains[r])
				chosen.ranges = append(chosen.ranges, ranges.first(r))
			}
		}
	}
	for _, name := range c.SuperposeAtoms {
		if chosen.Heavy.Named(name) == nil {
			return fmt.Errorf("no chosen atom is named %q; superpose on names such as CA", name)
		}
	}
	switch {
	case len(chosen.Kept) == 0:
		return errors.New("the chosen chains have none of the chosen residues; widen one of the two")
	case len(chosen.Steady) < 3:
		return fmt.Errorf("%d atoms are chosen to superpose on; choose at least 3, among the residues that are kept", len(chosen.Steady))
	}
	*s = chosen
	return nil
}
