package model

import "math"

// angleCounts is a histogram of angles from -π.
type angleCounts [72]float64

func (c *angleCounts) add(angle float64) {
	c[int((angle+math.Pi)/(2*math.Pi)*float64(len(c)))%len(c)]++
}

func (c *angleCounts) middle(bin int) float64 {
	return (float64(bin)+0.5)/float64(len(c))*2*math.Pi - math.Pi
}

// unroll cuts the circle where it is emptiest, so that the angle can diffuse as a plain number. It
// returns the cut, and the mean of the angles after it.
func (c *angleCounts) unroll() (cut float64, mean float32) {
	least, sum, total := math.Inf(1), 0.0, 0.0
	for i := range c {
		density := 0.0
		for j, count := range c {
			away := float64(min((i-j+len(c))%len(c), (j-i+len(c))%len(c))) / 4
			density += count / (1 + away*away*away*away)
		}
		if density < least {
			least, cut = density, c.middle(i)
		}
	}
	for i, count := range c {
		sum, total = sum+count*after(cut, c.middle(i)), total+count
	}
	return cut, float32(sum / total)
}

// after returns the same angle in the turn that starts at cut.
func after(cut, angle float64) float64 {
	return angle - 2*math.Pi*math.Floor((angle-cut)/(2*math.Pi))
}
