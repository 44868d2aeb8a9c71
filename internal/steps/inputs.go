package steps

import (
	"context"
	"encoding/json"
	"errors"
	"os"

	"github.com/ldfpg/ldfpg/internal/metrics"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/train"
)

// The inputs that several steps have.
var (
	framesInput   = step.Input{Name: "frames", Kind: kindFrames}
	ensembleInput = step.Input{Name: "ensemble", Kind: kindEnsemble}
)

func latentsInput(kind string) step.Input { return step.Input{Name: "latents", Kind: kind} }

// openInput loads one file of an input. It returns nil for an input that was not given.
func openInput[T any](job *step.Job, name, file string, load func(path string) (*T, error)) (*T, error) {
	artifact, given := job.Inputs[name]
	if !given {
		return nil, nil
	}
	value, err := load(artifact.Path(file))
	// The artifact's digests were checked, so another attempt would read the same.
	return value, step.Permanent(err)
}

func openFrames(job *step.Job) (*md.Dataset, error) {
	return openInput(job, framesInput.Name, "", md.OpenDataset)
}

func openLatents(job *step.Job, name string) (*md.Series, error) {
	return openInput(job, name, model.LatentsArray, md.OpenSeries)
}

func openWeights(job *step.Job, name string) (*train.Weights, error) {
	return openInput(job, name, model.WeightsFile, train.Load)
}

// openPooled returns the input latents, and the weights of the pooling that made them.
func openPooled(job *step.Job) (latents *md.Series, pool *train.Weights, err error) {
	latents, err = openLatents(job, "latents")
	if err != nil {
		return nil, nil, err
	}
	pool, err = openWeights(job, "latents")
	return latents, pool, err
}

// readEnsemble reads the file, and not the numbers behind it, since the file is what the user gets.
func readEnsemble(ctx context.Context, job *step.Job, p *md.Protein) (*metrics.Sample, error) {
	ensemble := job.Inputs[ensembleInput.Name]
	var generated metrics.Sample
	err := generated.Read(ctx, p, ensemble.Path(md.TopologyFile), ensemble.Path(ensembleFile))
	if err == nil {
		return &generated, nil
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	// Only the text is kept. The reader marks its errors as bad input, but this file is not the user's.
	return nil, step.Permanent(errors.New(err.Error()))
}

func readJSON(path string, value any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return step.Permanent(json.Unmarshal(text, value))
}
