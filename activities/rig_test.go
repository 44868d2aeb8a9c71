package activities_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing/fstest"
	"time"

	"pgregory.net/rapid"

	"github.com/ldfpg/ldfpg/activities"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/store"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/workers"
)

// clocked is a folder whose objects have the time of the test's own clock, and whose calls a test can slow down.
type clocked struct {
	store.Bucket
	written sync.Map
	// before, if set, is called before each call.
	before func(key string)
	// hangs makes a read that begins now wait until its caller gives up.
	hangs atomic.Bool
}

func (c *clocked) enter(key string) {
	if c.before != nil {
		c.before(key)
	}
}

func (c *clocked) Put(ctx context.Context, key string, content io.ReadSeeker, size int64) error {
	c.enter(key)
	c.written.Store(key, time.Now())
	return c.Bucket.Put(ctx, key, content, size)
}

func (c *clocked) Create(ctx context.Context, key string, content []byte) error {
	c.enter(key)
	err := c.Bucket.Create(ctx, key, content)
	if err == nil {
		c.written.Store(key, time.Now())
	}
	return err
}

func (c *clocked) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	c.enter(key)
	if c.hangs.Load() {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return c.Bucket.Open(ctx, key)
}

func (c *clocked) Delete(ctx context.Context, key string) error {
	c.enter(key)
	return c.Bucket.Delete(ctx, key)
}

func (c *clocked) List(ctx context.Context, folder string) ([]store.Object, error) {
	c.enter(folder)
	objects, err := c.Bucket.List(ctx, folder)
	for i, o := range objects {
		objects[i].Modified = time.Now()
		if written, ok := c.written.Load(o.Key); ok {
			objects[i].Modified = written.(time.Time)
		}
	}
	return objects, err
}

// rig is a team's worker on a real store, with the test in the place of Temporal.
type rig struct {
	rapid.TB
	*activities.Activities
	dir    string
	bucket *clocked

	mu     sync.Mutex
	events strings.Builder
}

func newRig(t rapid.TB, root string, steps ...*step.Step) *rig {
	r := &rig{TB: t, dir: Must(os.MkdirTemp(root, ""))(t)}
	s := Must(store.Open(r.dir+"/store", store.Options{}))(t)
	r.bucket = &clocked{Bucket: s.Bucket}
	s.Bucket = r.bucket
	OK(t, s.Probe(context.Background()))
	r.Activities = activities.New(activities.Config{
		Store: s, Steps: Must(step.NewRegistry(steps...))(t), Device: "cpu", Slots: 8, Work: r.dir, Observe: r.observe,
	})
	return r
}

func (r *rig) observe(e activities.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	fmt.Fprintf(&r.events, "%s %s: %s\n", e.Name, e.Kind, e.Message)
}

func (r *rig) said() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.events.String()
}

// submission is a run that has been recorded.
type submission struct {
	*rig
	activities.Epoch
	plan *plan.Plan
}

func (r *rig) submit(text string) submission {
	ctx := context.Background()
	written := Write(r, Must(os.MkdirTemp(r.dir, ""))(r), "spec.yaml", text)
	p := Must(plan.Build(ctx, Must(spec.Load(written, fstest.MapFS{}))(r), plan.Setting{Steps: r.Steps, Store: r.Store}))(r)
	run := store.Run{ID: "spec-" + p.Digest()[:8], Plan: p.Digest()}
	OK(r, workers.Record(ctx, r.Store, run, p, func(*plan.Template) bool { return true }))
	return submission{r, activities.Epoch{Run: run.ID, Plan: run.Plan, Submission: rand.Text()}, p}
}

func (s submission) request(ticket plan.Ticket) activities.StageRequest {
	return activities.StageRequest{Run: s.Run, Plan: s.Plan, Submission: s.Submission, Ticket: ticket}
}

func (s submission) try(ctx context.Context, label string) activities.Outcome {
	return s.Try(ctx, s.request(plan.Ticket{Label: label}))
}

// drive does what the workflow does, one stage at a time, and returns how the run ended.
func (s submission) drive(ctx context.Context) string {
	for {
		reply := Must(s.Advance(context.Background(), activities.AdvanceRequest{Epoch: s.Epoch, Room: 1}))(s)
		if reply.Ending == "" && ctx.Err() != nil {
			reply.Ending = store.Cancelled
		}
		if reply.Ending != "" {
			OK(s, s.End(context.Background(), s.Run, reply.Ending))
			return reply.Ending
		}
		switch outcome := s.Try(ctx, s.request(reply.Tasks[0].Ticket)); outcome.Kind {
		case activities.Succeeded, activities.Interrupted:
		case activities.Shared, activities.Busy:
			time.Sleep(time.Second)
		case activities.InputGone:
			s.Losses++
		default:
			s.Errorf("a stage failed: %s", outcome.Message)
			return store.Failed
		}
	}
}

func (s submission) results() *plan.Results {
	return Must(s.plan.In(s.Store).Results(context.Background(), nil))(s)
}

func (s submission) place(label string) plan.Place {
	locator := plan.Locator{Store: s.Store}
	return Must(locator.Locate(context.Background(), s.plan.Graph().Stage(plan.Ticket{Label: label})))(s)
}

type params struct {
	Value int `json:"value"`
}

func define(info step.Info, run func(context.Context, *step.Job, params) error) *step.Step {
	info.MoreInputs = true
	return step.Define(info, params{}, run)
}
