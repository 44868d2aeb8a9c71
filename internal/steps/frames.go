package steps

import (
	"context"
	"fmt"
	"strings"

	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/step"
)

const (
	framesStep  = "frames"
	leastFrames = 20
	fewFrames   = 1000
)

type framesParams struct {
	Topology     step.File   `json:"topology" required:"true" doc:"the file that names the atoms"`
	Trajectories []step.File `json:"trajectories" doc:"one file for each run, or patterns; with none, the topology's own frames"`
	md.Selection
	md.Span
}

func (p framesParams) open() (*md.System, error) { return p.Open(p.Topology.Path) }

func init() {
	register(step.Define(step.Info{
		Name: framesStep, Version: 1, Makes: []string{kindFrames},
		Doc: "Reads the protein's heavy atoms, makes them whole, superposes them, and holds out the last tenth of each run.",
	}, framesParams{Span: md.Span{Stride: 1}}, runFrames))
}

func runFrames(ctx context.Context, job *step.Job, p framesParams) error {
	system, err := p.open()
	if err != nil {
		return err
	}
	scan := md.Scan{Runs: step.Paths(p.Trajectories), Span: p.Span, Warn: func(message string) { job.Log.Warn(message) }}
	files := system.Files(scan)
	d, err := md.Prepare(ctx, system, scan, job.Out, func(run int) { job.Progress(float64(run), len(files)) })
	if err != nil {
		return err
	}
	switch frames := d.Frames.Len(); {
	case frames < leastFrames:
		return step.BadInput("%s: a fit needs at least %d frames, and there are only %d; give a longer trajectory after the topology, or more runs",
			strings.Join(files, ", "), leastFrames, frames)
	case frames < fewFrames:
		job.Log.Warn(fmt.Sprintf("only %d frames: the model can only vary what they show, will miss rarer states, "+
			"and its scores against the %d held-out frames are rough; a few thousand frames are usual", frames, len(d.Frames.HeldOut)))
	}
	return job.SetMetrics(map[string]float64{
		"frames": float64(d.Frames.Len()), "held_out_frames": float64(len(d.Frames.HeldOut)), "runs": float64(len(files)),
		"residues": float64(len(d.Residues)), "atoms": float64(len(d.Atoms)),
	})
}
