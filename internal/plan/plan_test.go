package plan

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func checkSame[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// diamond returns a plan in which b and c need a, and d needs b and c.
func diamond() *Plan {
	return &Plan{Format: Format, Templates: []*Template{
		{Label: "a", Step: "source"},
		{Label: "b", Step: "train", Needs: map[string]string{"data": "a"}},
		{Label: "c", Step: "check", Needs: map[string]string{"data": "a"}},
		{Label: "d", Step: "join", Needs: map[string]string{"right": "c", "left": "b"}, Queue: "gpu", Retries: 2},
	}}
}

// addPatches adds a patch for each value of a parameter, and returns their indices.
func addPatches(p *Plan, label, param string, values ...any) []int {
	var indices []int
	for _, value := range values {
		indices = append(indices, len(p.Patches))
		edit := Edit{Label: label, Path: []string{param}, Value: value}
		p.Patches = append(p.Patches, Patch{Name: label + "." + param, Shown: value, Edits: []Edit{edit}})
	}
	return indices
}

func TestLineageIsInThePlansOrder(t *testing.T) {
	p := diamond()
	checkSame(t, "of c", p.Lineage("c"), []string{"a", "c"})
	checkSame(t, "of d", p.Lineage("d"), []string{"a", "b", "c", "d"})
	checkSame(t, "of an unknown label", p.Lineage("e"), nil)
}

func TestInputsAreInTheOrderOfTheirNames(t *testing.T) {
	d := diamond().Graph().Stage(Position{Label: "d"})
	var inputs, labels []string
	for _, input := range d.Inputs {
		inputs = append(inputs, input.Name+"="+input.Single().Label)
	}
	for from := range d.InputStages() {
		labels = append(labels, from.Label)
	}
	checkSame(t, "inputs", inputs, []string{"left=b", "right=c"})
	checkSame(t, "their stages", labels, []string{"b", "c"})
}

func TestATicketHasTheJSONOfSavedHistories(t *testing.T) {
	p := diamond()
	addPatches(p, "b", "rate", 1, 2)
	stage := p.Graph().Stage(Position{
		Label:   "d",
		Choices: []Choice{{Patch: 1, Value: new(0.5)}},
		Look:    Look{Training: "b", Share: 0.25},
	})
	want := `{"key":"` + stage.Key + `",` +
		`"ticket":{"label":"d","choices":[{"patch":1,"value":0.5}],"paused":"b","share":0.25},` +
		`"queue":"gpu","retries":2}`
	Equal(t, "JSON", string(JSON(stage.Ticket())), want)
	Equal(t, "JSON of the least", string(JSON(Ticket{})), `{"key":"","ticket":{"label":""},"queue":""}`)

	var ticket Ticket
	OK(t, json.Unmarshal([]byte(want), &ticket))
	Equal(t, "the key that a worker arrives at", p.Graph().Stage(ticket.Position).Key, stage.Key)
}

func TestAnObjectiveKeepsItsStoredForm(t *testing.T) {
	const stored = `{"metric":"b.loss","goal":"max","min_novelty":0.7}`
	var objective Objective
	OK(t, json.Unmarshal([]byte(stored), &objective))
	checkSame(t, "as read", objective, Objective{
		Metric: "b.loss",
		Goal:   "max",
		Guards: []Guard{{Metric: "novelty", Min: 0.7, Reason: "copies its training frames"}},
	})
	Equal(t, "as written", string(JSON(objective)), stored)

	objective.Guards = append(objective.Guards, Guard{Metric: "yield", Min: 2, Reason: "makes too little"})
	var again Objective
	OK(t, json.Unmarshal(JSON(objective), &again))
	checkSame(t, "with another guard", again, objective)
}

func TestAnEditLeavesTheGivenValuesAlone(t *testing.T) {
	type values = map[string]any
	original := func() values { return values{"epochs": 3, "extra": values{"ph": 7, "salt": 1}} }
	check := func(edit Edit, want values) {
		t.Helper()
		given := original()
		checkSame(t, "edited", edit.Apply(given), want)
		checkSame(t, "given", given, original())
	}
	check(Edit{Path: []string{"steps"}, Value: 9, Clears: "epochs"},
		values{"steps": 9, "epochs": 0, "extra": values{"ph": 7, "salt": 1}})
	check(Edit{Path: []string{"extra", "ph"}, Value: 6},
		values{"epochs": 3, "extra": values{"ph": 6, "salt": 1}})
	check(Edit{Path: []string{"extra"}, Value: values{"ph": 6}, Merge: true},
		values{"epochs": 3, "extra": values{"ph": 6, "salt": 1}})
	check(Edit{Path: []string{"extra"}, Value: values{"ph": 6}},
		values{"epochs": 3, "extra": values{"ph": 6}})
}
