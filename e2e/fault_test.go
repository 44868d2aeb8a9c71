package e2e

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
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

// ordeal is a team whose one training goes on through all that is done to it, with a gc at work throughout.
type ordeal struct {
	*team
	rng      *rand.Rand
	disk     *Disk // the bucket's and the workers'; nil if none can be mounted
	user     *desk
	fit      []string
	command  *process
	machines []*desk
	workers  []*process
	// ended counts the times that a worker was ended or frozen. Each may cost the training one try.
	ended int
}

const workerTimeout = 4 * time.Second

func newOrdeal(t testing.TB) *ordeal {
	o := &ordeal{rng: rand.New(rand.NewPCG(1, 2)), disk: NewDisk(t, 512)}
	dir := t.TempDir()
	if o.disk != nil {
		dir = o.disk.Dir
	}
	OK(t, os.Mkdir(dir+"/bucket", 0o777))
	o.team = teamAround(t, MinIOIn(t, dir+"/bucket"))
	o.user = o.member()
	for i := range 2 {
		machine := o.member()
		machine.env = append(machine.env, fmt.Sprint("LDFPG_HOME=", dir, "/home", i))
		o.machines = append(o.machines, machine)
		o.workers = append(o.workers, machine.startWorker())
	}
	return o
}

func (o *ordeal) progresses() {
	o.Helper()
	from := lines(o.user.path("trace"))
	o.user.until("the training goes on", func() bool { return lines(o.user.path("trace")) > from+2 })
}

func (o *ordeal) tries() int {
	tries, _ := worstLoss(o, string(Read(o, o.user.path("trace"))))
	return tries
}

func (o *ordeal) busyWorker() int {
	return max(0, slices.IndexFunc(o.workers, func(w *process) bool {
		return len(w.logged("stage started")) > len(w.logged("stage finished"))+len(w.logged("stage stopped"))+len(w.logged("stage failed"))
	}))
}

func (o *ordeal) restartWorker(i int, signal syscall.Signal) {
	o.ended++
	o.workers[i].signal(signal)
	<-o.workers[i].done
	o.workers[i] = o.machines[i].startWorker()
}

// keepCollecting runs a gc that keeps nothing for its age, again and again. stop returns how many ran to their end.
func (o *ordeal) keepCollecting() (stop func() int) {
	done, counted := make(chan struct{}), make(chan int)
	janitor := o.bucketOnly()
	go func() {
		for count := 0; ; {
			select {
			case <-done:
				counted <- count
				return
			case <-time.After(time.Second):
			}
			gc := janitor.start("artifacts", "gc", "--days", "0", "--yes")
			<-gc.done
			if gc.cmd.ProcessState.Success() { // it fails while the store is down
				count++
			}
		}
	}()
	stop = sync.OnceValue(func() int {
		close(done)
		return <-counted
	})
	o.Cleanup(func() { stop() })
	return stop
}

// killAtRandom kills workers, servers and the command, each as often as the others.
func (o *ordeal) killAtRandom(kills int) {
	victims := []func(){
		func() { o.restartWorker(o.busyWorker(), syscall.SIGKILL) },
		func() { o.temporal.Kill(); o.temporal.Start() },
		func() { o.command.kill(); o.command = o.user.start(o.fit...) },
		func() { o.s3.Kill(); o.s3.Start() },
		func() { o.restartWorker(o.rng.IntN(2), syscall.SIGKILL) },
	}
	for kill := range kills {
		if kill%len(victims) == 0 {
			o.rng.Shuffle(len(victims), func(i, j int) { victims[i], victims[j] = victims[j], victims[i] })
		}
		// Half of the kills come while the last one is still being mended.
		if o.rng.IntN(2) == 0 {
			o.progresses()
		}
		time.Sleep(time.Duration(o.rng.IntN(1500)) * time.Millisecond)
		victims[kill%len(victims)]()
	}
	o.progresses()
}

func (o *ordeal) freezeWorker() {
	o.ended++
	frozen := o.workers[o.busyWorker()]
	frozen.signal(syscall.SIGSTOP)
	time.Sleep(time.Second)
	o.progresses()
	stops := len(frozen.logged("stage stopped"))
	frozen.signal(syscall.SIGCONT)
	frozen.until("the woken worker stops", func() bool { return len(frozen.logged("stage stopped")) > stops })
}

func (o *ordeal) cutDownloads() {
	o.faults.Cuts.Store(3)
	o.restartWorker(o.busyWorker(), syscall.SIGKILL)
	o.user.until("downloads are cut short", func() bool { return o.faults.Cuts.Load() <= 0 })
	o.progresses()
}

// restartWorkersInTurn is a rolling restart, as an upgrade makes it.
func (o *ordeal) restartWorkersInTurn(rounds int) {
	for i := range rounds * len(o.workers) {
		o.restartWorker(i%len(o.workers), syscall.SIGTERM)
		o.progresses()
	}
}

// untilStalled waits until the training's worker has said why it cannot go on.
func (o *ordeal) untilStalled(begin func(), cause string) {
	worker := o.workers[o.busyWorker()]
	before := len(worker.logged("stage stalled"))
	worker.until("its last stall has ended", func() bool { return len(worker.logged("stage recovered")) >= before })
	begin()
	worker.until("it says that it is stalled", func() bool { return len(worker.logged("stage stalled")) > before })
	Mentions(o, fmt.Sprint(worker.logged("stage stalled")[before]["cause"]), cause)
}

// outlastPassingFaults brings on the faults that may cost time, and nothing else.
func (o *ordeal) outlastPassingFaults(outage time.Duration) (restarts int) {
	whileSet := func(fault *atomic.Bool, cause string) {
		o.untilStalled(func() { fault.Store(true) }, cause)
		fault.Store(false)
	}
	faults := map[string]func(){
		"a short pause of Temporal": func() { o.temporal.Pause(workerTimeout - time.Second) },
		"a long pause of Temporal":  func() { o.temporal.Pause(2 * workerTimeout) },
		"errors of the store":       func() { o.faults.Errors.Store(20) },
		"keys that are refused":     func() { whileSet(&o.faults.Forbidden, "permission") },
		"a bucket that is full":     func() { whileSet(&o.faults.Full, "free some space") },
		"an outage of the store":    func() { o.s3.Kill(); time.Sleep(outage); o.s3.Start() },
	}
	if o.disk == nil {
		o.Log("no disk is filled, as none can be mounted")
	} else {
		faults["a disk that is full"] = func() {
			var free func()
			o.untilStalled(func() { free = o.disk.Fill() }, "the store cannot be used")
			free()
		}
	}
	for _, name := range slices.Sorted(maps.Keys(faults)) {
		before := o.tries()
		faults[name]()
		time.Sleep(time.Second)
		o.progresses()
		Equal(o, "restarts after "+name, o.tries()-before, 0)
		restarts += o.tries() - before
	}
	return restarts
}

// survive trains through kills at random moments and through each other fault, and compares the result with an
// unbroken run's.
func survive(t testing.TB, kills, steps int, outage time.Duration) {
	o, unbroken := newOrdeal(t), newDesk(t)
	spec := fmt.Sprintf("extends: tuned\nsteps: {encoder: {uses: paced-encoder, retries: 0, with: {checkpoint_seconds: %v}}}", checkpointInterval.Seconds())
	fit := func(d *desk) []string {
		return with([]string{"demo", "--recipe", d.write("spec.yaml", spec), "--out", "out", "--device", "cpu", "--samples", "16", "--worker-timeout", workerTimeout.String()},
			sets("*.train_steps=100", fmt.Sprint("encoder.train_steps=", steps), "encoder.desk="+d.dir)...)
	}
	unbroken.run(0, fit(unbroken)...)

	o.user.write("slow", "")
	o.fit = fit(o.user)
	o.command = o.user.start(o.fit...)
	stopCollecting := o.keepCollecting()
	o.progresses()
	needless := o.outlastPassingFaults(outage)
	o.killAtRandom(kills)
	o.freezeWorker()
	o.cutDownloads()
	o.restartWorkersInTurn(max(1, kills/10))
	collections := stopCollecting()

	OK(t, os.Remove(o.user.path("slow")))
	o.command.kill()
	o.user.run(0, o.fit...)
	Equal(t, "the model is the same", slices.Equal(Read(t, o.user.path("out/model.safetensors")), Read(t, unbroken.path("out/model.safetensors"))), true)
	Mentions(t, o.user.run(0, "artifacts", "verify").stdout.String(), "10 artifacts checked, 0 damaged")
	tries, worst := worstLoss(t, string(Read(t, o.user.path("trace"))))
	t.Logf("%d kills and %d gcs; %d restarts for %d ended workers, and %d for passing faults; the worst cost %d steps of %v, with a checkpoint every %v",
		kills, collections, tries-1, o.ended, needless, worst, pace, checkpointInterval)
	Equal(t, "a gc was at work", collections > 0, true)
	Equal(t, "only the end of a worker restarts a stage", tries-1 <= o.ended, true)
	// A checkpoint is due after the step that passes the interval, and the kill may come as it is written.
	if allowed := int(checkpointInterval/pace) + 1; worst > allowed {
		t.Errorf("a kill cost %d steps, and one interval has %d", worst, allowed)
	}
}

func TestInteropTrainingSurvivesFaults(t *testing.T) { survive(t, 5, 4000, 5*time.Second) }

func BenchmarkFaults(b *testing.B) {
	for b.Loop() {
		survive(b, 50, 15_000, 2*time.Minute)
	}
}
