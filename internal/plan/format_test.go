package plan

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/ldfpg/ldfpg/internal/execstep"
	"github.com/ldfpg/ldfpg/internal/spec"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// keysByName returns the keys of all the stages that a plan's first round can have.
func keysByName(t *testing.T, p *Plan) map[string]string {
	g, round := p.Graph(), p.Rounds[0]
	for _, s := range Must(p.studies(round, [][]Choice{nil}))(t) {
		for rung := range round.rungs() {
			g.look(s.trials[0], rung)
		}
	}
	keys := map[string]string{}
	for _, stage := range g.Stages {
		keys[stage.Name] = stage.Key
	}
	return keys
}

func TestKeysOfTheFirstFormatStayUnlessTheyWereWrong(t *testing.T) {
	const dir = "testdata/format1"
	var released map[string]string
	OK(t, json.Unmarshal(Read(t, dir, "keys.json"), &released))
	old := stored(t, json.RawMessage(Read(t, dir, "plan.json")))
	setting := withSteps(execstep.Step)
	fresh := stored(t, Must(Build(t.Context(), Must(spec.Load(dir+"/spec.yaml", testRecipes))(t), setting))(t))
	Equal(t, "the format of a new plan", fresh.Format, 2)

	oldKeys, freshKeys := keysByName(t, old), keysByName(t, fresh)
	Equal(t, "recorded keys", len(released), 7)
	for name, key := range released {
		Equal(t, name+" in the stored plan", oldKeys[name], key)
		wasWrong := name == "empty" || strings.HasSuffix(name, "%") // a foreign step's empty list, and the early looks
		Equal(t, name+" has another key in a new plan", freshKeys[name] != key, wasWrong)
	}
	upgraded, changed := old.Upgraded(setting.Steps)
	Equal(t, "upgraded", changed, true)
	Equal(t, "the upgraded plan's keys", keysByName(t, stored(t, upgraded)), freshKeys)
}
