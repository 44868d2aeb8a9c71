package e2e

import (
	"os"
	"syscall"
	"testing"

	. "github.com/ldfpg/ldfpg/e2e/harness"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// Slurm is not run: the test sends the signal that it would, and stands in for scontrol.
func TestTheSlurmScriptRequeuesAndGoesOn(t *testing.T) {
	d := NewDesk(t)
	scontrol := d.Write("scontrol", "#!/bin/sh\necho \"$@\" >> requeued\n")
	OK(t, os.Chmod(scontrol, 0o755))
	d.Program = InRepository(t, "examples/slurm/ldfpg.sbatch")
	d.Env = []string{
		SearchFirst(d.Dir, ProgramFolder(t)),
		"SLURM_SUBMIT_DIR=" + d.Dir,
		"SLURM_JOB_ID=42",
	}
	d.Write("slow", "")
	d.Write("spec.yaml", "extends: tuned\nsteps: {encoder: {uses: paced-encoder}}")
	fit := Args{"demo", "--recipe", "spec.yaml", "--samples", "8"}.
		Set("*.train_steps=20", "encoder.train_steps=1000", "encoder.desk="+d.Dir)

	job := d.Start(fit...)
	job.Until("it trains", func() bool { return d.Lines("trace") > 2 })
	job.Signal(syscall.SIGUSR1)
	job.Wait(Interrupted)

	d.Remove("slow")
	d.Run(fit...).Says("resumed from the checkpoint")
	Equal(t, "calls of scontrol", d.Read("requeued"), "requeue 42\n")
}
