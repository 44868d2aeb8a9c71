package geom

import "math"

// Pairs calls visit once for each pair i < j of points closer than cutoff.
// Coordinates must be finite.
func Pairs(x []float32, cutoff float64, visit func(i, j int, distance float64)) {
	if len(x) == 0 {
		return
	}
	g := newGrid(x, cutoff)
	found := make([]hit, len(x)/3)
	for slot, point := range g.points {
		for _, h := range g.within(slot, slot+1, cutoff, found) {
			i, j := min(point, h.point), max(point, h.point)
			visit(int(i), int(j), math.Sqrt(float64(h.squared)))
		}
	}
}

// Nearest returns the k nearest other points of every point, k at a time and nearest first.
// Ties go to the lower index. There must be more than k points, with finite coordinates.
func Nearest(x []float32, k int) []int32 {
	// At a protein's density most atoms have k neighbours this close. The rest search further.
	usualRadius := 2.2 * math.Cbrt(float64(k))
	g := newGrid(x, usualRadius)
	found := make([]hit, len(x)/3)
	nearest := make([]int32, len(x)/3*k)
	for slot, point := range g.points {
		hits := g.within(slot, 0, g.edge, found)
		for radius := 2 * g.edge; len(hits) < k; radius *= 2 {
			hits = g.within(slot, 0, radius, found)
		}
		selectNearest(hits, nearest[int(point)*k:][:k])
	}
	return nearest
}

// selectNearest fills out with the points of the nearest hits, by a partial selection sort that
// overwrites the hits.
func selectNearest(hits []hit, out []int32) {
	for rank := range out {
		best := rank
		for j := rank + 1; j < len(hits); j++ {
			if hits[j].order() < hits[best].order() {
				best = j
			}
		}
		out[rank] = hits[best].point
		hits[best] = hits[rank]
	}
}

// order ranks hits by distance, and then by index. Floats that are not negative sort as their bits
// do, so one comparison of integers does both.
func (h hit) order() uint64 { return uint64(math.Float32bits(h.squared))<<32 | uint64(h.point) }
