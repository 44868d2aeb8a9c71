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

// MaxSamples is the most structures of an ensemble that are scored. Divergences and distances have
// a floor that depends on that number, so figures compare only at one size.
const MaxSamples = 1000

// Frames is where MD frames come from.
type Frames interface {
	Read(row int, into []float32) error
}

// inMemory gives the rows of a matrix as frames.
type inMemory linalg.Matrix

func (m inMemory) Read(row int, into []float32) error {
	copy(into, linalg.Matrix(m).Row(row))
	return nil
}

// reference is MD frames, summed up for scoring ensembles against. Its origin is the first of
// them, which every structure is superposed on.
type reference struct {
	*profile
	source Frames
	rows   []int
	centre []float32 // the mean structure

	axes      linalg.Matrix // the first two principal components of the CA atoms
	variances []float64     // along those axes
	projected linalg.Matrix // a random sample of the frames, on those axes

	own     *ensemble // another random sample of the frames
	ownRows []int
	usual   stereo // the mean of that sample
}

// ensemble is superposed structures, and what scoring finds out about them.
type ensemble struct {
	linalg.Matrix
	nearest []nearestTwo // of the reference frames, to each structure
	census  *census
	// misplaced holds each atom's squared distance from its cloud in the reference.
	misplaced []float64
}

// draw returns up to MaxSamples of the rows, in a random order that depends on the purpose alone.
func draw(rows []int, purpose string) []int {
	rows = slices.Clone(rows)
	rng := train.Random(0, purpose, 0)
	rng.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	return rows[:min(len(rows), MaxSamples)]
}

func newReference(ctx context.Context, p *md.Protein, source Frames, rows []int) (*reference, error) {
	origin := make([]float32, 3*len(p.Atoms))
	if err := source.Read(rows[0], origin); err != nil {
		return nil, err
	}
	r := &reference{profile: newProfile(newAnatomy(p), origin), source: source, rows: rows}
	if err := r.sumUp(ctx); err != nil {
		return nil, err
	}
	if err := r.findComponents(ctx); err != nil {
		return nil, err
	}
	if err := r.drawOwnSample(ctx); err != nil {
		return nil, err
	}
	return r, nil
}

// sumUp fills the profile from all frames, and finds the mean structure.
func (r *reference) sumUp(ctx context.Context) error {
	err := r.eachBlock(ctx, func(block linalg.Matrix) error { return r.add(ctx, block) })
	if err != nil {
		return err
	}
	r.finish()
	r.centre = make([]float32, len(r.origin))
	for atom := range r.Atoms {
		geom.Set(r.centre, atom, geom.At(r.origin, atom).Add(r.mean(atom)))
	}
	return nil
}

// findComponents finds the two largest motions, and puts a sample of the frames on them.
func (r *reference) findComponents(ctx context.Context) error {
	const (
		components = 2
		passes     = 8
	)
	timesCovariance := func(m linalg.Matrix) (linalg.Matrix, error) {
		return linalg.MulT(m, r.alphaCovariance)
	}
	var err error
	r.variances, r.axes, err = linalg.Leading(r.alphaCovariance.Cols, components, passes, timesCovariance)
	if err != nil {
		return err
	}
	sample, err := r.read(ctx, r.source, draw(r.rows, "components"))
	if err != nil {
		return err
	}
	r.projected, err = r.project(sample.Matrix)
	return err
}

func (r *reference) drawOwnSample(ctx context.Context) error {
	r.ownRows = draw(r.rows, "own")
	own, err := r.read(ctx, r.source, r.ownRows)
	if err != nil {
		return err
	}
	r.own = own
	r.usual, err = r.meanStereo(ctx, own.Matrix)
	return err
}

// read returns structures superposed on the first reference frame by their CA atoms.
func (r *reference) read(ctx context.Context, source Frames, rows []int) (*ensemble, error) {
	structures := linalg.New(len(rows), len(r.origin))
	anchors := Anchors(r.Protein)
	err := parallel.For(ctx, len(rows), func(f int) error {
		x := structures.Row(f)
		if err := source.Read(rows[f], x); err != nil {
			return err
		}
		geom.Superpose(x, r.origin, anchors)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &ensemble{Matrix: structures}, nil
}

// eachBlock passes all reference frames to visit, superposed, in blocks that it may change.
func (r *reference) eachBlock(ctx context.Context, visit func(block linalg.Matrix) error) error {
	const (
		blockValues  = 5 << 20
		fewestFrames = 128
	)
	frames := min(MaxSamples, max(fewestFrames, blockValues/len(r.origin)))
	for rows := range slices.Chunk(r.rows, frames) {
		block, err := r.read(ctx, r.source, rows)
		if err != nil {
			return err
		}
		if err := visit(block.Matrix); err != nil {
			return err
		}
	}
	return nil
}

// censusOf sums up structures that are superposed on the reference.
func (r *reference) censusOf(ctx context.Context, structures linalg.Matrix) (*census, error) {
	c := newCensus(r.anatomy, r.origin)
	if err := c.add(ctx, structures); err != nil {
		return nil, err
	}
	return c, nil
}

// project puts structures on the two largest motions.
func (r *reference) project(structures linalg.Matrix) (linalg.Matrix, error) {
	return linalg.MulT(r.alphaCarbons(structures, r.centre), r.axes)
}

// componentDistance returns the 2-Wasserstein distance in the two largest motions, as an RMSD.
func (r *reference) componentDistance(e *ensemble) (float64, error) {
	size := min(e.Rows, r.projected.Rows)
	points, err := r.project(e.Slice(0, size))
	if err != nil {
		return 0, err
	}
	costs, err := linalg.SquaredDistances(r.projected.Slice(0, size), points)
	if err != nil {
		return 0, err
	}
	return math.Sqrt(linalg.MatchingCost(costs) / float64(size*len(r.ca))), nil
}
