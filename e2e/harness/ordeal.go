package harness

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

const (
	checkpointInterval = time.Second
	workerTimeout      = 4 * time.Second
)

// Ordeal says how much a training is put through.
type Ordeal struct {
	// Kills is how many processes are killed at random moments.
	Kills int
	// Updates is the training's length, which must outlast all the faults.
	Updates int
	// Outage is how long the store is down.
	Outage time.Duration
}

// Survive trains on a team's workers through kills at random moments and through each other fault,
// with a gc at work throughout. The model must equal that of an unbroken run.
func (o Ordeal) Survive(t testing.TB) {
	lab := newTroubledLab(t)
	unbroken := NewDesk(t)
	unbroken.Run(o.pacedFit(unbroken)...)

	user := lab.user
	user.Write("slow", "")
	lab.fit = o.pacedFit(user)
	lab.command = user.Start(lab.fit...)
	stopCollecting := lab.keepCollecting()
	lab.untilItProgresses()
	needlessRestarts := lab.outlastPassingFaults(o.Outage)
	lab.killAtRandom(o.Kills)
	lab.freezeWorker()
	lab.cutDownloads()
	lab.restartWorkersInTurn(max(1, o.Kills/10))
	collections := stopCollecting()

	user.Remove("slow")
	lab.command.Kill()
	user.Run(lab.fit...)
	user.SameFiles("out/model.safetensors", unbroken.Path("out/model.safetensors"))
	user.Run("artifacts", "verify").Prints("10 artifacts checked, 0 damaged")

	trace := lab.readTrace()
	t.Logf("%d kills and %d gcs", o.Kills, collections)
	t.Logf("%d restarts for %d ended workers, and %d for passing faults",
		trace.restarts, lab.endedWorkers, needlessRestarts)
	t.Logf("the worst cost %d steps of %v, with a checkpoint every %v",
		trace.worstLoss, pace, checkpointInterval)
	Expect(t, "a gc was at work", collections > 0)
	Expect(t, "only the end of a worker restarts a stage", trace.restarts <= lab.endedWorkers)
	// A checkpoint is due after the training step that passes the interval, and the kill may come
	// while it is written.
	allowedLoss := int(checkpointInterval/pace) + 1
	if trace.worstLoss > allowedLoss {
		t.Errorf("a kill cost %d steps, and one interval has %d", trace.worstLoss, allowedLoss)
	}
}

// pacedFit writes a recipe with the paced encoder, and returns the command that fits it.
func (o Ordeal) pacedFit(d *Desk) Args {
	recipe := d.Write("spec.yaml", fmt.Sprintf(`extends: tuned
steps:
  encoder: {uses: paced-encoder, retries: 0, with: {checkpoint_seconds: %v}}`,
		checkpointInterval.Seconds()))
	demo := Args{
		"demo", "--recipe", recipe, "--out", "out", "--device", "cpu", "--samples", "16",
		"--worker-timeout", workerTimeout.String(),
	}
	length := fmt.Sprint("encoder.train_steps=", o.Updates)
	return demo.Set("*.train_steps=100", length, "encoder.desk="+d.Dir)
}

// troubledLab is a team with two workers, whose one training goes on through all that is done to it.
type troubledLab struct {
	*Team
	rng *rand.Rand
	// disk holds the bucket and the workers' homes. It is nil if none can be mounted.
	disk *Disk

	user    *Desk
	fit     Args
	command *Process // the user's fit

	machines []*Desk
	workers  []*Process // one for each machine
	// endedWorkers counts the times that one was ended or frozen. Each may cost one attempt.
	endedWorkers int
}

func newTroubledLab(t testing.TB) *troubledLab {
	lab := &troubledLab{rng: rand.New(rand.NewPCG(1, 2)), disk: NewDisk(t, 512)}
	dir := t.TempDir()
	if lab.disk != nil {
		dir = lab.disk.Dir
	}
	OK(t, os.Mkdir(dir+"/bucket", 0o777))
	lab.Team = newTeamAround(t, MinIOIn(t, dir+"/bucket"))
	lab.user = lab.Member()
	for i := range 2 {
		machine := lab.Member()
		machine.Env = append(machine.Env, fmt.Sprintf("LDFPG_HOME=%s/home%d", dir, i))
		lab.machines = append(lab.machines, machine)
		lab.workers = append(lab.workers, machine.StartWorker())
	}
	return lab
}

// traceSummary is what the paced encoder's trace tells of its attempts.
type traceSummary struct {
	restarts int
	// worstLoss is the most training steps that one attempt had to take again.
	worstLoss int
}

func (lab *troubledLab) readTrace() traceSummary {
	attempts := map[int64]bool{}
	worstLoss := 0
	furthest := 0 // the highest training step of the latest attempt
	for line := range strings.Lines(lab.user.Read("trace")) {
		var attempt int64
		var update int
		Must(fmt.Sscan(line, &attempt, &update))(lab.t)
		if !attempts[attempt] {
			attempts[attempt] = true
			resumedAt := update - 1
			worstLoss = max(worstLoss, furthest-resumedAt)
			furthest = update
		}
		furthest = max(furthest, update)
	}
	return traceSummary{restarts: len(attempts) - 1, worstLoss: worstLoss}
}

func (lab *troubledLab) untilItProgresses() {
	lab.t.Helper()
	before := lab.user.Lines("trace")
	lab.user.Until("the training goes on", func() bool { return lab.user.Lines("trace") > before+2 })
}

// busyWorker returns the index of the worker that has a stage under way, or 0 if neither has.
func (lab *troubledLab) busyWorker() int {
	for i, worker := range lab.workers {
		underWay := len(worker.Logged("stage started"))
		for _, ending := range []string{"stage finished", "stage stopped", "stage failed"} {
			underWay -= len(worker.Logged(ending))
		}
		if underWay > 0 {
			return i
		}
	}
	return 0
}

func (lab *troubledLab) restartWorker(i int, signal syscall.Signal) {
	lab.endedWorkers++
	lab.workers[i].Signal(signal)
	<-lab.workers[i].Done()
	lab.workers[i] = lab.machines[i].StartWorker()
}

// keepCollecting runs a gc that keeps nothing for its age, again and again. Calling stop ends that,
// and returns how many gcs ran to their end.
func (lab *troubledLab) keepCollecting() (stop func() int) {
	janitor := lab.BucketOnly()
	stopped := make(chan struct{})
	collections := 0
	var collector sync.WaitGroup
	collector.Go(func() {
		for {
			select {
			case <-stopped:
				return
			case <-time.After(time.Second):
			}
			gc := janitor.Start("artifacts", "gc", "--days", "0", "--yes")
			<-gc.Done()
			if gc.cmd.ProcessState.Success() { // It fails while the store is down.
				collections++
			}
		}
	})
	stop = sync.OnceValue(func() int {
		close(stopped)
		collector.Wait()
		return collections
	})
	lab.t.Cleanup(func() { stop() })
	return stop
}
