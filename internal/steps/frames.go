package steps

import (
	"context"
	"fmt"
	"strings"

	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/step"
)

const framesName = "frames"

type framesParams struct {
	Topology     step.File   `json:"topology" required:"true" doc:"the file that names the atoms"`
	Trajectories []step.File `json:"trajectories" doc:"one file for each run, or patterns; with none, the topology's own frames"`
	md.Selection
	md.Span
}

func (p framesParams) openSystem() (*md.System, error) { return p.Open(p.Topology.Path) }

func framesStep() *step.Step {
	return step.Define(step.Info{
		Name:    framesName,
		Version: 1,
		Doc: "Reads the protein's heavy atoms, makes them whole, superposes them, " +
			"and holds out the last tenth of each run.",
		Makes: []string{kindFrames},
	}, framesParams{Span: md.Span{Stride: 1}}, runFrames)
}

func runFrames(ctx context.Context, job *step.Job, params framesParams) error {
	const leastFrames, fewFrames = 20, 1000
	system, err := params.openSystem()
	if err != nil {
		return err
	}
	reading := md.Scan{
		Runs: step.Paths(params.Trajectories),
		Span: params.Span,
		Warn: func(message string) { job.Log.Warn(message) },
	}
	files := system.Files(reading)
	progress := func(trajectory int) { job.Progress(float64(trajectory), len(files)) }
	d, err := md.Prepare(ctx, system, reading, job.Out, progress)
	if err != nil {
		return err
	}
	frames, heldOut := d.Frames.Len(), len(d.Frames.HeldOut)
	if frames < leastFrames {
		return step.BadInput("%s: a fit needs at least %d frames, and there are only %d; "+
			"give a longer trajectory after the topology, or more runs",
			strings.Join(files, ", "), leastFrames, frames)
	}
	if frames < fewFrames {
		job.Log.Warn(fmt.Sprintf("only %d frames: the model can only vary what they show, will miss rarer states, "+
			"and its scores against the %d held-out frames are rough; a few thousand frames are usual",
			frames, heldOut))
	}
	return job.SetMetrics(map[string]float64{
		"frames":          float64(frames),
		"held_out_frames": float64(heldOut),
		"runs":            float64(len(files)),
		"residues":        float64(len(d.Residues)),
		"atoms":           float64(len(d.Atoms)),
	})
}
