package activities

import (
	"context"
	"testing"
	"testing/fstest"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/store"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

func TestAWorkerThatIsStoppingStartsNoStep(t *testing.T) {
	starts := 0
	steps := Must(step.NewRegistry(step.Define(step.Info{Name: "count"}, struct{}{}, func(ctx context.Context, _ *step.Job, _ struct{}) error {
		starts++
		return ctx.Err()
	})))(t)
	s, written := Must(store.Open(t.TempDir(), store.Options{}))(t), Write(t, t.TempDir(), "spec.yaml", "steps: {a: {uses: count}}")
	p := Must(plan.Build(t.Context(), Must(spec.Load(written, fstest.MapFS{}))(t), plan.Setting{Steps: steps}))(t)
	OK(t, s.SavePlan(t.Context(), p.Digest(), p))
	a := New(Config{Store: s, Steps: steps, Slots: 1, Work: t.TempDir(), Observe: func(Event) {}})
	stopping, stop := context.WithCancel(t.Context())
	stop()
	for range 30 { // a select chooses at random between a free slot and the context's end
		Refused(t, a.RunStage(stopping, StageRequest{Run: "run", Plan: p.Digest(), Ticket: plan.Ticket{Label: "a"}}), Interrupted)
	}
	Equal(t, "starts", starts, 0)
}
