package show

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/schedule"
	"github.com/ldfpg/ldfpg/internal/store/records"
	"github.com/ldfpg/ldfpg/step"
)

// Plan is what the command plan prints.
type Plan struct {
	Name   string         `json:"name"`
	Trials []plannedTrial `json:"trials"`
	// Later counts the trials that depend on results. Their stages are not known yet.
	Later     int                `json:"later_trials,omitempty"`
	Templates []*plannedTemplate `json:"steps"`
	Stages    []plannedStage     `json:"stages"`
	Cached    int                `json:"cached"`
}

type plannedTrial struct {
	Round  int            `json:"round"`
	Params map[string]any `json:"params"`
}

type plannedTemplate struct {
	Label  string   `json:"label"`
	Step   string   `json:"step"`
	Needs  []string `json:"needs,omitempty"`
	Stages int      `json:"stages"`
	Cached int      `json:"cached"`
}

type plannedStage struct {
	Label  string          `json:"label"`
	Name   string          `json:"name"`
	Step   string          `json:"step"`
	Key    string          `json:"key"`
	Params json.RawMessage `json:"params"`
	// Inputs has the key of each input, by the input's name.
	Inputs map[string]string `json:"inputs,omitempty"`
	Cached bool              `json:"cached"`
}

// NewPlan describes a plan, and what a store has of it.
func NewPlan(p *plan.Plan, results *schedule.Results) *Plan {
	shown := &Plan{Name: p.Name, Later: results.Later}
	for _, trial := range results.ByNumber() {
		shown.Trials = append(shown.Trials, plannedTrial{Round: trial.Round, Params: trial.Params})
	}
	byLabel := map[string]*plannedTemplate{}
	for _, t := range p.Templates {
		template := &plannedTemplate{Label: t.Label, Step: t.Step, Needs: distinctValues(t.Needs)}
		byLabel[t.Label] = template
		shown.Templates = append(shown.Templates, template)
	}
	for _, outcome := range results.Stages() {
		stage := newPlannedStage(outcome)
		shown.Stages = append(shown.Stages, stage)
		byLabel[stage.Label].Stages++
		if stage.Cached {
			byLabel[stage.Label].Cached++
			shown.Cached++
		}
	}
	return shown
}

func newPlannedStage(outcome schedule.StageOutcome) plannedStage {
	inputs := map[string]string{}
	for _, input := range outcome.Stage.Inputs {
		inputs[input.Name] = input.Single().Key
	}
	return plannedStage{
		Label:  outcome.Label,
		Name:   outcome.Stage.Name,
		Step:   outcome.Stage.Step,
		Key:    outcome.Key,
		Params: outcome.Stage.Encode(func(file step.File) any { return file.Path }),
		Inputs: inputs,
		Cached: outcome.State == records.Done,
	}
}

func distinctValues(byName map[string]string) []string {
	return slices.Compact(slices.Sorted(maps.Values(byName)))
}

// Text shows a sweep's first trials, and the number of stages of each template.
func (p *Plan) Text(out *Table) {
	const mostTrials = 30
	if isSweep := len(p.Trials[0].Params) > 0; isSweep {
		for i, trial := range p.Trials[:min(len(p.Trials), mostTrials)] {
			out.Row(fmt.Sprint("trial ", i+1), plan.Describe(trial.Params))
		}
		if hidden := len(p.Trials) - mostTrials; hidden > 0 {
			out.Linef("and %d more, which --json lists", hidden)
		}
		out.Row()
	}
	out.Row("label", "step", "stages", "cached", "needs")
	for _, t := range p.Templates {
		out.Row(t.Label, t.Step, t.Stages, t.Cached, strings.Join(t.Needs, ", "))
	}
	out.Row()
	out.Linef("%s: %d trials, %d distinct stages, %d cached, %d to run",
		p.Name, len(p.Trials), len(p.Stages), p.Cached, len(p.Stages)-p.Cached)
	if p.Later > 0 {
		out.Linef("Up to %d more trials depend on their results.", p.Later)
	}
}

// Mermaid shows the stages as a flowchart.
func (p *Plan) Mermaid(out *Table) {
	out.Row("flowchart LR")
	out.Row("  classDef cached fill:#cfe8cf")
	for _, stage := range p.Stages {
		class := ""
		if stage.Cached {
			class = ":::cached"
		}
		out.Linef(`  s%s["%s"]%s`, Short(stage.Key), mermaidText(stage.Name), class)
		for _, input := range distinctValues(stage.Inputs) {
			out.Linef("  s%s --> s%s", Short(input), Short(stage.Key))
		}
	}
}

var notInMermaid = regexp.MustCompile(`[^\pL\pN _.=,+-]`)

// mermaidText writes the signs that Mermaid would read as its own by their numbers.
func mermaidText(text string) string {
	return notInMermaid.ReplaceAllStringFunc(text, func(sign string) string {
		return fmt.Sprintf("#%d;", []rune(sign)[0])
	})
}
