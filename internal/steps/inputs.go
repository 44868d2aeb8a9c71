package steps

import (
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/train"
)

// inputs opens a job's inputs. It keeps the first error, so that a step opens all it needs and checks once.
type inputs struct {
	job *step.Job
	err error
}

func open[T any](in *inputs, name, file string, load func(path string) (*T, error)) *T {
	artifact, given := in.job.Inputs[name]
	if in.err != nil || !given {
		return nil
	}
	value, err := load(artifact.Path(file))
	in.err = step.Permanent(err) // its digests were checked, so a retry would read the same
	return value
}

func (in *inputs) frames() *md.Dataset { return open(in, framesInput.Name, "", md.OpenDataset) }

func (in *inputs) latents() *md.Series { return open(in, "latents", latentsArray, md.OpenSeries) }

// weights returns nil for an optional input that was not given.
func (in *inputs) weights(name string) *train.Weights { return open(in, name, weightsFile, train.Load) }
