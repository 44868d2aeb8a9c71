// Package rig is a team's worker on a real store, with a test in the place of Temporal. It opens no socket, so it
// runs on the clock of package synctest.
package rig

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing/fstest"
	"time"

	"pgregory.net/rapid"

	"github.com/ldfpg/ldfpg/activities"
	"github.com/ldfpg/ldfpg/internal/compile"
	"github.com/ldfpg/ldfpg/internal/event"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/schedule"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/stage"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/records"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

// LeaseTerm is that of every attempt.
const LeaseTerm = 30 * time.Second

// Recorder is the engine's part in a run.
type Recorder interface {
	activities.Recorder
	RecordStart(ctx context.Context, run records.Run, p *plan.Plan) error
}

// Rig is the worker. A test may change its fields before it submits a run.
type Rig struct {
	rapid.TB
	*stage.InProcess
	// Recorder at first keeps no state of a run, and stores only what its stages need.
	Recorder Recorder
	// Dir holds the working files, and the store in its folder "store".
	Dir    string
	Bucket *Bucket

	mu     sync.Mutex
	events strings.Builder
}

// New returns a worker with some steps, in a new folder under root.
func New(t rapid.TB, root string, steps ...*step.Step) *Rig {
	r := &Rig{TB: t, Dir: Must(os.MkdirTemp(root, ""))(t), Bucket: &Bucket{}}
	wrap := func(inner bucket.Bucket) bucket.Bucket {
		r.Bucket.Bucket = inner
		return r.Bucket
	}
	s := Must(store.Open(filepath.Join(r.Dir, "store"), store.Options{Wrap: wrap}))(t)
	OK(t, s.Probe(context.Background()))
	r.Recorder = stateless{s}
	r.InProcess = stage.NewInProcess(stage.Config{
		Store:   s,
		Steps:   Must(step.NewRegistry(steps...))(t),
		Device:  "cpu",
		Slots:   8,
		Work:    r.Dir,
		Observe: r.observe,
	}, stage.NewPlans(s))
	return r
}

func (r *Rig) observe(e event.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	fmt.Fprintf(&r.events, "%s %s: %s\n", e.Name, e.Kind, e.Message)
}

// Said returns a line for each event so far.
func (r *Rig) Said() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.events.String()
}

type stateless struct{ store *store.Store }

func (s stateless) RecordStart(ctx context.Context, run records.Run, p *plan.Plan) error {
	for _, file := range p.UserFiles(func(*plan.Template) bool { return true }) {
		if err := s.store.Inputs.Send(ctx, file); err != nil {
			return err
		}
	}
	return s.store.Plans.Save(ctx, run.Plan, p)
}

func (stateless) RecordFailure(context.Context, string, records.Failure) error { return nil }
func (stateless) RecordEnd(context.Context, string, string) error              { return nil }

// Run is a run that has been recorded.
type Run struct {
	*Rig
	Submission plan.Submission
	Plan       *plan.Plan
}

// Submit compiles the text of a spec, and records its start.
func (r *Rig) Submit(text string) Run {
	ctx := context.Background()
	path := Write(r, Must(os.MkdirTemp(r.Dir, ""))(r), "spec.yaml", text)
	s := Must(spec.Load(path, fstest.MapFS{}))(r)
	p := Must(compile.Build(ctx, s, compile.Options{Steps: r.Steps, Store: r.Store}))(r)
	record := records.Run{ID: "spec-" + p.Digest()[:8], Plan: p.Digest()}
	OK(r, r.Recorder.RecordStart(ctx, record, p))
	submission := plan.Submission{Run: record.ID, Plan: record.Plan, SubmissionID: rand.Text()}
	return Run{Rig: r, Submission: submission, Plan: p}
}

func (r Run) stageOf(label string) *plan.Stage {
	return r.Plan.Graph().Stage(plan.Position{Label: label})
}

// Attempt makes one attempt at the stage with a label.
func (r Run) Attempt(ctx context.Context, label string) stage.Outcome {
	return r.attempt(ctx, r.stageOf(label).Ticket())
}

func (r Run) attempt(ctx context.Context, ticket plan.Ticket) stage.Outcome {
	ticket.Submission = r.Submission
	return r.Execute(ctx, ticket, supervisor{})
}

type supervisor struct{}

func (supervisor) Silence() time.Duration { return LeaseTerm }
func (supervisor) TellTrouble(string)     {}

// Drive does what the workflow does, one stage at a time, and returns the state in which the run ended. When ctx
// ends, the run is cancelled.
func (r Run) Drive(ctx context.Context) string {
	scheduler := activities.New(activities.Config{Config: r.Config, Recorder: r.Recorder})
	request := activities.AdvanceRequest{Epoch: activities.Epoch{Submission: r.Submission}, Room: 1}
	for {
		reply := Must(scheduler.Advance(context.Background(), request))(r)
		if reply.Ending == "" && ctx.Err() != nil {
			reply.Ending = records.Cancelled
		}
		if reply.Ending != "" {
			OK(r, scheduler.End(context.Background(), r.Submission.Run, reply.Ending))
			return reply.Ending
		}
		outcome := r.attempt(ctx, reply.Tickets[0])
		switch outcome.Kind {
		case stage.Succeeded, stage.Interrupted:
		case stage.Shared, stage.Busy:
			time.Sleep(time.Second)
		case stage.InputGone:
			request.Losses++
		default:
			r.Errorf("a stage failed: %s", outcome.Message)
			return records.Failed
		}
	}
}

// Status returns where the run stands.
func (r Run) Status() schedule.Status {
	return Must(schedule.New(r.Plan, r.Store).Status(context.Background(), r.Submission.Run, true))(r)
}

// Place returns where the stage with a label stands in the store.
func (r Run) Place(label string) schedule.Place {
	locator := schedule.Locator{Store: r.Store}
	return Must(locator.Locate(context.Background(), r.stageOf(label)))(r)
}
