package plan

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/step"
)

// Stage is a step with its parameters and inputs fixed.
type Stage struct {
	*Template
	// Key tells the stage from the others of its plan.
	Key string
	// StoreKey is the key that its artifact has in a store, and that its address is made from. It is Key,
	// unless the stage is, or rests on, one that has to be told from a pinned artifact with the same key.
	StoreKey string
	// Params are as the plan has them. Encode gives them as the step takes them.
	Params map[string]any
	Inputs map[string]*Stage
	// Name is the label and the swept values that lead to it, for people.
	Name string
	// Whole is set if this is an early look at a longer training, whose checkpoints it shares.
	Whole  *Stage
	Ticket Ticket
}

// Ticket is what a worker needs, besides the plan, to arrive at a stage.
type Ticket struct {
	Label   string   `json:"label"`
	Choices []Choice `json:"choices,omitempty"`
	// Paused is the label of a training that does only a Share of its length.
	Paused string  `json:"paused,omitempty"`
	Share  float64 `json:"share,omitempty"`
}

// Graph makes a plan's stages. Stages with equal keys are one.
type Graph struct {
	*Plan
	// Stages are those made so far, each after its inputs.
	Stages   []*Stage
	byKey    map[string]*Stage
	byTicket map[string]*Stage
	lineages map[string][]string
	pins     map[string]string // the address of the first pinned artifact with each key
}

// Graph returns a graph with no stages yet.
func (p *Plan) Graph() *Graph {
	g := &Graph{Plan: p, byKey: map[string]*Stage{}, byTicket: map[string]*Stage{}, lineages: map[string][]string{}}
	for _, t := range p.Steps {
		g.lineages[t.Label] = p.Lineage(t.Label)
	}
	g.pins = p.firstPins()
	return g
}

// Stage returns the stage that a ticket leads to.
func (g *Graph) Stage(ticket Ticket) *Stage {
	// Cut down to what matters to this step, the tickets of trials that share it are the same.
	lineage := g.lineages[ticket.Label]
	ticket.Choices = slices.DeleteFunc(slices.Clone(ticket.Choices), func(c Choice) bool {
		return !slices.ContainsFunc(g.Patches[c.Patch].Edits, func(e Edit) bool { return slices.Contains(lineage, e.Label) })
	})
	if !slices.Contains(lineage, ticket.Paused) {
		ticket.Paused, ticket.Share = "", 0
	}
	id := string(text(ticket))
	if g.byTicket[id] == nil {
		made := g.make(ticket)
		if g.byKey[made.Key] == nil {
			g.byKey[made.Key], g.Stages = made, append(g.Stages, made)
		}
		g.byTicket[id] = g.byKey[made.Key]
	}
	return g.byTicket[id]
}

func (g *Graph) make(ticket Ticket) *Stage {
	t := g.Template(ticket.Label)
	s := &Stage{Template: t, Params: t.Values, Inputs: map[string]*Stage{}, Ticket: ticket, Name: g.name(ticket)}
	if t.Pinned != "" {
		s.StoreKey = t.PinnedKey
		s.Key = g.apartFromPins(t.PinnedKey, t.Pinned)
		return s
	}
	if ticket.Paused == t.Label {
		s.Whole = g.Stage(Ticket{Label: t.Label, Choices: ticket.Choices})
		s.Params = s.Whole.Params
		s.Inputs = s.Whole.Inputs
		s.StoreKey = g.lookKey(s.Whole.StoreKey, ticket.Share)
		s.Key = g.apartFromPins(g.lookKey(s.Whole.Key, ticket.Share), "")
		return s
	}
	for _, c := range ticket.Choices {
		for _, e := range g.Patches[c.Patch].Edits {
			if c.Value != nil {
				e.Value = *c.Value
			}
			if e.Label == t.Label {
				s.Params = e.apply(s.Params, e.Path)
			}
		}
	}
	keys, storeKeys := map[string]string{}, map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(t.Needs)) {
		ticket.Label = t.Needs[name]
		s.Inputs[name] = g.Stage(ticket)
		keys[name] = s.Inputs[name].Key
		storeKeys[name] = s.Inputs[name].StoreKey
	}
	content := g.keyedParams(t, s.Params)
	s.StoreKey = store.Digest(text([]any{t.Step, t.Version, content, storeKeys}))
	s.Key = s.StoreKey
	if !maps.Equal(keys, storeKeys) {
		s.Key = store.Digest(text([]any{t.Step, t.Version, content, keys}))
	}
	s.Key = g.apartFromPins(s.Key, "")
	return s
}

func (g *Graph) name(ticket Ticket) string {
	name := ticket.Label
	if len(ticket.Choices) > 0 {
		name += " [" + Describe(g.Params(ticket.Choices)) + "]"
	}
	if ticket.Paused != "" {
		name += fmt.Sprintf(" at %.3g%%", 100*ticket.Share)
	}
	return name
}

// Params returns the swept values of some choices, by name.
func (p *Plan) Params(choices []Choice) map[string]any {
	params := map[string]any{}
	for _, c := range choices {
		if params[p.Patches[c.Patch].Name] = p.Patches[c.Patch].Shown; c.Value != nil {
			params[p.Patches[c.Patch].Name] = *c.Value
		}
	}
	return params
}

// Show returns a parameter's value as a user would type it.
func Show(value any) string {
	if s, ok := value.(string); ok {
		return s
	}
	return string(text(value))
}

// Describe returns parameters as NAME=VALUE, in order.
func Describe(params map[string]any) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(params)) {
		parts = append(parts, name+"="+Show(params[name]))
	}
	return strings.Join(parts, " ")
}

// Encode returns the stage's parameters as JSON, with each of the user's files in another form.
func (s *Stage) Encode(form func(step.File) any) json.RawMessage {
	return text(s.mapFiles(s.Params, func(f step.File, _ bool) any { return form(f) }))
}

// UserFiles returns the files in the stage's parameters.
func (s *Stage) UserFiles() (files []step.File) {
	s.Encode(func(f step.File) any {
		files = append(files, f)
		return nil
	})
	return files
}
