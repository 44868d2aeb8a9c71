package steps

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/step"
)

// withFile gives a job a copy of one of its inputs, in which a file has other content.
func withFile(t *testing.T, job *step.Job, input, name string, content []byte) *step.Job {
	artifact := job.Inputs[input]
	dir := t.TempDir()
	OK(t, os.CopyFS(dir, os.DirFS(artifact.Dir)))
	Write(t, dir, name, content)
	artifact.Dir = dir
	job.Inputs[input] = artifact
	return job
}

// warningsOf makes a job log to the returned text.
func warningsOf(job *step.Job) *strings.Builder {
	var text strings.Builder
	job.Log = slog.New(slog.NewTextHandler(&text, &slog.HandlerOptions{Level: slog.LevelWarn}))
	return &text
}

// refusedForGood checks an error that neither another attempt nor the user can mend.
func refusedForGood(t *testing.T, err error, parts ...string) {
	t.Helper()
	Refused(t, err, parts...)
	Equal(t, "permanent", step.IsPermanent(err), true)
	Equal(t, "bad input", step.IsBadInput(err), false)
}

func TestFewFramesGetAWarningAndTooFewAreRefused(t *testing.T) {
	topology, trajectory := Example(t)
	attempt := func(stride int) (warnings string, err error) {
		w := newWorker(t, goldenSpec, "frames.topology="+topology, "frames.trajectories="+trajectory,
			fmt.Sprint("frames.stride=", stride))
		job := w.job("frames")
		logged := warningsOf(job)
		err = w.attempt("frames", job)
		return logged.String(), err
	}
	warnings, err := attempt(2)
	OK(t, err)
	Equal(t, "warnings for 1,000 frames", warnings, "")

	warnings, err = attempt(100)
	OK(t, err)
	Mentions(t, warnings, "only 20 frames", "2 held-out")

	_, err = attempt(110)
	Refused(t, err, "at least 20 frames", "only 19")
	Equal(t, "bad input", step.IsBadInput(err), true)
}

func TestStepsRefuseInputsThatTheyCannotUse(t *testing.T) {
	w := shortFit(t, "protein")

	t.Run("damaged weights", func(t *testing.T) {
		for label, input := range map[string]string{
			"pool": "encoder", "decoder": "latents", "states": "latents", "diffusion": "states",
			"sample": "relax", "score": "decoder",
		} {
			job := withFile(t, w.job(label), input, model.WeightsFile, []byte("damaged"))
			refusedForGood(t, w.attempt(label, job), model.WeightsFile, "not a whole safetensors file")
		}
	})

	t.Run("another part's weights", func(t *testing.T) {
		job := w.job("sample")
		job.Inputs["decoder"] = job.Inputs["diffusion"]
		refusedForGood(t, w.attempt("sample", job), `"state-denoiser" cannot serve as its decoder`)

		job = w.job("diffusion")
		job.Inputs["states"] = job.Inputs["latents"]
		refusedForGood(t, w.attempt("diffusion", job), "the weights lack")
	})

	t.Run("a part that only a plugin has", func(t *testing.T) {
		theirs := Must(Must(model.NewWeights(&pluginPart{}))(t).Encode())(t)
		withPlugin := *w
		withPlugin.steps = Must(step.NewRegistry(All(pluginProviding(&pluginPart{}))...))(t)
		for _, label := range []string{"sample", "score"} {
			job := withFile(t, w.job(label), "decoder", model.WeightsFile, theirs)
			refusedForGood(t, w.attempt(label, job), `"plugin-part", which this program does not have`)
			// With the plugin the part is found, and is then seen to be no decoder.
			refusedForGood(t, withPlugin.attempt(label, job), `"plugin-part" cannot serve as its decoder`)
		}
	})

	t.Run("a damaged ensemble", func(t *testing.T) {
		for _, label := range []string{"score", "report"} {
			job := withFile(t, w.job(label), "ensemble", ensembleFile, []byte("damaged"))
			refusedForGood(t, w.attempt(label, job), ensembleFile)
		}
	})

	t.Run("the score of another protein", func(t *testing.T) {
		err := w.attempt("report", withFile(t, w.job("report"), "score", analysisFile, []byte("{}")))
		Refused(t, err, "another protein")
		Equal(t, "bad input", step.IsBadInput(err), true)
	})

	t.Run("a damaged loss curve", func(t *testing.T) {
		job := withFile(t, w.job("report"), "encoder", CurveFile, []byte("["))
		refusedForGood(t, w.attempt("report", job), "JSON")
	})
}

func TestATuningThatDoesNotHelpWarnsAndKeepsTheDecoder(t *testing.T) {
	topology, trajectory := Example(t)
	w := newWorker(t, goldenSpec, "frames.topology="+topology, "frames.trajectories="+trajectory,
		"tuning.learning_rate=0.5")
	job := w.job("tuning")
	warnings := warningsOf(job)
	OK(t, w.attempt("tuning", job))
	Mentions(t, warnings.String(), "the decoder is kept as it was")
	before := Read(t, job.Inputs["decoder"].Path(model.WeightsFile))
	Equal(t, "the weights are the decoder's", bytes.Equal(Read(t, job.Path(model.WeightsFile)), before), true)
}
