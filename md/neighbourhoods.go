package md

import "slices"

// Reach is an atom a few bonds from another.
type Reach struct{ Atom, Hops int }

// Neighbourhoods lists, for each atom, the higher-numbered atoms a few bonds away.
type Neighbourhoods [][]Reach

// Within returns every atom's neighbourhood of up to that many bonds.
func (p *Protein) Within(hops int) Neighbourhoods {
	all := make(Neighbourhoods, len(p.Atoms))
	// seenFrom has the start of the last search that reached each atom, so it needs no clearing.
	seenFrom := slices.Repeat([]int{-1}, len(p.Atoms))
	for start := range p.Atoms {
		queue := []Reach{{Atom: start}}
		seenFrom[start] = start
		for k := 0; k < len(queue) && queue[k].Hops < hops; k++ {
			reached := queue[k]
			for _, partner := range p.Bonded[reached.Atom] {
				if seenFrom[partner] != start {
					seenFrom[partner] = start
					queue = append(queue, Reach{Atom: partner, Hops: reached.Hops + 1})
				}
			}
		}
		all[start] = slices.DeleteFunc(queue, func(r Reach) bool { return r.Atom <= start })
	}
	return all
}

// Hops returns the number of bonds between atoms i < j, or 0 if they are further apart than the
// neighbourhoods reach.
func (n Neighbourhoods) Hops(i, j int) int {
	for _, r := range n[i] {
		if r.Atom == j {
			return r.Hops
		}
	}
	return 0
}

// Pairs returns all pairs of neighbours.
func (n Neighbourhoods) Pairs() [][2]int {
	var pairs [][2]int
	for i, neighbours := range n {
		for _, r := range neighbours {
			pairs = append(pairs, [2]int{i, r.Atom})
		}
	}
	return pairs
}
