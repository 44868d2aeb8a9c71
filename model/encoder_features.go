package model

import (
	"github.com/gomlx/gomlx/core/tensors"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/nn"
	"github.com/ldfpg/ldfpg/md"
)

// An atom's features are its position and, in the tuned form, a torsion's cosine and sine and the
// atom's place in the mean structure. Each constant counts the features up to the end of one group.
const (
	positionFeatures = 3
	movingFeatures   = positionFeatures + 2
	tunedFeatures    = movingFeatures + 3
)

// features turns frames into the encoder's batches.
type features struct {
	encoder *Encoder
	data    *md.Dataset
	width   int // features for each atom
	// An atom's position is (x - origin) / unit.
	origin []float32
	unit   float64
	// The paper's form has neither places nor torsions.
	places   []float32
	torsions [][4]int
}

func newFeatures(e *Encoder, d *md.Dataset) *features {
	if e.paperForm() {
		origin, unit := nn.Absolute(d)
		return &features{encoder: e, data: d, width: positionFeatures, origin: origin, unit: unit}
	}
	return &features{
		encoder: e,
		data:    d,
		width:   tunedFeatures,
		origin:  d.Mean,
		// A floppy molecule's displacements must not drown its torsions.
		unit:     max(1, geom.RMSD(d.Reference, d.Mean)/2),
		places:   nn.Standardised(d, d.Mean),
		torsions: d.Tree().Free(),
	}
}

// batch returns the features [B·A, n], the column of edges and, in the paper's form, the nodes'
// scalings [B·A, 1]. Only a training needs the edges backwards too.
func (f *features) batch(rows []int, training bool) ([]*tensors.Tensor, error) {
	frames, err := f.data.Frames.Gather(rows)
	if err != nil {
		return nil, err
	}
	atoms := len(f.data.Atoms)
	nodes := len(rows) * atoms
	k := f.encoder.Neighbours
	values := linalg.New(nodes, f.width)
	neighbours := make([]int32, k*nodes)
	for first := 0; first < nodes; first += atoms {
		x := frames[3*first:][:3*atoms]
		f.describe(values.Slice(first, first+atoms), x)
		for i, neighbour := range geom.Nearest(x, k) {
			atom, rank := i/k, i%k
			neighbours[rank*nodes+first+atom] = int32(first) + neighbour
		}
	}
	column := neighbours
	if training {
		column = nn.WithReverse(neighbours, nodes)
	}
	batch := []*tensors.Tensor{nn.Tensor(values.Data, nodes, f.width), nn.Tensor(column, len(column), 1)}
	if f.encoder.paperForm() {
		scalings := linalg.Convert[float32](nn.Scalings(neighbours, nodes))
		batch = append(batch, nn.Tensor(scalings, nodes, 1))
	}
	return batch, nil
}

// describe writes the features of one frame, with a row for each atom.
func (f *features) describe(out linalg.Matrix, x []float32) {
	for atom := range out.Rows {
		row := out.Row(atom)
		for axis := range 3 {
			at := 3*atom + axis
			row[axis] = (x[at] - f.origin[at]) / float32(f.unit)
		}
		if f.places != nil {
			copy(row[movingFeatures:], f.places[3*atom:])
		}
	}
	for _, torsion := range f.torsions {
		direction := out.Row(torsion[3])[positionFeatures:]
		direction[0], direction[1] = nn.Direction(x, torsion)
	}
}
