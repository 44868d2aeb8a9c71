package tuned

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/md"
)

// blockRows is how many latents are in memory at once while a closed form is fitted.
const blockRows = 512

// scaledLatents reads some positions of each latent, each times its scale.
type scaledLatents struct {
	latents   *md.Series
	positions []int
	scale     []float32 // one for each position
}

func (s scaledLatents) size() int { return len(s.scale) }

func (s scaledLatents) read(rows []int) (linalg.Matrix, error) {
	values, err := s.latents.Gather(rows)
	if err != nil {
		return linalg.Matrix{}, err
	}
	whole := linalg.Of(values, s.latents.RowSize())
	scaled := linalg.New(len(rows), s.size())
	for i := range rows {
		from, to := whole.Row(i), scaled.Row(i)
		for j, scale := range s.scale {
			to[j] = from[s.positions[j]] * scale
		}
	}
	return scaled, nil
}

// each visits the rows a block at a time.
func (s scaledLatents) each(ctx context.Context, rows []int, visit func(rows []int, y linalg.Matrix) error) error {
	for block := range slices.Chunk(rows, blockRows) {
		y, err := s.read(block)
		if err != nil {
			return err
		}
		if err := visit(block, y); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// blocks is each for a caller that needs no row numbers.
func (s scaledLatents) blocks(ctx context.Context, rows []int) linalg.Blocks {
	return func(visit func(linalg.Matrix) error) error {
		return s.each(ctx, rows, func(_ []int, y linalg.Matrix) error { return visit(y) })
	}
}

// meanSquares returns the mean square of each column.
func meanSquares(blocks linalg.Blocks, columns int) ([]float64, error) {
	sums := make([]float64, columns)
	rows := 0
	err := blocks(func(y linalg.Matrix) error {
		for i := range y.Rows {
			for j, value := range y.Row(i) {
				sums[j] += float64(value * value)
			}
		}
		rows += y.Rows
		return nil
	})
	if err != nil {
		return nil, err
	}
	floats.Scale(1/float64(rows), sums)
	return sums, nil
}
