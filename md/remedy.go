package md

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// usefulFrames is the fewest frames that a remedy may leave. A fit needs that many.
const usefulFrames = 20

// flagKeeping returns a flag that keeps just the residues that pass a test, or nothing if none can.
// A range of residues never runs on past one for which endsRange holds.
func (s *System) flagKeeping(keep func(r int) bool, endsRange func(r int) bool) string {
	var identifiers, numbers, ranges, rangesInChains []string
	first := 0
	broken := false
	for r, residue := range s.Heavy.Residues {
		if !keep(r) {
			first = r + 1
			continue
		}
		broken = broken || endsRange(r)
		last := r == len(s.chains)-1
		if last || !keep(r+1) || s.chains[r+1] != s.chains[r] || endsRange(r) {
			text := s.Heavy.Residues[first].Number + "-" + residue.Number
			identifiers = appendNew(identifiers, residue.Chain)
			numbers = appendNew(numbers, strconv.Itoa(s.chains[r]))
			ranges = appendNew(ranges, text)
			rangesInChains = appendNew(rangesInChains, fmt.Sprintf("%d:%s", s.chains[r], text))
			first = r + 1
		}
	}
	for _, list := range [][]string{identifiers, numbers} {
		if !broken && s.keepsJust(list, s.inChain, keep) {
			return "--chains " + strings.Join(list, ",")
		}
	}
	for _, list := range [][]string{ranges, rangesInChains} {
		if s.keepsJust(list, s.inRange, keep) {
			return "--residues " + strings.Join(list, ",")
		}
	}
	return ""
}

// keepOnly is the remedy of keeping just some residues, which what names for people.
func (s *System) keepOnly(what string, keep func(r int) bool) string {
	flag := s.flagKeeping(keep, func(int) bool { return false })
	if flag == "" {
		return fmt.Sprintf("write the topology and the trajectory again with only %s", what)
	}
	return fmt.Sprintf("keep only %s with %s", what, flag)
}

// keepsJust tries a list of chains or ranges out, since names and numbers need not be unique.
func (s *System) keepsJust(list []string, parse func(string) (func(int) bool, error), keep func(r int) bool) bool {
	tests, err := parseTests(list, parse)
	if err != nil {
		return false
	}
	for r := range s.Heavy.Residues {
		if tests.pass(r) != keep(r) {
			return false
		}
	}
	return true
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
