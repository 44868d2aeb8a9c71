package bench

import (
	"strings"
	"testing"
	"time"

	. "github.com/ldfpg/ldfpg/e2e/harness"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// BenchmarkFaults is the long form of TestInteropTrainingSurvivesFaults.
func BenchmarkFaults(b *testing.B) {
	for b.Loop() {
		Ordeal{Kills: 50, Updates: 15_000, Outage: 2 * time.Minute}.Survive(b)
	}
}

// BenchmarkRecovery measures the time from a killed fit's restart to its training, and what
// checkpoints to MinIO cost.
func BenchmarkRecovery(b *testing.B) {
	for b.Loop() {
		reportRestart(b)
		reportCheckpoints(b)
	}
}

func reportRestart(b *testing.B) {
	d := NewDesk(b)
	endless := Args{"demo"}.Set("encoder.train_steps=100000")
	killed := d.Start(endless...)
	killed.Until("a checkpoint", func() bool { return len(d.Checkpoints()) > 0 })
	killed.Kill()

	start := time.Now()
	restarted := d.Start(endless...)
	restarted.UntilItSays("resumed from the checkpoint")
	b.ReportMetric(time.Since(start).Seconds(), "restart-s")
	restarted.Kill()
}

func reportCheckpoints(b *testing.B) {
	d := NewDesk(b)
	d.Env = append(S3Environment(MinIO(b).Address), "LDFPG_STORE=s3://"+BucketName)
	spec := d.Write("spec.yaml", `extends: paper-blind
steps:
  encoder: {with: {train_steps: 1}}
  clock: {uses: clocked-ddpm, needs: {latents: pool}}
sweep: {until: clock}`)
	run := ExampleFrames(b).With("run", spec, "--json")
	for metric, value := range d.Run(run...).Trial().Metrics {
		if name, ok := strings.CutPrefix(metric, "clock."); ok {
			b.ReportMetric(value, "checkpoint-"+name)
		}
	}
}
