package compile

import (
	"fmt"
	"testing"

	"github.com/ldfpg/ldfpg/internal/plan"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

// paramsBefore and paramsAfter are those of one step in two releases.
type paramsBefore struct {
	Rate    float64         `json:"rate"`
	Width   int             `json:"width"`
	Dropped int             `json:"dropped"`
	Adam    struct{ A int } `json:"adam"`
}

type paramsAfter struct {
	Rate   float64            `json:"rate"`
	Width  int                `json:"width"`
	Depth  int                `json:"depth"`
	Every  int                `json:"every" key:"-"`
	Chains []string           `json:"chains"`
	Adam   struct{ A, B int } `json:"adam"`
}

const upgradedSpecFormat = `
steps:
  b: {artifact: %s}
  theirs: {uses: dock, version: 3, queue: lab, needs: {x: b}, with: {atoms: []}}
  fit: {uses: fit, needs: {x: b}, with: {adam: {A: 2}}}
  last: {uses: any, needs: {x: fit}}
sweep: {grid: {fit.rate: [1, 2]}, objective: last.loss, early_stopping: {step: fit}}`

// planRelease plans one spec with a release of the step fit. It also returns that release's steps.
func planRelease[P any](t *testing.T, stored twins, version int, defaults P) (*plan.Plan, step.Registry) {
	info := step.Info{Name: "fit", Version: version, MoreInputs: true, Resumable: true}
	options := withSteps(step.Define(info, defaults, nothing))
	options.Store = stored.Store
	text := fmt.Sprintf(upgradedSpecFormat, stored.first)
	return buildStored(t, options, t.TempDir(), text), options.Steps
}

// downgrade takes out of a plan what the first format did not have.
func downgrade(p *plan.Plan) {
	p.Format = plan.FirstFormat
	for _, template := range p.Templates {
		template.Given = nil
		template.Unset = nil
	}
}

func TestAnUpgradedPlanHasTheKeysOfItsSpec(t *testing.T) {
	stored := newTwins(t)
	old, oldSteps := planRelease(t, stored, 1, paramsBefore{Width: 8, Dropped: 1})
	_, changed := Upgraded(old, oldSteps)
	Equal(t, "changed by its own build", changed, false)

	// Only the present format knows that the width was a default, and can follow a new one.
	for format, width := range map[int]int{plan.FirstFormat: 8, plan.Format: 16} {
		fresh, steps := planRelease(t, stored, 2, paramsAfter{Width: width, Depth: 3, Every: 5})
		// Newer versions of a pinned and of a foreign step must make no difference.
		steps["train"] = step.Define(step.Info{Name: "train", Version: 9}, paramsAfter{}, nothing)
		steps["dock"] = step.Define(step.Info{Name: "dock", Version: 4}, paramsAfter{}, nothing)
		p := throughStore(t, old)
		if format == plan.FirstFormat {
			downgrade(p)
			delete(steps, "dock") // The first format cannot tell whether it was planned with this step.
		}
		digestBefore := p.Digest()

		upgraded, changed := Upgraded(p, steps)
		Equal(t, "changed", changed, true)
		Equal(t, "the plan that was given", p.Digest(), digestBefore)

		upgraded = throughStore(t, upgraded)
		checkSame(t, "keys", keysByName(t, upgraded), keysByName(t, fresh))
		Equal(t, "the foreign step's key", keyOf(upgraded, "theirs"), keyOf(old, "theirs"))
		_, changed = Upgraded(upgraded, steps)
		Equal(t, "changed again", changed, false)
	}
}
