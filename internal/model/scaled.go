package model

import (
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/md"
)

// scaled reads latents as diffusion sees them: all poses and then all torsions, each times its scale.
type scaled struct {
	latents *md.Series
	at      []int
	scale   []float32
}

func newScaled(latents *md.Series, layout Layout, scale []float32) *scaled {
	return &scaled{latents, layout.diffused(), scale}
}

func (s *scaled) read(rows []int) (linalg.Matrix, error) {
	values, err := s.latents.Gather(rows)
	if err != nil {
		return linalg.Matrix{}, err
	}
	whole, y := linalg.Of(values, s.latents.RowSize()), linalg.New(len(rows), len(s.scale))
	for i := range rows {
		in, out := whole.Row(i), y.Row(i)
		for j, scale := range s.scale {
			out[j] = in[s.at[j]] * scale
		}
	}
	return y, nil
}

func (s *scaled) each(ctx context.Context, rows []int, visit func(rows []int, y linalg.Matrix) error) error {
	for block := range slices.Chunk(rows, blockRows) {
		y, err := s.read(block)
		if err == nil {
			err = visit(block, y)
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// meanSquares returns the mean square of each column.
func meanSquares(blocks linalg.Blocks, size int) ([]float64, error) {
	sums, count := make([]float64, size), 0
	err := blocks(func(y linalg.Matrix) error {
		for i := range y.Rows {
			for j, v := range y.Row(i) {
				sums[j] += float64(v * v)
			}
		}
		count += y.Rows
		return nil
	})
	floats.Scale(1/float64(count), sums)
	return sums, err
}
