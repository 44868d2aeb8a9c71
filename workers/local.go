package workers

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/ldfpg/ldfpg/activities"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/workflows"
)

// ErrCancelled is what a run ends with when another command cancels it.
var ErrCancelled = errors.New("the run was cancelled")

// Local is a run that belongs to one process, which serves it through the embedded server of its home.
//
// It has a queue and a worker of its own, so it never meets another run's store, credentials or plugins.
type Local struct{ store.Run }

// Path returns the path of one of the run's files in its home.
func (l Local) Path(suffix string) string { return filepath.Join(l.Home, "runs", l.ID+suffix) }

// Prepare makes the folder for those files.
func (l Local) Prepare() error {
	if err := errors.Join(os.MkdirAll(l.Home, 0o777), os.MkdirAll(filepath.Dir(l.Path("")), 0o700)); err != nil {
		return unwritable(l.Home, err)
	}
	return nil
}

// Alive reports whether a process owns the run, and whether this machine can tell.
func (l Local) Alive() (alive, known bool) {
	lock := flock.New(l.Path(".lock"), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	machine, _ := os.Hostname() // without it, nothing is known
	return err == nil && !free, machine == l.Machine && (err == nil || errors.Is(err, fs.ErrNotExist))
}

// Cancel asks the owner to stop, and waits until it has.
func (l Local) Cancel(ctx context.Context) error {
	if alive, _ := l.Alive(); !alive {
		return nil
	}
	err := os.WriteFile(l.Path(".cancel"), nil, 0o600)
	for alive := true; alive && err == nil; alive, _ = l.Alive() {
		time.Sleep(20 * time.Millisecond)
		err = ctx.Err()
	}
	return err
}

// Execute computes the stages that the store lacks. When ctx ends, trainings save a checkpoint and it
// returns the context's error. It calls waiting if another process owns the run, and goes on when that one ends.
func (l Local) Execute(ctx context.Context, p *plan.Plan, config activities.Config, waiting func()) error {
	release, err := l.own(ctx, waiting)
	if err != nil {
		return err
	}
	defer release()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	connection, err := connect(ctx, l.Home, abort)
	if err != nil {
		return err
	}
	// The results are in the store, so a server that does not close cleanly costs nothing.
	defer connection.Close()

	troubles := &troubles{path: l.Path(troubleSuffix), observe: config.Observe, current: map[string]string{}}
	var watching sync.WaitGroup
	defer watching.Wait()
	defer abort(nil)
	watching.Go(func() { l.watchHome(ctx, troubles, abort) })
	watching.Go(func() { watchServer(ctx, embeddedCluster(connection), troubles) })
	go l.watchForCancel(ctx, abort)
	if err := Record(ctx, config.Store, l.Run, p, (*plan.Template).Foreign); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	watching.Go(func() { l.keepPulse(store.Impatient(ctx), config.Store) })

	config.Slots, config.AllowCommands = l.Slots, true
	config.Work, config.Lock = l.Path(""), l.Path(".lock")
	config.Observe, config.Quit = troubles.note, abort
	err = l.drive(ctx, connection.Client, p, config)
	if ctx.Err() != nil {
		state := store.Interrupted
		if errors.Is(err, ErrCancelled) {
			state = store.Cancelled
		}
		parting, cancel := store.Parting(ctx, time.Second)
		defer cancel()
		_ = config.Store.EndRun(parting, l.ID, state) // otherwise the run's free lock shows that it was interrupted
	}
	return err
}

// own takes the run's lock, which the system frees when its holder dies, and clears what a dead owner left.
func (l Local) own(ctx context.Context, waiting func()) (release func(), err error) {
	if err := l.Prepare(); err != nil {
		return nil, err
	}
	lock := flock.New(l.Path(".lock"))
	if alive, _ := l.Alive(); alive {
		waiting()
	}
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, cmp.Or(ctx.Err(), unwritable(l.Home, err))
	}
	tidy := func() error {
		return errors.Join(activities.RemoveTree(l.Path("")), os.RemoveAll(l.Path(".cancel")), os.RemoveAll(l.Path(troubleSuffix)))
	}
	release = func() {
		_ = tidy() // the next owner tries again
		_ = lock.Unlock()
	}
	if err := errors.Join(tidy(), os.Mkdir(l.Path(""), 0o700)); err != nil {
		release()
		return nil, unwritable(l.Home, err)
	}
	return release, nil
}

// window returns how many stages are handed out at once. Short ones wait in the queue, so that no slot stands idle.
// An adaptive scan chooses each in the light of the latest results, and in a scan of trainings a trial's scoring
// would wait behind all of them, and the ranking stay empty until the end.
func (l Local) window(p *plan.Plan, steps step.Registry) int {
	trains := slices.ContainsFunc(p.Steps, func(t *plan.Template) bool { return steps[t.Step] != nil && steps[t.Step].Accelerated })
	if p.Adaptive() || p.Swept && trains && !slices.ContainsFunc(p.Steps, (*plan.Template).Foreign) {
		return l.Slots
	}
	return max(32, 8*l.Slots)
}

func (l Local) drive(ctx context.Context, c client.Client, p *plan.Plan, config activities.Config) error {
	queue := "local-" + rand.Text()
	stop, err := serve(ctx, c, config, queue, queue)
	if err != nil {
		return err
	}
	defer stop()
	request := workflows.Request{Window: l.window(p, config.Steps), Own: queue, Silence: UsualSilence}
	// Holding the run's lock proves that any workflow of this name has lost its owner.
	run, err := start(ctx, c, l.Run, queue, enums.WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING, request)
	if err == nil {
		err = await(ctx, c, run.GetID())
	}
	if ctx.Err() != nil {
		parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = c.TerminateWorkflow(parting, l.ID, "", "interrupted") // else the next owner does
		return context.Cause(ctx)
	}
	return err
}
