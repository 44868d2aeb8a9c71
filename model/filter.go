package model

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/ldfpg/ldfpg/internal/nn"
)

// Filter keeps the structures whose measure lies in a range.
type Filter struct {
	Measure   func(x []float32) float64
	Low, High float64
	// Circular measures are angles: with Low above High, the range runs through ±180°.
	Circular bool
	MaxDraws int
}

func (f Filter) keeps(value float64) bool {
	if f.Circular && f.Low > f.High {
		return value >= f.Low || value <= f.High
	}
	return value >= f.Low && value <= f.High
}

// Yield says how a filter fared.
type Yield struct {
	Requested    int     `json:"requested"`
	Drawn        int     `json:"drawn"`
	Kept         int     `json:"kept"`
	Below        int     `json:"rejected_below"`
	Above        int     `json:"rejected_above"`
	FractionKept float64 `json:"share_kept"`
	Lowest       float64 `json:"lowest"`
	Highest      float64 `json:"highest"`
}

func (y Yield) String() string {
	return fmt.Sprintf("%d requested, %d drawn, %d kept (%.3g%%), %d rejected below the range and %d above it; "+
		"the draws ran from %.4g to %.4g",
		y.Requested, y.Drawn, y.Kept, 100*y.FractionKept, y.Below, y.Above, y.Lowest, y.Highest)
}

// count adds one draw's measure.
func (y *Yield) count(f Filter, value float64) {
	switch {
	case f.keeps(value):
		y.Kept++
	case value < f.Low:
		y.Below++
	default:
		y.Above++
	}
	y.Drawn++
	y.FractionKept = float64(y.Kept) / float64(y.Drawn)
	y.Lowest = min(y.Lowest, value)
	y.Highest = max(y.Highest, value)
}

// hopelessDraws is when a filter that has kept nothing gives up. With 95% confidence, it would keep
// under 0.06% of the draws.
const hopelessDraws = 5000

// nextRound returns how many samples to draw next, which is 0 or less when it is time to give up.
func (y *Yield) nextRound(f Filter) int {
	limit := f.MaxDraws
	if y.Kept == 0 {
		limit = min(limit, hopelessDraws)
	}
	// The rate so far says how many draws the missing samples will take.
	expected := (y.Requested - y.Kept) * (y.Drawn + 1) / (y.Kept + 1)
	worthABatch := max(4*nn.Tile, expected)
	atMostDoubling := max(hopelessDraws, y.Drawn)
	return min(limit-y.Drawn, worthABatch, atMostDoubling)
}

// ErrOutOfReach reports a range that the model reaches too rarely, or never.
var ErrOutOfReach = errors.New("gave up on the range")

// errEnough ends a round early.
var errEnough = errors.New("enough")

// GenerateWithin calls visit with the first n samples of a seed that pass the filter.
func (g *Generator) GenerateWithin(
	ctx context.Context, seed int64, n int, f Filter, visit func(Sample) error,
) (Yield, error) {
	y := Yield{Requested: n, Lowest: math.MaxFloat64, Highest: -math.MaxFloat64}
	sift := func(s Sample) error {
		value := f.Measure(s.Structure)
		y.count(f, value)
		if !f.keeps(value) {
			return nil
		}
		if err := visit(s); err != nil {
			return err
		}
		if y.Kept >= n {
			return errEnough
		}
		return nil
	}
	for {
		round := y.nextRound(f)
		if round <= 0 {
			return y, ErrOutOfReach
		}
		err := g.Generate(ctx, seed, y.Drawn, round, sift)
		if errors.Is(err, errEnough) {
			return y, nil
		}
		if err != nil {
			return y, err
		}
	}
}
