package tuned

import (
	"math"
	"slices"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/layers/activation"

	"github.com/ldfpg/ldfpg/internal/nn"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/train"
)

// network sees the closed form's estimate and the noise that it implies, for a residue and its two
// neighbours. It returns a correction of the latent [P + T, B], and one of the log odds [M, T, B].
func (s *StateDenoiser) network(n train.Net, w wiring, sigma, estimate, noise *Node) (correction, logOdds *Node) {
	level := s.embedLevel(n, sigma)
	// byLevel is a learned function of the noise level, the same for all residues: [1, B, width].
	byLevel := func(name string) *Node { return nn.AsRow(nn.Linear(n.In(name), level, s.Width)) }

	residues := w.shape.Height
	batch := nn.Dim(estimate, 1)
	zeroAndOne := BroadcastToDims(ConstAs(noise, [][]float64{{0}, {1}}), 2, batch)
	seen := nn.RowsAt(nn.Stacked(estimate, noise, zeroAndOne), w.inputRows())
	seen = Reshape(seen, residues, -1, batch)

	// The first layer has weights for each residue.
	inputs := nn.Dim(seen, 1)
	first := n.Param("first", train.Normal(1/math.Sqrt(float64(inputs))), residues, s.Width, inputs)
	h := Einsum("rib,roi->rbo", seen, first)
	h = Mul(h, OnePlus(byLevel("gain")))
	h = Add(h, activation.Swish(Add(h, byLevel("shift"))))

	// All residues share the second layer.
	mixed := nn.Project(h, n.Param("second", nn.UsualInit(s.Width), s.Width, s.Width))
	h = Add(h, activation.Swish(Add(mixed, byLevel("second_shift"))))
	h = Mul(h, OnePlus(byLevel("last_gain")))

	// The last layer starts at zero, so that the training starts from the closed form.
	last := n.Param("last", train.Fill(0), residues, w.outputsPerResidue(), s.Width)
	outputs := Reshape(toRows(h, last), -1, batch)
	correction, logOdds = splitRows(nn.RowsAt(outputs, w.outputRows()), nn.Dim(estimate, 0))
	return correction, Reshape(logOdds, w.components, -1, batch)
}

// embedLevel maps noise levels [1, B] to [B, width], through waves in their logarithm.
func (s *StateDenoiser) embedLevel(n train.Net, sigma *Node) *Node {
	logSigma := Transpose(Log(sigma), 0, 1)
	frequencies := ConstAs(sigma, [][]float64{{0.4, 0.8, 1.6, 3.2}})
	phase := Mul(logSigma, frequencies)
	waves := nn.Join(Sin(phase), Cos(phase))
	return activation.Swish(nn.Linear(n.In("level"), waves, s.Width))
}

// wiring connects the rows of a diffused latent with the inputs and outputs of each residue's network.
type wiring struct {
	shape      model.LatentShape
	positions  []int // in the latent, of each diffused row
	components int
}

func newWiring(shape model.LatentShape, components int) wiring {
	return wiring{shape: shape, positions: diffusedPositions(shape), components: components}
}

// inputRows returns the rows of [estimate, noise, 0, 1] that each residue sees. They are its own and its
// neighbours', then the 1 for a bias, and then zeros up to one length for all.
func (w wiring) inputRows() []int {
	size := len(w.positions)
	zeroRow, oneRow := 2*size, 2*size+1
	seen := make([][]int, w.shape.Height)
	for row, position := range w.positions {
		residue := position / w.shape.Width
		for near := max(0, residue-1); near <= min(residue+1, w.shape.Height-1); near++ {
			seen[near] = append(seen[near], row, size+row)
		}
	}
	length := 0
	for _, own := range seen {
		length = max(length, nn.RoundUp(len(own)+1, nn.Tile))
	}
	var rows []int
	for _, own := range seen {
		rows = append(rows, own...)
		rows = append(rows, oneRow)
		rows = append(rows, slices.Repeat([]int{zeroRow}, length-len(own)-1)...)
	}
	return rows
}

// torsionSlots is the room that each residue has for torsions.
func (w wiring) torsionSlots() int { return w.shape.Width - w.shape.Pose }

// outputsPerResidue counts a correction of the residue's latent, and then each component's log odds.
func (w wiring) outputsPerResidue() int {
	return nn.RoundUp(w.shape.Width+w.components*w.torsionSlots(), 4)
}

// outputRows returns where the correction, and then each component's log odds, are among all residues'
// outputs.
func (w wiring) outputRows() []int {
	correctionRow := func(position int) int {
		residue, slot := position/w.shape.Width, position%w.shape.Width
		return residue*w.outputsPerResidue() + slot
	}
	var rows []int
	for _, position := range w.positions {
		rows = append(rows, correctionRow(position))
	}
	for component := range w.components {
		for _, position := range w.shape.Torsions {
			rows = append(rows, correctionRow(position)+(component+1)*w.torsionSlots())
		}
	}
	return rows
}
