package linalg

import (
	"math"
	"slices"
)

// none stands for no row, or no column.
const none = -1

// MatchingCost returns the least total cost of pairing each row of a square matrix with a column of
// its own. It adds one row at a time along a shortest augmenting path, in O(n³) at worst.
func MatchingCost(cost Matrix) float64 {
	n := cost.Rows
	m := matching{
		cost:     cost,
		owner:    slices.Repeat([]int{none}, n),
		price:    make([]float64, n),
		distance: make([]float64, n),
		previous: make([]int, n),
		columns:  make([]int, n),
	}
	for row := range n {
		m.add(row)
	}
	total := 0.0
	for column, row := range m.owner {
		total += float64(cost.Row(row)[column])
	}
	return total
}

// matching is the cheapest pairing of the rows so far. Each list has an entry for each column.
type matching struct {
	cost  Matrix
	owner []int     // the row that is paired with the column, or none
	price []float64 // subtracted from the column's costs, so that no edge of a path is negative

	// These are the state of one search.
	distance []float64 // the length of the shortest path to the column so far
	previous []int     // the column before it on that path, or none
	columns  []int     // all columns, with those that are not yet reached first
}

// add pairs one more row. Each column on the path passes to the owner of the column before it.
func (m *matching) add(row int) {
	column, reached := m.shortestPath(row)
	for _, j := range reached {
		m.price[j] += m.distance[j] - m.distance[column]
	}
	for m.previous[column] != none {
		m.owner[column] = m.owner[m.previous[column]]
		column = m.previous[column]
	}
	m.owner[column] = row
}

// shortestPath is Dijkstra's search from a row to the nearest column without an owner. It returns
// that column, and all that it has reached on the way.
func (m *matching) shortestPath(row int) (free int, reached []int) {
	for j := range m.columns {
		m.distance[j] = math.Inf(1)
		m.columns[j] = j
	}
	unreached := len(m.columns)
	column := none
	toRow := 0.0 // the length of the path to the row
	for {
		nearest, length := m.relax(row, column, toRow, m.columns[:unreached])
		column = m.columns[nearest]
		unreached--
		m.columns[nearest], m.columns[unreached] = m.columns[unreached], m.columns[nearest]
		row = m.owner[column]
		if row == none {
			return column, m.columns[unreached:]
		}
		toRow = length - (float64(m.cost.Row(row)[column]) - m.price[column])
	}
}

// relax shortens the paths to some columns by going through a row, which was reached by the column
// via. It returns the position among them of the nearest one, and the length of its path.
func (m *matching) relax(row, via int, toRow float64, columns []int) (nearest int, length float64) {
	// Lists of one known length need only one check of the index in the loop.
	costs := m.cost.Row(row)
	distance := m.distance[:len(costs)]
	price := m.price[:len(costs)]
	length = math.Inf(1)
	for k, j := range columns {
		if through := toRow + float64(costs[j]) - price[j]; through < distance[j] {
			distance[j] = through
			m.previous[j] = via
		}
		if distance[j] < length {
			nearest = k
			length = distance[j]
		}
	}
	return nearest, length
}
