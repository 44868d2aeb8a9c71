package workers

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/ldfpg/ldfpg/activities"
	"github.com/ldfpg/ldfpg/internal/event"
	"github.com/ldfpg/ldfpg/internal/store/records"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/internal/testkit/rig"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/workflows"
)

// lab is the real embedded server, and a worker whose one step waits until the test lets it go.
type lab struct {
	*rig.Rig
	cluster *Cluster
	// started gets a value from each attempt when it begins, and stopped when it is told to stop.
	started, stopped chan struct{}
	letGo            chan struct{}
}

func newLab(t *testing.T) *lab {
	t.Parallel()
	l := &lab{started: make(chan struct{}, 9), stopped: make(chan struct{}, 9), letGo: make(chan struct{})}
	wait := func(ctx context.Context, _ *step.Job, _ rig.Params) error {
		l.started <- struct{}{}
		select {
		case <-l.letGo:
			return nil
		case <-ctx.Done():
			l.stopped <- struct{}{}
			return ctx.Err()
		}
	}
	l.Rig = rig.New(t, t.TempDir(), rig.Define(step.Info{Name: "wait"}, wait))
	l.cluster = Must(JoinEmbedded(t.Context(), filepath.Join(t.TempDir(), "server"), func(error) {}))(t)
	t.Cleanup(l.cluster.Close)
	return l
}

const oneStage = "steps: {a: {uses: wait}}"

func (l *lab) config() activities.Config {
	return activities.Config{Config: l.Config, Recorder: l.Recorder}
}

func orderOf(run rig.Run) Order {
	return Order{Submission: run.Submission, Window: 1, Silence: 2 * time.Second}
}

// serve runs a team's worker until the test ends.
func (l *lab) serve(t *testing.T, queues ...string) {
	team := Team{Config: l.config(), Queues: queues, Log: slog.New(slog.DiscardHandler)}
	var serving sync.WaitGroup
	serving.Go(func() { Equal(t, "the worker's error", l.cluster.Serve(t.Context(), team), nil) })
	t.Cleanup(serving.Wait)
}

func await(t *testing.T, what string, happened <-chan struct{}) {
	t.Helper()
	select {
	case <-happened:
	case <-time.After(time.Minute):
		t.Fatal("still waiting for " + what)
	}
}

// awaitTrouble waits until a run is said to be held up for a given reason.
func (l *lab) awaitTrouble(t *testing.T, run, want string) {
	t.Helper()
	var trouble string
	for range 300 {
		_, trouble = l.cluster.Assess(t.Context(), run)
		if trouble == want {
			return
		}
		time.Sleep(200 * time.Millisecond)
	}
	t.Fatalf("the trouble is %q, want %q", trouble, want)
}

// workflowOf returns Temporal's own ID of a run's latest workflow.
func (l *lab) workflowOf(t *testing.T, run string) string {
	found := Must(l.cluster.client.DescribeWorkflowExecution(t.Context(), run, ""))(t)
	return found.GetWorkflowExecutionInfo().GetExecution().GetRunId()
}

func TestARunSaysWhichWorkerItLacksAndEndsWhenThatComes(t *testing.T) {
	l := newLab(t)
	run := l.Submit("steps: {a: {uses: wait, queue: lab}}")
	id := run.Submission.Run
	state, _ := l.cluster.Assess(t.Context(), id)
	Equal(t, "the state of a run that the cluster does not know", state, records.Interrupted)

	OK(t, l.cluster.Start(t.Context(), orderOf(run)))
	l.serve(t, "another")
	l.awaitTrouble(t, id, "no worker drives the run; start one with 'ldfpg worker'")
	l.serve(t, "cpu")
	l.awaitTrouble(t, id, UnservedMessage("lab"))

	l.serve(t, "lab")
	await(t, "the stage", l.started)
	Equal(t, "its queue is served", Must(l.cluster.IsServed(t.Context(), "lab"))(t), true)
	l.awaitTrouble(t, id, "")
	first := l.workflowOf(t, id)
	OK(t, l.cluster.Start(t.Context(), orderOf(run)))
	Equal(t, "the workflow after a second start", l.workflowOf(t, id), first)
	close(l.letGo)
	OK(t, l.cluster.Await(t.Context(), id))
	Equal(t, "it is driven", Must(l.cluster.IsDriving(t.Context(), id))(t), false)
	Equal(t, "it is complete", run.Status().Complete, true)
}

func TestCancelStopsTheStageAndWhoeverWaits(t *testing.T) {
	l := newLab(t)
	l.serve(t, "cpu")
	run := l.Submit(oneStage)
	OK(t, l.cluster.Start(t.Context(), orderOf(run)))
	await(t, "the stage", l.started)
	OK(t, l.cluster.Cancel(t.Context(), run.Submission.Run))
	await(t, "its stop", l.stopped)
	Equal(t, "the end", l.cluster.Await(t.Context(), run.Submission.Run), ErrCancelled)
	Refused(t, l.cluster.Await(t.Context(), "unknown"), "the server lost the run")
}

func TestAForgottenAttemptGoesOnUntilItsRunIsCancelled(t *testing.T) {
	l := newLab(t)
	l.serve(t, "cpu")
	order := orderOf(l.Submit(oneStage))
	OK(t, l.cluster.Start(t.Context(), order))
	await(t, "the stage", l.started)

	// The run's next workflow knows nothing of the attempt. No worker drives it, so it stays open when cancelled.
	next := client.StartWorkflowOptions{
		ID:                       order.Submission.Run,
		TaskQueue:                "unserved",
		WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING,
	}
	Must(l.cluster.client.ExecuteWorkflow(t.Context(), next, workflows.RunName, order.request()))(t)
	time.Sleep(2 * order.Silence)
	Equal(t, "stops before the cancel", len(l.stopped), 0)
	OK(t, l.cluster.client.CancelWorkflow(t.Context(), next.ID, ""))
	await(t, "its stop", l.stopped)
}

func TestARunThatIsDrivenAloneEndsWithItsContextAndCanGoOn(t *testing.T) {
	l := newLab(t)
	run := l.Submit(oneStage)
	cause := errors.New("the owner gives up")
	ctx, giveUp := context.WithCancelCause(t.Context())
	go func() {
		<-l.started
		giveUp(cause)
	}()
	Equal(t, "the error", l.cluster.DriveAlone(ctx, orderOf(run), l.config()), cause)
	await(t, "the stage's stop", l.stopped)

	close(l.letGo)
	OK(t, l.cluster.DriveAlone(t.Context(), orderOf(run), l.config()))
	Equal(t, "it is complete", run.Status().Complete, true)
}

func TestOnlyReadinessDependsOnTemporal(t *testing.T) {
	l := newLab(t)
	monitoring := newMonitoring(slog.New(slog.DiscardHandler), 3)
	for _, e := range []event.Event{
		{Kind: event.Started, Key: "a"},
		{Kind: event.Started, Key: "b"},
		{Kind: event.Advanced, Key: "a", Loss: new(1.0)},
		{Kind: event.Advanced, Key: "b"},
		{Kind: event.Failed, Key: "b"},
	} {
		monitoring.observe(e)
	}
	working, giveUp := context.WithCancel(t.Context())
	endpoints := l.cluster.endpoints(working, monitoring.registry)
	get := func(path string) *http.Response {
		recorded := httptest.NewRecorder()
		endpoints.ServeHTTP(recorded, httptest.NewRequest(http.MethodGet, path, nil))
		return recorded.Result()
	}
	Mentions(t, string(Must(io.ReadAll(get("/metrics").Body))(t)),
		"ldfpg_slots 3\n", "ldfpg_stages_running 1\n", "ldfpg_training_steps_total 1\n",
		`ldfpg_stage_events_total{event="failed"} 1`, `ldfpg_stage_events_total{event="finished"} 0`)
	Equal(t, "ready", get("/readyz").StatusCode, http.StatusOK)

	l.cluster.Namespace = "missing"
	Equal(t, "ready without its namespace", get("/readyz").StatusCode, http.StatusServiceUnavailable)
	Equal(t, "healthy without its namespace", get("/healthz").StatusCode, http.StatusOK)
	giveUp()
	Equal(t, "healthy once it gives up", get("/healthz").StatusCode, http.StatusServiceUnavailable)
}

func TestOnlyAnAddressOrAProfileNamesACluster(t *testing.T) {
	for _, name := range []string{"TEMPORAL_ADDRESS", "TEMPORAL_PROFILE", "TEMPORAL_CONFIG_FILE"} {
		t.Setenv(name, "")
	}
	t.Setenv("TEMPORAL_NAMESPACE", "lab")
	Equal(t, "a namespace alone", Settings{"TEMPORAL_ADDRESS": ""}.NameCluster(), false)
	Equal(t, "a profile", Settings{"TEMPORAL_PROFILE": "lab"}.NameCluster(), true)

	t.Setenv("TEMPORAL_ADDRESS", "variable:7233")
	for flag, want := range map[string]string{"": "variable:7233", "flag:7233": "flag:7233"} {
		address, _ := Settings{"TEMPORAL_ADDRESS": flag}.LookupEnv("TEMPORAL_ADDRESS")
		Equal(t, "the address", address, want)
	}
}
