package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ldfpg/ldfpg/internal/model"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/train"
)

const (
	pace               = 50 * time.Millisecond
	checkpointInterval = time.Second
)

type pacedParams struct {
	train.Options
	Desk string `json:"desk" key:"-"`
}

// pacedHost slows a training down while the file "slow" is there, and notes when it takes each step.
type pacedHost struct {
	*step.Job
	desk  string
	trace *os.File
	id    int64
}

func (h pacedHost) Training(at, total int, loss float64) {
	h.Job.Training(at, total, loss)
	if exists(h.desk + "/slow") {
		fmt.Fprintln(h.trace, h.id, at)
		time.Sleep(pace)
	}
}

// pacedEncoder is the real encoder and the real training loop, made to last as long as the faults do.
var pacedEncoder = step.Define(step.Info{Name: "paced-encoder", Version: 1, MoreInputs: true, Resumable: true},
	pacedParams{Options: train.Defaults(1, 2, 1e-2)}, func(ctx context.Context, job *step.Job, p pacedParams) error {
		d, err := md.OpenDataset(job.Inputs["frames"].Dir)
		if err != nil {
			return err
		}
		task, err := (&model.Encoder{Form: "tuned", Latent: 8, Terms: 4, Neighbours: 4}).Task(model.Inputs{Frames: d})
		if err != nil {
			return err
		}
		trace, err := os.OpenFile(p.Desk+"/trace", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o666)
		if err != nil {
			return err
		}
		defer trace.Close()
		result, err := train.Run(ctx, pacedHost{job, p.Desk, trace, time.Now().UnixNano()}, p.Options, task)
		if err != nil {
			return err
		}
		return result.Weights.Save(job.Path("weights.safetensors"))
	})

// worstLoss returns the tries in a trace, and the most steps that one had to take again.
func worstLoss(t testing.TB, trace string) (tries, worst int) {
	seen, furthest := map[int64]bool{}, 0
	for line := range strings.Lines(trace) {
		var id int64
		var at int
		Must(fmt.Sscan(line, &id, &at))(t)
		if !seen[id] {
			seen[id], worst, furthest = true, max(worst, furthest-(at-1)), at
		}
		furthest = max(furthest, at)
	}
	return len(seen), worst
}

// survive trains through kills at random moments and through each other fault once, and compares the result with an unbroken run's.
func survive(t testing.TB, kills, steps int, outage time.Duration) {
	lab, rng := newTeam(t), rand.New(rand.NewPCG(1, 2))
	user, unbroken := lab.member(), newDesk(t)
	spec := fmt.Sprintf("extends: tuned\nsteps: {encoder: {uses: paced-encoder, retries: 0, with: {checkpoint_seconds: %v}}}", checkpointInterval.Seconds())
	fit := func(d *desk) []string {
		return with([]string{"demo", "--recipe", d.write("spec.yaml", spec), "--out", "out", "--device", "cpu", "--samples", "16", "--worker-timeout", "4s"},
			sets("*.train_steps=100", fmt.Sprint("encoder.train_steps=", steps), "encoder.desk="+d.dir)...)
	}
	unbroken.run(0, fit(unbroken)...)

	user.write("slow", "")
	machines := []*desk{lab.member(), lab.member()}
	workers, command := []*process{machines[0].startWorker(), machines[1].startWorker()}, user.start(fit(user)...)
	progresses := func() {
		from := lines(user.path("trace"))
		user.until("the training goes on", func() bool { return lines(user.path("trace")) > from+2 })
	}
	busy := func() int {
		return max(0, slices.IndexFunc(workers, func(w *process) bool {
			return len(w.logged("stage started")) > len(w.logged("stage finished"))+len(w.logged("stage stopped"))+len(w.logged("stage failed"))
		}))
	}
	killWorker := func(i int) {
		workers[i].kill()
		workers[i] = machines[i].startWorker()
	}
	victims := []func(){
		func() { killWorker(busy()) },
		func() { lab.temporal.Kill(); lab.temporal.Start() },
		func() { command.kill(); command = user.start(fit(user)...) },
		func() { lab.s3.Kill(); lab.s3.Start() },
		func() { killWorker(rng.IntN(2)) },
	}
	progresses()
	for kill := range kills {
		if kill%len(victims) == 0 {
			rng.Shuffle(len(victims), func(i, j int) { victims[i], victims[j] = victims[j], victims[i] })
		}
		// Half of the kills come while the last one is still being mended.
		if rng.IntN(2) == 0 {
			progresses()
		}
		time.Sleep(time.Duration(rng.IntN(1500)) * time.Millisecond)
		victims[kill%len(victims)]()
	}

	progresses()
	frozen := workers[busy()]
	frozen.signal(syscall.SIGSTOP)
	time.Sleep(time.Second)
	progresses()
	stops := len(frozen.logged("stage stopped"))
	frozen.signal(syscall.SIGCONT)
	frozen.until("the woken worker stops", func() bool { return len(frozen.logged("stage stopped")) > stops })

	lab.faults.Cuts.Store(3)
	killWorker(busy())
	user.until("downloads are cut short", func() bool { return lab.faults.Cuts.Load() <= 0 })
	progresses()

	lab.faults.Full.Store(true)
	user.until("writes are refused", func() bool { return lab.faults.Refused.Load() > 10 })
	lab.faults.Full.Store(false)
	progresses()

	lab.s3.Kill()
	time.Sleep(outage)
	lab.s3.Start()
	progresses()

	OK(t, os.Remove(user.path("slow")))
	command.kill()
	user.run(0, fit(user)...)
	Equal(t, "the model is the same", slices.Equal(Read(t, user.path("out/model.safetensors")), Read(t, unbroken.path("out/model.safetensors"))), true)
	Mentions(t, user.run(0, "artifacts", "verify").stdout.String(), "10 artifacts checked, 0 damaged")
	tries, worst := worstLoss(t, string(Read(t, user.path("trace"))))
	t.Logf("%d kills and %d tries; the worst cost %d steps of %v, with a checkpoint every %v", kills, tries, worst, pace, checkpointInterval)
	// A checkpoint is due after the step that passes the interval, and the kill may come as it is written.
	if allowed := int(checkpointInterval/pace) + 1; worst > allowed {
		t.Errorf("a kill cost %d steps, and one interval has %d", worst, allowed)
	}
}

func TestInteropTrainingSurvivesFaults(t *testing.T) { survive(t, 5, 3000, 5*time.Second) }

func BenchmarkFaults(b *testing.B) {
	for b.Loop() {
		survive(b, 50, 10_000, 2*time.Minute)
	}
}
