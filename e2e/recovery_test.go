package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ldfpg/ldfpg/internal/steps"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

// clockedHost adds up the time from the end of a step to the end of the checkpoint after it.
type clockedHost struct {
	step.Host
	stepped      time.Time
	saving       time.Duration
	saves, bytes int
}

func (h *clockedHost) Training(at, total int, loss float64) {
	h.Host.Training(at, total, loss)
	h.stepped = time.Now()
}

func (h *clockedHost) SaveCheckpoint(ctx context.Context, at int, data []byte) error {
	err := h.Host.SaveCheckpoint(ctx, at, data)
	h.saving, h.saves, h.bytes = h.saving+time.Since(h.stepped), h.saves+1, len(data)
	return err
}

// clockedDDPM is the paper's denoiser, with the cost of its checkpoints as its metrics.
func clockedDDPM() *step.Step {
	all := steps.All()
	ddpm := all[slices.IndexFunc(all, func(s *step.Step) bool { return s.Name == "ddpm" })]
	return step.Define(step.Info{Name: "clocked-ddpm", Version: 1, MoreInputs: true}, struct{}{}, func(ctx context.Context, job *step.Job, _ struct{}) error {
		host, start := &clockedHost{Host: job.Host}, time.Now()
		job.Host = host
		params := strings.Replace(string(ddpm.Defaults()), `"epochs":10000`, `"epochs":100`, 1)
		if err := ddpm.Run(ctx, job, []byte(params)); err != nil {
			return err
		}
		return job.SetMetrics(map[string]float64{"share": host.saving.Seconds() / time.Since(start).Seconds(), "saves": float64(host.saves), "mib": float64(host.bytes) / (1 << 20)})
	})
}

// BenchmarkRecovery measures the time from a killed fit's restart to its training, and what checkpoints to MinIO cost.
func BenchmarkRecovery(b *testing.B) {
	for b.Loop() {
		d := newDesk(b)
		p := d.start("demo", "--set", "encoder.train_steps=100000")
		p.until("a checkpoint", func() bool { return len(d.glob(".ldfpg/store/checkpoints/*/*")) > 0 })
		p.kill()
		b.ReportMetric(seconds(func() {
			p = d.start("demo", "--set", "encoder.train_steps=100000")
			p.untilItSays("resumed from the checkpoint")
		}), "restart-s")
		p.kill()

		d.env = append(S3Environment(MinIO(b).Address), "LDFPG_STORE=s3://"+BucketName)
		spec := d.write("spec.yaml", "extends: paper-blind\nsteps: {encoder: {with: {train_steps: 1}}, clock: {uses: clocked-ddpm, needs: {latents: pool}}}\nsweep: {until: clock}")
		for name, value := range d.run(0, with(exampleFrames(b), "run", spec, "--json")...).trials()[0].Metrics {
			if name, ok := strings.CutPrefix(name, "clock."); ok {
				b.ReportMetric(value, fmt.Sprint("checkpoint-", name))
			}
		}
	}
}
