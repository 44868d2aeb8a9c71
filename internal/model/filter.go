package model

import (
	"context"
	"errors"
	"fmt"
	"math"
)

// Filter keeps the structures whose measure lies in a range.
type Filter struct {
	Measure   func(x []float32) float64
	Low, High float64
	// Circular measures are angles: with Low above High, the range runs through ±180°.
	Circular bool
	MaxDraws int
}

// Yield says how a filter fared.
type Yield struct {
	Requested int     `json:"requested"`
	Drawn     int     `json:"drawn"`
	Kept      int     `json:"kept"`
	Below     int     `json:"rejected_below"`
	Above     int     `json:"rejected_above"`
	Share     float64 `json:"share_kept"`
	Lowest    float64 `json:"lowest"`
	Highest   float64 `json:"highest"`
}

func (y Yield) String() string {
	return fmt.Sprintf("%d requested, %d drawn, %d kept (%.3g%%), %d rejected below the range and %d above it; the draws ran from %.4g to %.4g",
		y.Requested, y.Drawn, y.Kept, 100*y.Share, y.Below, y.Above, y.Lowest, y.Highest)
}

// ErrOutOfReach reports a range that the model reaches too rarely, or never.
var ErrOutOfReach = errors.New("gave up on the range")

// hopelessDraws without one kept put the share under 0.06%, with 95% confidence.
const hopelessDraws = 5000

var errEnough = errors.New("enough")

// GenerateWithin calls visit with the first n samples of a seed that pass the filter.
func (g *Generator) GenerateWithin(ctx context.Context, seed int64, n int, f Filter, visit func(Sample) error) (Yield, error) {
	y := Yield{Requested: n, Lowest: math.MaxFloat64, Highest: -math.MaxFloat64}
	for {
		limit := f.MaxDraws
		if y.Kept == 0 {
			limit = min(limit, hopelessDraws)
		}
		if y.Drawn >= limit {
			return y, ErrOutOfReach
		}
		// Each round draws about what the share so far calls for.
		round := min(limit-y.Drawn, max(4*tile, (n-y.Kept)*(y.Drawn+1)/(y.Kept+1)), max(hopelessDraws, y.Drawn))
		err := g.Generate(ctx, seed, y.Drawn, round, func(s Sample) error {
			if !y.count(f, f.Measure(s.Structure)) {
				return nil
			}
			if err := visit(s); err != nil || y.Kept < n {
				return err
			}
			return errEnough
		})
		if errors.Is(err, errEnough) {
			return y, nil
		} else if err != nil {
			return y, err
		}
	}
}

func (y *Yield) count(f Filter, value float64) bool {
	keep := value >= f.Low && value <= f.High || f.Circular && f.Low > f.High && (value >= f.Low || value <= f.High)
	switch {
	case keep:
		y.Kept++
	case value < f.Low:
		y.Below++
	default:
		y.Above++
	}
	y.Drawn++
	y.Share, y.Lowest, y.Highest = float64(y.Kept)/float64(y.Drawn), min(y.Lowest, value), max(y.Highest, value)
	return keep
}
