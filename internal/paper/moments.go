package paper

import "math"

// moments accumulates the mean and the population deviation of each column, or of all columns as one,
// by Welford's method.
type moments struct {
	count, mean []float64
	squares     []float64 // the sum of the squared distances from the mean
}

func newMoments(columns int, mode string) *moments {
	if mode == "scalar" {
		columns = 1
	}
	return &moments{
		count:   make([]float64, columns),
		mean:    make([]float64, columns),
		squares: make([]float64, columns),
	}
}

// add takes whole rows, one after another.
func (m *moments) add(values []float64) {
	for i, value := range values {
		column := i % len(m.mean)
		fromOldMean := value - m.mean[column]
		m.count[column]++
		m.mean[column] += fromOldMean / m.count[column]
		m.squares[column] += fromOldMean * (value - m.mean[column])
	}
}

// deviations are never quite zero, so that they can be divided by.
func (m *moments) deviations() []float64 {
	deviations := make([]float64, len(m.mean))
	for column := range deviations {
		deviations[column] = math.Sqrt(m.squares[column]/m.count[column]) + 1e-9
	}
	return deviations
}
