package metrics

import (
	"cmp"
	"context"
	"maps"
	"os"

	"github.com/ldfpg/ldfpg/md"
)

// Files names MD and an ensemble that any tool may have made.
type Files struct {
	// Topology is the MD's, and Part is what to use of its protein.
	Topology string
	Part     md.Selection
	// Frames chooses the MD's trajectories and their frames.
	Frames md.Scan

	Ensemble []string
	// EnsembleTopology serves those files of the ensemble that name no atoms. If it is empty, the
	// MD's topology does.
	EnsembleTopology string
}

// ScoreFiles is Score for files. With paper it adds the figures of [Paper.Ensembles].
func ScoreFiles(ctx context.Context, files Files, paper bool) (Figures, error) {
	system, err := files.Part.Open(files.Topology)
	if err != nil {
		return nil, err
	}
	// The frames are read several times over, and need not fit in memory.
	scratch, err := os.MkdirTemp("", "ldfpg-score-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	files.Frames.ByName = true
	d, err := md.Prepare(ctx, system, files.Frames, scratch, func(int) {})
	if err != nil {
		return nil, err
	}
	generated, err := files.readEnsemble(ctx, d.Protein)
	if err != nil {
		return nil, err
	}
	figures, err := Score(ctx, d, generated)
	if err != nil {
		return nil, err
	}
	if paper {
		more, err := NewPaper(d).Ensembles(ctx, generated)
		if err != nil {
			return nil, err
		}
		maps.Copy(figures, more)
	}
	return figures, nil
}

func (f Files) readEnsemble(ctx context.Context, p *md.Protein) (*Sample, error) {
	generated := &Sample{Part: f.Part}
	for _, path := range f.Ensemble {
		topology := cmp.Or(f.EnsembleTopology, f.Topology)
		if md.NamesAtoms(path) {
			topology = path
		}
		if err := generated.Read(ctx, p, topology, path); err != nil {
			return nil, err
		}
	}
	return generated, nil
}
