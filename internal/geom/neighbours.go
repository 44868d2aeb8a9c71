package geom

import "math"

// grid sorts points into cubic cells, so that searches take time in proportion to the points.
type grid struct {
	edge       float64
	origin     Vec
	nx, ny, nz int
	start      []int32   // of each cell in index, with x running fastest
	index      []int32   // the points, by cell
	xyz        []float32 // their coordinates, in the same order
}

func newGrid(x []float32, edge float64) *grid {
	n := len(x) / 3
	low, high := At(x, 0), At(x, 0)
	for i := range n {
		p := At(x, i)
		low = Vec{min(low.X, p.X), min(low.Y, p.Y), min(low.Z, p.Z)}
		high = Vec{max(high.X, p.X), max(high.Y, p.Y), max(high.Z, p.Z)}
	}
	// Scattered points get larger cells rather than a vast, empty grid.
	span := high.Sub(low)
	for (span.X/edge+1)*(span.Y/edge+1)*(span.Z/edge+1) > float64(16*n+1024) {
		edge *= 1.5
	}
	g := &grid{edge: edge, origin: low, nx: int(span.X/edge) + 1, ny: int(span.Y/edge) + 1, nz: int(span.Z/edge) + 1}
	g.start = make([]int32, g.nx*g.ny*g.nz+1)
	cells := make([]int32, n)
	for i := range n {
		cx, cy, cz := g.cell(At(x, i))
		cells[i] = int32((cz*g.ny+cy)*g.nx + cx)
		g.start[cells[i]]++
	}
	for c := 1; c < len(g.start); c++ {
		g.start[c] += g.start[c-1]
	}
	g.index, g.xyz = make([]int32, n), make([]float32, 3*n)
	for i := n - 1; i >= 0; i-- {
		g.start[cells[i]]--
		at := int(g.start[cells[i]])
		g.index[at] = int32(i)
		copy(g.xyz[3*at:3*at+3], x[3*i:3*i+3])
	}
	return g
}

func (g *grid) cell(p Vec) (x, y, z int) {
	d := p.Sub(g.origin)
	return int(d.X / g.edge), int(d.Y / g.edge), int(d.Z / g.edge)
}

type hit struct {
	squared float32
	point   int32
}

// within returns the other points, from sorted position first on, that are closer than radius to the one at
// position self. found must have room for all points.
func (g *grid) within(self, first int, radius float64, found []hit) []hit {
	px, py, pz := g.xyz[3*self], g.xyz[3*self+1], g.xyz[3*self+2]
	cx, cy, cz := g.cell(At(g.xyz, self))
	reach, limit, n := int(math.Ceil(radius/g.edge)), float32(radius*radius), 0
	lowest := max(cz-reach, 0)
	if first > self {
		lowest = cz
	}
	for z := lowest; z <= min(cz+reach, g.nz-1); z++ {
		for y := max(cy-reach, 0); y <= min(cy+reach, g.ny-1); y++ {
			row := (z*g.ny + y) * g.nx
			end := int(g.start[row+min(cx+reach+1, g.nx)])
			for at := max(first, int(g.start[row+max(cx-reach, 0)])); at < end; at++ {
				q := g.xyz[3*at : 3*at+3]
				dx, dy, dz := q[0]-px, q[1]-py, q[2]-pz
				squared := dx*dx + dy*dy + dz*dz
				// Storing first and counting after leaves no branch to mispredict.
				found[n] = hit{squared, g.index[at]}
				n += count(squared < limit) & count(at != self)
			}
		}
	}
	return found[:n]
}

func count(yes bool) int {
	if yes {
		return 1
	}
	return 0
}

// Pairs calls visit once for each pair i < j of points closer than cutoff. Coordinates must be finite.
func Pairs(x []float32, cutoff float64, visit func(i, j int, distance float64)) {
	if len(x) == 0 {
		return
	}
	g, found := newGrid(x, cutoff), make([]hit, len(x)/3)
	for at, i := range g.index {
		for _, h := range g.within(at, at+1, cutoff, found) {
			visit(int(min(i, h.point)), int(max(i, h.point)), math.Sqrt(float64(h.squared)))
		}
	}
}

// Nearest returns the k nearest other points of every point, k at a time and nearest first.
// Ties go to the lower index. There must be more than k points, with finite coordinates.
func Nearest(x []float32, k int) []int32 {
	// At a protein's density this holds k neighbours for most atoms; the rest search further.
	g, found := newGrid(x, 2.2*math.Cbrt(float64(k))), make([]hit, len(x)/3)
	out := make([]int32, len(x)/3*k)
	for at, i := range g.index {
		hits := g.within(at, 0, g.edge, found)
		for radius := 2 * g.edge; len(hits) < k; radius *= 2 {
			hits = g.within(at, 0, radius, found)
		}
		for rank := range k {
			best := rank
			for j := rank + 1; j < len(hits); j++ {
				if hits[j].order() < hits[best].order() {
					best = j
				}
			}
			out[int(i)*k+rank], hits[best] = hits[best].point, hits[rank]
		}
	}
	return out
}

// order ranks hits by distance, then by index: non-negative floats sort as their bits do.
func (h hit) order() uint64 { return uint64(math.Float32bits(h.squared))<<32 | uint64(h.point) }
