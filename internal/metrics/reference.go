package metrics

import (
	"context"
	"math"
	"slices"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
)

// MaxSamples is the most structures of an ensemble that are scored. Divergences and distances have a
// floor that depends on that number, so figures compare only at one size.
const MaxSamples = 1000

// Frames is where MD frames come from.
type Frames interface {
	Read(row int, into []float32) error
}

// held is frames in memory.
type held linalg.Matrix

func (h held) Read(row int, into []float32) error {
	copy(into, linalg.Matrix(h).Row(row))
	return nil
}

// reference is MD frames, summed up for scoring ensembles against.
type reference struct {
	*profile
	source  Frames
	rows    []int
	origin  []float32     // the first frame, which all is superposed on
	centre  []float32     // the mean structure
	axes    linalg.Matrix // the first two principal components of the CA atoms
	spread  []float64     // their variances
	own     *ensemble     // a random sample of the frames
	ownRows []int
	other   linalg.Matrix // another sample, on the two components
	usual   stereo
}

// ensemble is superposed structures.
type ensemble struct {
	linalg.Matrix
	// closest holds each structure's squared distances to its two nearest reference frames.
	closest [][2]float32
	census  *census
	// misplaced holds each atom's squared distance from its cloud in the reference.
	misplaced []float64
}

// draw returns up to MaxSamples of the rows, in a random order that depends on the purpose alone.
func draw(rows []int, purpose string) []int {
	rows = slices.Clone(rows)
	train.Random(0, purpose, 0).Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	return rows[:min(len(rows), MaxSamples)]
}

func newReference(ctx context.Context, p *md.Protein, source Frames, rows []int) (r *reference, err error) {
	r = &reference{profile: newProfile(newAnatomy(p)), source: source, rows: rows}
	r.origin = make([]float32, 3*len(p.Atoms))
	if err := source.Read(rows[0], r.origin); err != nil {
		return nil, err
	}
	if err := r.each(ctx, func(block linalg.Matrix) error { return r.add(ctx, block, r.origin) }); err != nil {
		return nil, err
	}
	r.finish()
	r.centre = slices.Clone(r.origin)
	for i := range p.Atoms {
		geom.Set(r.centre, i, geom.At(r.origin, i).Add(r.mean(i)))
	}
	r.spread, r.axes, err = linalg.Leading(r.products.Cols, 2, 8, func(m linalg.Matrix) (linalg.Matrix, error) { return linalg.MulT(m, r.products) })
	if err != nil {
		return nil, err
	}
	other, err := r.read(ctx, source, draw(rows, "components"))
	if err != nil {
		return nil, err
	}
	if r.other, err = r.project(other.Matrix); err != nil {
		return nil, err
	}
	r.ownRows = draw(rows, "own")
	if r.own, err = r.read(ctx, source, r.ownRows); err != nil {
		return nil, err
	}
	r.usual, err = r.meanStereo(ctx, r.own.Matrix)
	return r, err
}

// read returns structures superposed on the first reference frame by their CA atoms.
func (r *reference) read(ctx context.Context, source Frames, rows []int) (*ensemble, error) {
	e, chosen := &ensemble{Matrix: linalg.New(len(rows), len(r.origin))}, Anchors(r.Protein)
	return e, parallel.For(ctx, len(rows), func(f int) error {
		err := source.Read(rows[f], e.Row(f))
		if err == nil {
			geom.Superpose(e.Row(f), r.origin, chosen)
		}
		return err
	})
}

// Anchors returns the atoms that structures are superposed by: the CA atoms, or nil for all atoms if those
// are too few to fix an orientation.
func Anchors(p *md.Protein) []int {
	if ca := p.Named("CA"); len(ca) >= 3 {
		return ca
	}
	return nil
}

func (r *reference) each(ctx context.Context, visit func(block linalg.Matrix) error) error {
	const blockValues = 5 << 20
	for rows := range slices.Chunk(r.rows, min(MaxSamples, max(128, blockValues/len(r.origin)))) {
		block, err := r.read(ctx, r.source, rows)
		if err == nil {
			err = visit(block.Matrix)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *reference) project(structures linalg.Matrix) (linalg.Matrix, error) {
	return linalg.MulT(r.alphaCarbons(structures, r.centre), r.axes)
}

func (r *reference) centred(structures linalg.Matrix) linalg.Matrix {
	structures.Data = slices.Clone(structures.Data)
	structures.SubRow(r.centre)
	return structures
}

// findClosest fills in closest for the ensembles, in one pass over the reference.
func (r *reference) findClosest(ctx context.Context, all ...*ensemble) error {
	centred := make([]linalg.Matrix, len(all))
	for i, e := range all {
		centred[i], e.closest = r.centred(e.Matrix), noneYet(e.Rows)
	}
	return r.each(ctx, func(block linalg.Matrix) error {
		block.SubRow(r.centre)
		return parallel.For(ctx, len(all), func(i int) error { return keepClosest(all[i].closest, centred[i], block) })
	})
}

func noneYet(n int) [][2]float32 {
	return slices.Repeat([][2]float32{{float32(math.Inf(1)), float32(math.Inf(1))}}, n)
}

func keepClosest(closest [][2]float32, structures, others linalg.Matrix) error {
	distances, err := linalg.SquaredDistances(structures, others)
	for i := range distances.Rows {
		best := &closest[i]
		for _, d := range distances.Row(i) {
			if d < best[1] {
				best[0], best[1] = min(best[0], d), max(best[0], d)
			}
		}
	}
	return err
}

// medianDistance returns the median distance to the nearest (rank 0) or next nearest (rank 1) structure.
func medianDistance(closest [][2]float32, rank int) float64 {
	values := make([]float64, len(closest))
	for i, c := range closest {
		values[i] = math.Sqrt(float64(c[rank]))
	}
	return median(values)
}
