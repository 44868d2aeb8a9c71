package selection

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// Flag returns a flag of the command line that keeps just the residues that pass a test, or nothing
// if none can. If endsRange is not nil, a range ends after each residue that passes that.
func (p Protein) Flag(keep, endsRange Test) string {
	if endsRange == nil {
		endsRange = func(int) bool { return false }
	}
	var identifiers, numbers, ranges, rangesInChains []string
	wholeChains := true
	for first, last := range p.stretches(keep, endsRange) {
		chain := p.Chains[last]
		span := p.Residues[first].Number + "-" + p.Residues[last].Number
		identifiers = appendNew(identifiers, p.Residues[last].Chain)
		numbers = appendNew(numbers, strconv.Itoa(chain))
		ranges = appendNew(ranges, span)
		rangesInChains = appendNew(rangesInChains, fmt.Sprintf("%d:%s", chain, span))
		if endsRange(last) {
			wholeChains = false
		}
	}

	// The simplest list that works is taken.
	for _, items := range [][]string{identifiers, numbers} {
		if wholeChains && p.keepsJust(items, p.ParseChains, keep) {
			return "--chains " + strings.Join(items, ",")
		}
	}
	for _, items := range [][]string{ranges, rangesInChains} {
		if p.keepsJust(items, p.ParseRanges, keep) {
			return "--residues " + strings.Join(items, ",")
		}
	}
	return ""
}

// stretches yields the first and the last residue of each stretch that one range can keep.
func (p Protein) stretches(keep, endsRange Test) iter.Seq2[int, int] {
	return func(yield func(first, last int) bool) {
		first := 0
		for r := range p.Residues {
			if !keep(r) {
				first = r + 1
				continue
			}
			nextIsKept := !p.EndsChain(r) && keep(r+1)
			if nextIsKept && !endsRange(r) {
				continue
			}
			if !yield(first, r) {
				return
			}
			first = r + 1
		}
	}
}

// EndsChain reports whether a residue is the last of its chain.
func (p Protein) EndsChain(residue int) bool {
	next := residue + 1
	return next == len(p.Chains) || p.Chains[next] != p.Chains[residue]
}

// keepsJust parses a list and checks what it keeps, since names and numbers need not be unique.
func (p Protein) keepsJust(items []string, parse func([]string) (List, error), keep Test) bool {
	list, err := parse(items)
	if err != nil {
		return false
	}
	differs := func(r int) bool { return list.Keeps(r) != keep(r) }
	return !p.has(differs)
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
