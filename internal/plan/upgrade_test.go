package plan

import (
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

func TestAnUpgradedPlanHasTheKeysOfItsSpec(t *testing.T) {
	type before struct {
		Rate    float64         `json:"rate"`
		Width   int             `json:"width"`
		Dropped int             `json:"dropped"`
		Adam    struct{ A int } `json:"adam"`
	}
	type after struct {
		Rate   float64            `json:"rate"`
		Width  int                `json:"width"`
		Depth  int                `json:"depth"`
		Every  int                `json:"every" key:"-"`
		Chains []string           `json:"chains"`
		Adam   struct{ A, B int } `json:"adam"`
	}
	setting, pinned, _ := gpuResults(t)
	const kept = "  theirs: {uses: dock, version: 3, queue: lab, needs: {x: b}, with: {atoms: []}}\n"
	text := "steps:\n  b: {artifact: " + pinned.Address + "}\n" + kept + `
  fit: {uses: fit, needs: {x: b}, with: {adam: {A: 2}}}
  last: {uses: any, needs: {x: fit}}
sweep: {grid: {fit.rate: [1, 2]}, objective: last.loss, early_stopping: {step: fit}}`
	build := func(s *step.Step) (*Plan, step.Registry) {
		now := withSteps(s)
		now.Store = setting.Store
		return planIn(t, now, t.TempDir(), text), now.Steps
	}
	info := step.Info{Name: "fit", Version: 1, MoreInputs: true, Resumable: true}
	old, oldSteps := build(step.Define(info, before{Width: 8, Dropped: 1}, nothing))
	digest := old.Digest()
	_, changed := old.Upgraded(oldSteps)
	Equal(t, "changed by its own build", changed, false)

	info.Version = 2
	for format, width := range map[int]int{1: 8, Format: 16} { // only the present format knows that width was a default
		fresh, steps := build(step.Define(info, after{Width: width, Depth: 3, Every: 5}, nothing))
		steps["dock"] = step.Define(step.Info{Name: "dock", Version: 4}, after{}, nothing)
		steps["train"] = step.Define(step.Info{Name: "train", Version: 9}, after{}, nothing)
		p := stored(t, old)
		if format == 1 {
			delete(steps, "dock") // the first format cannot tell whether its plan was made with this step
			p.Format = 1
			for _, template := range p.Steps {
				template.Given, template.Unset = nil, nil
			}
		}
		upgraded, changed := p.Upgraded(steps)
		Equal(t, "changed", changed, true)
		upgraded = stored(t, upgraded)
		Equal(t, "keys", keysByName(t, upgraded), keysByName(t, fresh))
		Equal(t, "the foreign step's key", stageOf(upgraded, "theirs").Key, stageOf(old, "theirs").Key)
		_, changed = upgraded.Upgraded(steps)
		Equal(t, "changed again", changed, false)
	}
	old.Upgraded(withSteps(step.Define(info, after{}, nothing)).Steps)
	Equal(t, "the stored plan", old.Digest(), digest)
}
