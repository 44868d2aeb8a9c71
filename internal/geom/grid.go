package geom

import "math"

// grid sorts points into cubic cells, so that searches take time in proportion to the points.
// A point's slot is its position in that order.
type grid struct {
	edge       float64
	origin     Vec
	nx, ny, nz int
	firstSlot  []int32   // by cell, with x running fastest, and one more entry for the end
	points     []int32   // by slot
	xyz        []float32 // by slot
}

func newGrid(x []float32, edge float64) *grid {
	low, high := bounds(x)
	span := high.Sub(low)
	// Scattered points get larger cells rather than a vast, empty grid.
	mostCells := float64(16*(len(x)/3) + 1024)
	for (span.X/edge+1)*(span.Y/edge+1)*(span.Z/edge+1) > mostCells {
		edge *= 1.5
	}
	g := &grid{
		edge:   edge,
		origin: low,
		nx:     int(span.X/edge) + 1,
		ny:     int(span.Y/edge) + 1,
		nz:     int(span.Z/edge) + 1,
	}
	g.fill(x)
	return g
}

// bounds returns the corners of the box around some points.
func bounds(x []float32) (low, high Vec) {
	low, high = At(x, 0), At(x, 0)
	for i := range len(x) / 3 {
		p := At(x, i)
		low = Vec{min(low.X, p.X), min(low.Y, p.Y), min(low.Z, p.Z)}
		high = Vec{max(high.X, p.X), max(high.Y, p.Y), max(high.Z, p.Z)}
	}
	return low, high
}

// fill puts the points into their slots by a counting sort.
func (g *grid) fill(x []float32) {
	n := len(x) / 3
	cells := make([]int32, n)
	g.firstSlot = make([]int32, g.nx*g.ny*g.nz+1)
	for i := range n {
		cx, cy, cz := g.cell(At(x, i))
		cells[i] = int32((cz*g.ny+cy)*g.nx + cx)
		g.firstSlot[cells[i]]++
	}
	for c := 1; c < len(g.firstSlot); c++ {
		g.firstSlot[c] += g.firstSlot[c-1]
	}

	// Each entry is now the end of its cell. Filling the cell from the back brings it to the start.
	g.points = make([]int32, n)
	g.xyz = make([]float32, 3*n)
	for i := n - 1; i >= 0; i-- {
		g.firstSlot[cells[i]]--
		slot := int(g.firstSlot[cells[i]])
		g.points[slot] = int32(i)
		copy(g.xyz[3*slot:3*slot+3], x[3*i:3*i+3])
	}
}

func (g *grid) cell(p Vec) (x, y, z int) {
	d := p.Sub(g.origin)
	return int(d.X / g.edge), int(d.Y / g.edge), int(d.Z / g.edge)
}

// hit is a point that a search found, and its squared distance.
type hit struct {
	squared float32
	point   int32
}

// within returns the other points that are closer than radius to the one in the slot self. It
// searches the slots from first on. The result is a part of found, which needs room for all points.
func (g *grid) within(self, first int, radius float64, found []hit) []hit {
	px, py, pz := g.xyz[3*self], g.xyz[3*self+1], g.xyz[3*self+2]
	cx, cy, cz := g.cell(At(g.xyz, self))
	reach := int(math.Ceil(radius / g.edge)) // in cells
	limit := float32(radius * radius)
	lowestZ := max(cz-reach, 0)
	if first > self { // the layers below hold only earlier slots
		lowestZ = cz
	}
	n := 0
	for z := lowestZ; z <= min(cz+reach, g.nz-1); z++ {
		for y := max(cy-reach, 0); y <= min(cy+reach, g.ny-1); y++ {
			// The cells of one row along x have consecutive slots.
			row := (z*g.ny + y) * g.nx
			end := int(g.firstSlot[row+min(cx+reach+1, g.nx)])
			start := int(g.firstSlot[row+max(cx-reach, 0)])
			for slot := max(first, start); slot < end; slot++ {
				q := g.xyz[3*slot : 3*slot+3]
				dx, dy, dz := q[0]-px, q[1]-py, q[2]-pz
				squared := dx*dx + dy*dy + dz*dz
				// Storing first and counting after leaves no branch to mispredict.
				found[n] = hit{squared, g.points[slot]}
				n += oneIf(squared < limit) & oneIf(slot != self)
			}
		}
	}
	return found[:n]
}

func oneIf(yes bool) int {
	if yes {
		return 1
	}
	return 0
}
