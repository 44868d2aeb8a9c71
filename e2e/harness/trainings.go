package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/ldfpg/ldfpg/internal/steps"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/train"
)

// The two plugins in this file are built-in trainings, whose host is wrapped to watch them.

// runBuiltIn runs a built-in step. The fields of changes replace its default parameters.
func runBuiltIn(ctx context.Context, job *step.Job, name string, changes any) error {
	registry, err := step.NewRegistry(steps.All()...)
	if err != nil {
		return err
	}
	builtIn := registry[name]
	var params map[string]json.RawMessage
	if err := json.Unmarshal(builtIn.Defaults(), &params); err != nil {
		return err
	}
	changed, err := json.Marshal(changes)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(changed, &params); err != nil {
		return err
	}
	resolved, err := json.Marshal(params)
	if err != nil {
		return err
	}
	return builtIn.Run(ctx, job, resolved)
}

// pace is how long each training step of the paced encoder lasts while it is slowed.
const pace = 50 * time.Millisecond

type pacedParams struct {
	train.Options
	Desk string `json:"desk" key:"-" doc:"the folder of the files slow and trace"`
}

// pacedEncoder is the real encoder, made to last as long as a test needs. While its desk has a file
// "slow", it is slowed, and each training step adds a line to the file "trace".
var pacedEncoder = step.Define(
	step.Info{Name: "paced-encoder", Version: 1, MoreInputs: true, Resumable: true},
	pacedParams{Options: train.Defaults(1, 2, 1e-2)},
	runPacedEncoder)

func runPacedEncoder(ctx context.Context, job *step.Job, p pacedParams) error {
	trace, err := openToAppend(filepath.Join(p.Desk, "trace"))
	if err != nil {
		return err
	}
	defer trace.Close()
	job.Host = pacedHost{
		Host:    job.Host,
		slow:    filepath.Join(p.Desk, "slow"),
		trace:   trace,
		attempt: time.Now().UnixNano(),
	}
	if err := runBuiltIn(ctx, job, "chebnet", p.Options); err != nil {
		return err
	}
	// A plugin need not leave a loss curve, and the report and the dashboard must do without.
	return os.Remove(job.Path("curve.json"))
}

type pacedHost struct {
	step.Host
	slow    string
	trace   *os.File
	attempt int64 // tells this attempt's lines from those of the others
}

func (h pacedHost) Training(update, total int, loss float64) {
	h.Host.Training(update, total, loss)
	if Exists(h.slow) {
		fmt.Fprintln(h.trace, h.attempt, update)
		time.Sleep(pace)
	}
}

// clockedDDPM is 100 epochs of the paper's denoiser, with the cost of its checkpoints as its metrics.
var clockedDDPM = step.Define(
	step.Info{Name: "clocked-ddpm", Version: 1, MoreInputs: true}, struct{}{}, runClockedDDPM)

func runClockedDDPM(ctx context.Context, job *step.Job, _ struct{}) error {
	host := &clockedHost{Host: job.Host}
	job.Host = host
	start := time.Now()
	if err := runBuiltIn(ctx, job, "ddpm", map[string]int{"epochs": 100}); err != nil {
		return err
	}
	return job.SetMetrics(map[string]float64{
		"share": host.saving.Seconds() / time.Since(start).Seconds(),
		"saves": float64(host.saves),
		"mib":   float64(host.lastSize) / (1 << 20),
	})
}

// clockedHost adds up the time from the end of a training step to the end of the checkpoint after it.
type clockedHost struct {
	step.Host
	lastUpdate time.Time
	saving     time.Duration
	saves      int
	lastSize   int
}

func (h *clockedHost) Training(update, total int, loss float64) {
	h.Host.Training(update, total, loss)
	h.lastUpdate = time.Now()
}

func (h *clockedHost) SaveCheckpoint(ctx context.Context, update int, data []byte) error {
	err := h.Host.SaveCheckpoint(ctx, update, data)
	h.saving += time.Since(h.lastUpdate)
	h.saves++
	h.lastSize = len(data)
	return err
}
