package cli

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/pipelines"
	"github.com/ldfpg/ldfpg/step"
)

type planResult struct {
	Name   string         `json:"name"`
	Trials []plannedTrial `json:"trials"`
	// Later counts the trials that depend on results. Their stages are not known yet.
	Later  int            `json:"later_trials,omitempty"`
	Steps  []plannedStep  `json:"steps"`
	Stages []plannedStage `json:"stages"`
	Cached int            `json:"cached"`
}

type plannedTrial struct {
	Round  int            `json:"round"`
	Params map[string]any `json:"params"`
}

type plannedStep struct {
	Label  string   `json:"label"`
	Step   string   `json:"step"`
	Needs  []string `json:"needs,omitempty"`
	Stages int      `json:"stages"`
	Cached int      `json:"cached"`
}

type plannedStage struct {
	Label  string            `json:"label"`
	Name   string            `json:"name"`
	Step   string            `json:"step"`
	Key    string            `json:"key"`
	Params any               `json:"params"`
	Inputs map[string]string `json:"inputs,omitempty"` // their keys
	Cached bool              `json:"cached"`
}

func (a *app) planCommand() *cobra.Command {
	var sets []string
	var mermaid bool
	cmd := &cobra.Command{
		Use:     "plan SPEC",
		Short:   "Check a spec, and show its trials, its distinct stages and what is cached; writes nothing",
		Example: "  ldfpg plan scan.yaml --set encoder.latent=16\n  ldfpg plan scan.yaml --mermaid",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := spec.Load(args[0], pipelines.Recipes)
			if err != nil {
				return err
			}
			st, err := a.openStore()
			if err != nil {
				return err
			}
			p, err := a.buildPlan(cmd.Context(), s, sets, plan.Setting{Store: st})
			if err != nil {
				return err
			}
			results, err := p.In(st).Results(cmd.Context(), nil)
			if err != nil {
				return err
			}
			result := newPlanResult(p, results)
			if mermaid {
				return a.print(result, result.mermaid)
			}
			return a.print(result, result.text)
		},
	}
	a.addStoreFlags(cmd)
	addSetFlag(cmd, &sets)
	cmd.Flags().BoolVar(&mermaid, "mermaid", false, "print the stages as a Mermaid flowchart")
	return cmd
}

func newPlanResult(p *plan.Plan, results *plan.Results) *planResult {
	r, position := &planResult{Name: p.Name, Later: results.Later}, map[string]int{}
	for _, t := range results.ByNumber() {
		r.Trials = append(r.Trials, plannedTrial{t.Round, t.Params})
	}
	for i, t := range p.Steps {
		position[t.Label] = i
		r.Steps = append(r.Steps, plannedStep{Label: t.Label, Step: t.Step, Needs: slices.Compact(slices.Sorted(maps.Values(t.Needs)))})
	}
	for _, o := range results.Stages() {
		stage := plannedStage{o.Label, o.Stage.Name, o.Stage.Step, o.Key, o.Stage.Encode(func(f step.File) any { return f.Path }), map[string]string{}, o.State == store.Done}
		for name, input := range o.Stage.Inputs {
			stage.Inputs[name] = input.Key
		}
		r.Stages = append(r.Stages, stage)
		if r.Steps[position[o.Label]].Stages++; stage.Cached {
			r.Steps[position[o.Label]].Cached++
			r.Cached++
		}
	}
	return r
}

func (r *planResult) text(out *table) {
	const shown = 30
	if len(r.Trials[0].Params) > 0 {
		for i, t := range r.Trials[:min(len(r.Trials), shown)] {
			out.row(fmt.Sprint("trial ", i+1), plan.Describe(t.Params))
		}
		if len(r.Trials) > shown {
			out.row(fmt.Sprintf("and %d more, which --json lists", len(r.Trials)-shown))
		}
		out.row()
	}
	out.row("label", "step", "stages", "cached", "needs")
	for _, s := range r.Steps {
		out.row(s.Label, s.Step, s.Stages, s.Cached, strings.Join(s.Needs, ", "))
	}
	out.row()
	out.row(fmt.Sprintf("%s: %d trials, %d distinct stages, %d cached, %d to run", r.Name, len(r.Trials), len(r.Stages), r.Cached, len(r.Stages)-r.Cached))
	if r.Later > 0 {
		out.row(fmt.Sprintf("Up to %d more trials depend on their results.", r.Later))
	}
}

var notInMermaid = regexp.MustCompile(`[^\pL\pN _.=,+-]`)

func (r *planResult) mermaid(out *table) {
	out.row("flowchart LR")
	out.row("  classDef cached fill:#cfe8cf")
	for _, s := range r.Stages {
		name := notInMermaid.ReplaceAllStringFunc(s.Name, func(sign string) string { return fmt.Sprintf("#%d;", []rune(sign)[0]) })
		out.row(fmt.Sprintf(`  s%.12s["%s"]%s`, s.Key, name, map[bool]string{true: ":::cached"}[s.Cached]))
		for _, from := range slices.Compact(slices.Sorted(maps.Values(s.Inputs))) {
			out.row(fmt.Sprintf("  s%.12s --> s%.12s", from, s.Key))
		}
	}
}
