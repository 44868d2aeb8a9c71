package step

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"os"
	"path/filepath"
)

// MetricsFile is the file of an artifact whose numbers become the stage's metrics.
const MetricsFile = "metrics.json"

// Job is one attempt at a stage.
type Job struct {
	Host
	// Inputs are the artifacts that the spec gave the stage, by input name.
	Inputs map[string]Artifact
	// Lineage lists every stage that the inputs came from, themselves included, once each. These have no Dir.
	Lineage []Artifact
	// Out is an empty folder. What it holds when the step returns becomes the artifact.
	Out string
	// Log reaches the user from level Warn up.
	Log *slog.Logger
	// Output takes a subprocess's output into the same log.
	Output io.Writer
	// Work is an empty folder for files that are no part of the result.
	Work string
	// Cores is how many of the worker's cores this job may use.
	Cores int
	// Measurements is for the step to set: figures such as time or energy, which differ from one
	// attempt to the next. They join the stage's metrics in its manifest, and are in none of its files.
	// They must be finite.
	Measurements map[string]float64
}

// Host is what the worker does for a job. Its methods are safe for concurrent use.
type Host interface {
	// Device returns "cpu", "cuda" or "xla".
	Device() string
	// Share is how much of its length a resumable step is to do: 1, unless a sweep wants an early
	// look. The step then saves a checkpoint, and writes its result as it stands. With init_from, it is
	// a share of the training steps that remain after the inherited ones.
	Share() float64
	// LoadCheckpoint returns the highest whole checkpoint that any attempt at this stage saved, or
	// else the last one of its init_from, or nil.
	LoadCheckpoint(ctx context.Context) ([]byte, error)
	// SaveCheckpoint stores a checkpoint durably under a rising number, such as its training step,
	// and drops older ones.
	SaveCheckpoint(ctx context.Context, number int, data []byte) error
	// Keep stores data that a later attempt will need, and that is too large to repeat in every
	// checkpoint.
	Keep(ctx context.Context, number int, data []byte) error
	// Recall returns what any attempt kept under a number, or nil. It lasts as long as the stage's
	// checkpoint. What its init_from kept is out of reach.
	Recall(ctx context.Context, number int) ([]byte, error)
	// Progress reports how far the job is. It is cheap.
	Progress(done float64, total int)
	// Training is Progress in training steps, with a loss.
	Training(update, total int, loss float64)
}

// Artifact is a finished stage.
type Artifact struct {
	// Dir holds its files, checked against their digests. They must not be changed.
	Dir     string
	Step    string
	Params  json.RawMessage
	Metrics map[string]float64
	Device  string
	Seconds float64 // of work, including the work behind the checkpoint that it resumed

	// Address names it in the store, and Needs its inputs, by input name.
	Address string
	Needs   map[string]string
	// Sources are the user's files that it read, without paths, and named as in the run that
	// computed it.
	Sources []File
	Version int    // of the step
	Program string // the version of ldfpg that computed it
}

// Path returns the path of one of the artifact's files.
func (a Artifact) Path(name string) string { return filepath.Join(a.Dir, name) }

// InitFrom returns the address of the training that the stage continues, or "" if it starts from nothing.
func (j *Job) InitFrom() string { return j.Inputs["init_from"].Address }

// Path returns the path at which to write one of the job's files.
func (j *Job) Path(name string) string { return filepath.Join(j.Out, name) }

// WriteJSON writes a value as one of the job's files.
func (j *Job) WriteJSON(name string, value any) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return Permanent(err)
	}
	return os.WriteFile(j.Path(name), append(text, '\n'), 0o666)
}

// SetMetrics records the stage's metrics. They must be finite.
func (j *Job) SetMetrics(metrics map[string]float64) error {
	return j.WriteJSON(MetricsFile, metrics)
}
