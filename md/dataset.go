package md

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/ldfpg/ldfpg/internal/geom"
	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/zarr"
)

// The files of a dataset's folder.
const (
	TopologyFile = "topology.pdb"
	FramesArray  = "frames.zarr"
	meanArray    = "mean.zarr"
)

// FormatVersion is the version of the arrays that this release writes, and the newest that it reads.
const FormatVersion = 1

// Run is one trajectory file's share of the frames. Its last HeldOut frames are kept from training.
type Run struct {
	Frames  int `json:"frames"`
	HeldOut int `json:"held_out"`
}

// Layout is the attributes of an array that has a row for each frame.
type Layout struct {
	Format int    `json:"ldfpg_format"`
	Unit   string `json:"unit,omitempty"`
	Runs   []Run  `json:"runs,omitempty"`
}

// Series is a stored array with a row for each frame, split for training.
type Series struct {
	*zarr.Array
	Layout
	Train, HeldOut []int // row numbers
}

// OpenSeries opens an array whose attributes are a Layout.
func OpenSeries(dir string) (*Series, error) {
	array, err := zarr.Open(dir)
	if err != nil {
		return nil, err
	}
	s := &Series{Array: array}
	if err := array.Attributes(&s.Layout); err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	if s.Format > FormatVersion {
		return nil, fmt.Errorf("%s has format %d, and this release reads up to %d; upgrade ldfpg", dir, s.Format, FormatVersion)
	}
	s.Train, s.HeldOut = split(s.Runs)
	return s, nil
}

// GatherPart is Gather for size numbers of each row, from offset on.
func (s *Series) GatherPart(rows []int, offset, size int) ([]float32, error) {
	whole, err := s.Gather(rows)
	if err != nil || size == s.RowSize() {
		return whole, err
	}
	var part []float32
	for row := range slices.Chunk(whole, s.RowSize()) {
		part = append(part, row[offset:offset+size]...)
	}
	return part, nil
}

func split(runs []Run) (train, heldOut []int) {
	for _, run := range runs {
		for i := range run.Frames {
			if row := len(train) + len(heldOut); i < run.Frames-run.HeldOut {
				train = append(train, row)
			} else {
				heldOut = append(heldOut, row)
			}
		}
	}
	return train, heldOut
}

// holdOut sets aside the last tenth of each run. If every run is too short for that, it takes the last tenth of all.
func holdOut(runs []Run) {
	total, held := 0, 0
	for i := range runs {
		runs[i].HeldOut = runs[i].Frames / 10
		total, held = total+runs[i].Frames, held+runs[i].HeldOut
	}
	for i, left := len(runs)-1, total/10; held == 0 && left > 0; i-- {
		runs[i].HeldOut = min(left, runs[i].Frames)
		left -= runs[i].HeldOut
	}
}

// Dataset is a protein and its frames: whole, and superposed on the first.
type Dataset struct {
	*Protein
	Frames *Series   // [frames, atoms, 3]
	Mean   []float32 // of the training frames
}

// Prepare reads a system's frames into a dataset in dir. It holds only a few frames at a time.
func Prepare(ctx context.Context, s *System, scan Scan, dir string, progress func(run int)) (*Dataset, error) {
	axes := []zarr.Axis{{Name: "atom", Size: len(s.Kept)}, {Name: "xyz", Size: 3}}
	out, err := zarr.Create(filepath.Join(dir, FramesArray), "frame", axes...)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	layout := Layout{FormatVersion, "angstrom", make([]Run, len(s.Files(scan)))}
	var first []float32
	var seen fingerprints
	// One core decodes while another superposes and writes.
	decoded := make(chan []float32, 8)
	decode := func(reading context.Context) error {
		defer close(decoded)
		return s.Visit(reading, scan, func(run int, x []float32) error {
			if layout.Runs[run].Frames++; layout.Runs[run].Frames == 1 {
				progress(run)
			}
			select {
			case decoded <- slices.Clone(x):
				return nil
			case <-reading.Done():
				return context.Cause(reading)
			}
		})
	}
	write := func(context.Context) error {
		for x := range decoded {
			seen.add(x)
			if first == nil {
				first = nearOrigin(slices.Clone(x))
			}
			geom.Superpose(x, first, s.Steady)
			if err := out.Append(x); err != nil {
				return err
			}
		}
		return nil
	}
	if err := parallel.Together(ctx, decode, write); err != nil {
		return nil, err
	}
	holdOut(layout.Runs)
	if err := seen.judge(s.Files(scan), layout.Runs, scan); err != nil {
		return nil, err
	}
	if err := out.Finish(layout); err != nil {
		return nil, err
	}
	if err := WriteFile(filepath.Join(dir, TopologyFile), NewProtein(s.Heavy, first), first); err != nil {
		return nil, err
	}
	if err := writeMean(dir, axes); err != nil {
		return nil, err
	}
	return OpenDataset(dir)
}

// nearOrigin centres a structure that has drifted further than a PDB file can say. Others stay in place.
func nearOrigin(x []float32) []float32 {
	if slices.Min(x) < -800 || slices.Max(x) > 9000 {
		identity := [3]geom.Vec{{X: 1}, {Y: 1}, {Z: 1}}
		geom.Move(x, geom.Motion{Rotation: identity, Translation: geom.Centroid(x).Scale(-1)})
	}
	return x
}

func writeMean(dir string, axes []zarr.Axis) error {
	frames, err := OpenSeries(filepath.Join(dir, FramesArray))
	if err != nil {
		return err
	}
	x, sum := make([]float32, frames.RowSize()), make([]float64, frames.RowSize())
	for _, row := range frames.Train {
		if err := frames.Read(row, x); err != nil {
			return err
		}
		for i, v := range x {
			sum[i] += float64(v)
		}
	}
	for i, v := range sum {
		x[i] = float32(v / float64(len(frames.Train)))
	}
	out, err := zarr.Create(filepath.Join(dir, meanArray), "frame", axes...)
	if err != nil {
		return err
	}
	defer out.Close()
	if err := out.Append(x); err != nil {
		return err
	}
	return out.Finish(Layout{Format: FormatVersion, Unit: frames.Unit})
}

// OpenDataset opens a folder that Prepare filled, such as the artifact of a frames step.
func OpenDataset(dir string) (*Dataset, error) {
	text, err := os.ReadFile(filepath.Join(dir, TopologyFile))
	if err != nil {
		return nil, err
	}
	d := &Dataset{}
	if d.Protein, err = ParseProtein(string(text)); err != nil {
		return nil, err
	}
	if d.Frames, err = OpenSeries(filepath.Join(dir, FramesArray)); err != nil {
		return nil, err
	}
	mean, err := OpenSeries(filepath.Join(dir, meanArray))
	if err != nil {
		return nil, err
	}
	d.Mean, err = mean.Gather([]int{0})
	return d, err
}
