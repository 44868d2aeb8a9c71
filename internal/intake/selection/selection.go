// Package selection is the language in which users choose chains and residues, as in "A" and
// "B:5-80". It parses such choices, and writes them for the remedies in messages.
package selection

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ldfpg/ldfpg/internal/formats/codec"
)

// Protein is what a choice is made from.
type Protein struct {
	Residues []codec.Residue
	Chains   []int // for each residue, the number of its chain, counted from 1
}

// Test reports whether the residue at a position is in a set.
type Test func(residue int) bool

// List is a choice, with a Test for each of its items.
type List []Test

// Item returns the first item that a residue is in, or -1.
func (l List) Item(residue int) int {
	return slices.IndexFunc(l, func(test Test) bool { return test(residue) })
}

// Keeps reports whether a residue is in one of the items. An empty list keeps all.
func (l List) Keeps(residue int) bool { return len(l) == 0 || l.Item(residue) >= 0 }

// Split returns a list with one thing in each item. An item of the given list may itself be a list
// with commas, as in "1-5,8-12".
func Split(list []string) []string {
	var items []string
	for _, text := range list {
		for item := range strings.SplitSeq(text, ",") {
			items = append(items, strings.TrimSpace(item))
		}
	}
	return items
}

// ParseChains takes chains by identifier, segment or number, one in each item.
func (p Protein) ParseChains(items []string) (List, error) { return parseList(items, p.parseChain) }

// ParseRanges takes ranges of residues, one in each item.
func (p Protein) ParseRanges(items []string) (List, error) { return parseList(items, p.parseRange) }

func parseList(items []string, parseItem func(string) (Test, error)) (List, error) {
	var list List
	for _, item := range items {
		test, err := parseItem(item)
		if err != nil {
			return nil, err
		}
		list = append(list, test)
	}
	return list, nil
}

// parseChain lets an identifier or a segment win over a number.
func (p Protein) parseChain(chain string) (Test, error) {
	named := func(r int) bool {
		return p.Residues[r].Chain == chain || p.Residues[r].Segment == chain
	}
	if chain != "" && p.has(named) {
		return named, nil
	}
	number := decimal(chain)
	numbered := func(r int) bool { return p.Chains[r] == number }
	if p.has(numbered) {
		return numbered, nil
	}
	return nil, fmt.Errorf("its protein has no chain %q; choose from %s",
		chain, strings.Join(p.chainNames(), ", "))
}

// chainNames returns the ways to name each chain, as in "1 or A".
func (p Protein) chainNames() []string {
	var chains []string
	for r, residue := range p.Residues {
		if r > 0 && p.Chains[r] == p.Chains[r-1] {
			continue
		}
		names := fmt.Sprintf("%d %s %s", p.Chains[r], residue.Chain, residue.Segment)
		chains = append(chains, strings.Join(strings.Fields(names), " or "))
	}
	return chains
}

// residueRange captures the chain, the first number and the last. Only the first number is needed.
var residueRange = regexp.MustCompile(`^(?:(\w+):)?(-?\d{1,9})(?:\s*-\s*(-?\d{1,9}))?$`)

func (p Protein) parseRange(text string) (Test, error) {
	parts := residueRange.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return nil, fmt.Errorf("%q is no range of residues; write 10-120, 15 or B:5-80", text)
	}
	var chains List
	if chain := parts[1]; chain != "" {
		inChain, err := p.parseChain(chain)
		if err != nil {
			return nil, err
		}
		chains = List{inChain}
	}
	first := decimal(parts[2])
	last := first
	if parts[3] != "" {
		last = decimal(parts[3])
	}
	inRange := func(r int) bool {
		number := Number(p.Residues[r])
		return first <= number && number <= last && chains.Keeps(r)
	}
	if !p.has(inRange) {
		return nil, fmt.Errorf("its protein has no residue in %s; it runs from %s to %s",
			text, p.Residues[0], p.Residues[len(p.Residues)-1])
	}
	return inRange, nil
}

// has reports whether any residue passes a test.
func (p Protein) has(test Test) bool {
	for r := range p.Residues {
		if test(r) {
			return true
		}
	}
	return false
}

// Number returns a residue's number. One that has overflowed its columns counts as 0.
func Number(residue codec.Residue) int { return decimal(residue.Number) }

// decimal returns 0 for a text that is no number.
func decimal(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}
