package geom

import "math"

// Histogram counts angles in equal bins from -π to π. Its length is the number of bins.
type Histogram []float64

// AngleBin returns which of some equal bins from -π to π an angle is in. π is in the last.
func AngleBin(angle float64, bins int) int {
	return min(bins-1, max(0, binsBelow(angle, bins)))
}

// binsBelow returns how many whole bins lie between -π and the angle.
func binsBelow(angle float64, bins int) int {
	binsPerRadian := float64(bins) / (2 * math.Pi)
	return int((angle + math.Pi) * binsPerRadian)
}

// Add counts an angle. π goes in the last bin, as in NumPy's histogram.
func (h Histogram) Add(angle float64) {
	h[AngleBin(angle, len(h))]++
}

// AddWrapped counts an angle of at least -π as a direction. π goes in the first bin, with -π.
func (h Histogram) AddWrapped(angle float64) {
	h[binsBelow(angle, len(h))%len(h)]++
}

// Middle returns the angle in the middle of a bin.
func (h Histogram) Middle(bin int) float64 {
	turns := (float64(bin) + 0.5) / float64(len(h))
	return turns*2*math.Pi - math.Pi
}
