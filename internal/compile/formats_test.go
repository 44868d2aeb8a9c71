package compile

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/ldfpg/ldfpg/internal/execstep"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/spec"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

const firstFormatDir = "testdata/format1"

// keysByName returns the keys of all the stages that a plan's first round can have.
func keysByName(t *testing.T, p *plan.Plan) map[string]string {
	graph := p.Graph()
	round := p.Rounds[0]
	for _, point := range p.Points(round, []plan.Trial{{}}) {
		trial := Must(round.FirstTrials(point))(t)[0]
		for look := range round.LastLook() + 1 {
			graph.Passes(round, trial, look)
		}
	}
	keys := map[string]string{}
	for _, stage := range graph.Stages {
		keys[stage.Name] = stage.Key
	}
	return keys
}

func TestAStoredPlanIsWrittenAsItWasRead(t *testing.T) {
	// A run is named after the digest of this text.
	text := Read(t, firstFormatDir, "plan.json")
	p := throughStore(t, json.RawMessage(text))
	checkSame(t, "JSON", string(plan.JSON(p)), strings.TrimSpace(string(text)))
}

func TestKeysOfTheFirstFormatStayUnlessTheyWereWrong(t *testing.T) {
	var released map[string]string
	OK(t, json.Unmarshal(Read(t, firstFormatDir, "keys.json"), &released))
	Equal(t, "recorded keys", len(released), 7)
	old := throughStore(t, json.RawMessage(Read(t, firstFormatDir, "plan.json")))

	options := withSteps(execstep.Step)
	written := Must(spec.Load(firstFormatDir+"/spec.yaml", testRecipes))(t)
	fresh := throughStore(t, Must(Build(t.Context(), written, options))(t))
	Equal(t, "the format of a new plan", fresh.Format, 2)

	oldKeys := keysByName(t, old)
	freshKeys := keysByName(t, fresh)
	for name, key := range released {
		Equal(t, name+" in the stored plan", oldKeys[name], key)
		// The wrong keys were those of a foreign step with an empty list, and those of looks.
		wasWrong := name == "empty" || strings.HasSuffix(name, "%")
		Equal(t, name+" has another key in a new plan", freshKeys[name] != key, wasWrong)
	}

	upgraded, changed := Upgraded(old, options.Steps)
	Equal(t, "upgraded", changed, true)
	checkSame(t, "the upgraded plan's keys", keysByName(t, throughStore(t, upgraded)), freshKeys)
}
