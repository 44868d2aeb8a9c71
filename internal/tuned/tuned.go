// Package tuned holds the parts of the default recipe: a pooling by regression, a decoder that builds
// structures from torsions, a denoiser that starts from a closed form, and the relaxing of its samples.
//
// A residue's latent is a pose and then its torsions. In shapes, B is the batch, A the atoms, R the
// residues, P the numbers of all poses, T the torsions, S the states and M a mixture's components.
package tuned

import (
	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/train"
)

// atMost returns all the rows or, if there are more, that many which are evenly spaced.
func atMost(most int, rows []int) []int { return train.Spread(rows, min(most, len(rows))) }

// posePositions returns where the numbers of all residues' poses are in a latent.
func posePositions(shape model.LatentShape) []int {
	positions := make([]int, 0, shape.Height*shape.Pose)
	for residue := range shape.Height {
		for k := range shape.Pose {
			positions = append(positions, residue*shape.Width+k)
		}
	}
	return positions
}

// diffusedPositions returns a latent's positions in the order that diffusion takes them: all poses, and
// then all torsions.
func diffusedPositions(shape model.LatentShape) []int {
	return append(posePositions(shape), shape.Torsions...)
}

// column returns values as a stored tensor [n, 1].
func column(values []float32) model.Tensor { return model.NewTensor(values, len(values), 1) }

// vector returns values as a stored tensor [n].
func vector(values []float32) model.Tensor { return model.NewTensor(values, len(values)) }

// matrix returns a matrix as a stored tensor.
func matrix(m linalg.Matrix) model.Tensor { return model.NewTensor(m.Data, m.Rows, m.Cols) }
