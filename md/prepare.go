package md

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/zarr"
)

// storedUnit is the unit of a dataset's coordinates.
const storedUnit = "angstrom"

// Prepare reads a system's frames into a dataset in dir. It holds only a few frames at a time. It
// calls progress at the first frame of each trajectory, with that file's position among Files.
func Prepare(
	ctx context.Context, s *System, options Scan, dir string, progress func(trajectory int),
) (*Dataset, error) {
	first, err := s.storeFrames(ctx, options, filepath.Join(dir, FramesArray), progress)
	if err != nil {
		return nil, err
	}
	protein := NewProtein(s.Heavy, first)
	if err := WriteFile(filepath.Join(dir, TopologyFile), protein, first); err != nil {
		return nil, err
	}
	if err := storeMean(dir); err != nil {
		return nil, err
	}
	return OpenDataset(dir)
}

// storeFrames writes the array of frames, and returns the structure that they are superposed on.
func (s *System) storeFrames(
	ctx context.Context, options Scan, dir string, progress func(trajectory int),
) (first []float32, err error) {
	const framesInFlight = 8
	out, err := createFramesArray(dir, len(s.Kept))
	if err != nil {
		return nil, err
	}
	defer out.Close()
	p := &preparation{
		system:   s,
		options:  options,
		progress: progress,
		decoded:  make(chan decodedFrame, framesInFlight),
		counts:   s.newTally(options),
		out:      out,
	}
	if err := parallel.Together(ctx, p.decode, p.store); err != nil {
		return nil, err
	}
	holdOut(p.counts.trajectories)
	if err := p.counts.judgeRepeats(); err != nil {
		return nil, err
	}
	layout := Layout{Format: FormatVersion, Unit: storedUnit, Runs: p.counts.trajectories}
	return p.first, out.Finish(layout)
}

func createFramesArray(dir string, atoms int) (*zarr.Writer, error) {
	return zarr.Create(dir, "frame",
		zarr.Axis{Name: "atom", Size: atoms}, zarr.Axis{Name: "xyz", Size: 3})
}

// preparation decodes frames on one core, while it superposes and stores them on another.
type preparation struct {
	system   *System
	options  Scan
	progress func(trajectory int)
	decoded  chan decodedFrame

	// Only store uses these.
	counts *tally
	out    *zarr.Writer
	first  []float32
}

type decodedFrame struct {
	trajectory int
	x          []float32
}

func (p *preparation) decode(ctx context.Context) error {
	defer close(p.decoded)
	current := -1
	return p.system.Visit(ctx, p.options, func(trajectory int, x []float32) error {
		if trajectory != current {
			current = trajectory
			p.progress(trajectory)
		}
		select {
		case p.decoded <- decodedFrame{trajectory: trajectory, x: slices.Clone(x)}:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	})
}

// store needs no context, since it ends when decode does.
func (p *preparation) store(context.Context) error {
	for frame := range p.decoded {
		p.counts.add(frame.trajectory, frame.x)
		if p.first == nil {
			p.first = slices.Clone(frame.x)
			centreIfFar(p.first)
		}
		geom.Superpose(frame.x, p.first, p.system.Steady)
		if err := p.out.Append(frame.x); err != nil {
			return err
		}
	}
	return nil
}

// centreIfFar centres a structure that has drifted nearly as far as a PDB file can say. Others stay
// in place.
func centreIfFar(x []float32) {
	const lowest, highest = -800, 9000
	if slices.Min(x) < lowest || slices.Max(x) > highest {
		identity := [3]geom.Vec{{X: 1}, {Y: 1}, {Z: 1}}
		geom.Move(x, geom.Motion{Rotation: identity, Translation: geom.Centroid(x).Scale(-1)})
	}
}

// storeMean adds the mean of the training frames to a dataset's folder.
func storeMean(dir string) error {
	frames, err := OpenSeries(filepath.Join(dir, FramesArray))
	if err != nil {
		return err
	}
	mean, err := frames.trainingMean()
	if err != nil {
		return err
	}
	out, err := createFramesArray(filepath.Join(dir, meanArray), len(mean)/3)
	if err != nil {
		return err
	}
	defer out.Close()
	if err := out.Append(mean); err != nil {
		return err
	}
	return out.Finish(Layout{Format: FormatVersion, Unit: frames.Unit})
}

func (s *Series) trainingMean() ([]float32, error) {
	values := make([]float32, s.RowSize())
	sums := make([]float64, s.RowSize())
	for _, row := range s.Train {
		if err := s.Read(row, values); err != nil {
			return nil, err
		}
		for i, value := range values {
			sums[i] += float64(value)
		}
	}
	mean := make([]float32, len(sums))
	for i, sum := range sums {
		mean[i] = float32(sum / float64(len(s.Train)))
	}
	return mean, nil
}
