package md

import (
	"os"
	"path/filepath"
)

// The files of a dataset's folder.
const (
	TopologyFile = "topology.pdb"
	FramesArray  = "frames.zarr"
	meanArray    = "mean.zarr"
)

// Dataset is a protein and its frames: whole, and superposed on the first.
type Dataset struct {
	*Protein
	Frames *Series   // [frames, atoms, 3]
	Mean   []float32 // of the training frames
}

// OpenDataset opens a folder that Prepare filled, such as the artifact of a frames step.
func OpenDataset(dir string) (*Dataset, error) {
	text, err := os.ReadFile(filepath.Join(dir, TopologyFile))
	if err != nil {
		return nil, err
	}
	protein, err := ParseProtein(string(text))
	if err != nil {
		return nil, err
	}
	frames, err := OpenSeries(filepath.Join(dir, FramesArray))
	if err != nil {
		return nil, err
	}
	means, err := OpenSeries(filepath.Join(dir, meanArray))
	if err != nil {
		return nil, err
	}
	mean, err := means.Gather([]int{0})
	if err != nil {
		return nil, err
	}
	return &Dataset{Protein: protein, Frames: frames, Mean: mean}, nil
}
