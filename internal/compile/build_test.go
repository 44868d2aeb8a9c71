package compile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ldfpg/ldfpg/internal/plan"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

func TestTemplatesComeAfterTheirInputs(t *testing.T) {
	p := mustBuild(t, t.TempDir(), `
steps:
  last: {uses: any, needs: {x: model}}
  model: {uses: train, needs: {data: data}}
  data: {uses: source}`)
	checkSame(t, "labels", p.Labels(), []string{"data", "model", "last"})
}

func TestEqualStagesAreOne(t *testing.T) {
	p := mustBuild(t, t.TempDir(), "extends: base\nsteps:\n  twin: {uses: source, with: {rate: 1e-3}}")
	results := trialsOf(t, p)
	Equal(t, "stages", len(results.Stages()), 2)
	Equal(t, "labels", len(results.Trials[0].Stages), 3)
}

func TestTheSettingMadeLastCounts(t *testing.T) {
	const lines = `extends: base
x-shared: &shared {epochs: 3, rate: 5, extra: {ph: 7, salt: 1}}
steps:
  a:
    with: {<<: *shared, rate: 2}
`
	text := "\ufeff" + strings.ReplaceAll(lines, "\n", "\r\n") // This is how Notepad saves it.

	p := mustBuild(t, t.TempDir(), text)
	checkSame(t, "from the spec", paramsOf(t, stageOf(p, "a")),
		testParams{Rate: 2, Epochs: 3, Kind: "linear", Extra: map[string]any{"ph": 7.0, "salt": 1.0}})

	p = mustBuild(t, t.TempDir(), text, "*.steps=200", "b.epochs=4", "a.extra.ph=6.5")
	checkSame(t, "a", paramsOf(t, stageOf(p, "a")),
		testParams{Rate: 2, Steps: 200, Kind: "linear", Extra: map[string]any{"ph": 6.5, "salt": 1.0}})
	checkSame(t, "b", paramsOf(t, stageOf(p, "b")), testParams{Rate: 1, Epochs: 4, Kind: "linear"})
}

func TestOnlyAcceleratedStepsGoToTheGPU(t *testing.T) {
	const text = "extends: base\nsteps: {c: {uses: train, needs: {data: a}, queue: cpu}}"
	queues := func(hasGPU bool) []string {
		p := Must(buildWith(t, Options{Steps: testSteps, GPU: hasGPU}, t.TempDir(), text))(t)
		return []string{p.Template("a").Queue, p.Template("b").Queue, p.Template("c").Queue}
	}
	checkSame(t, "with a GPU", queues(true), []string{"cpu", "gpu", "cpu"})
	checkSame(t, "without", queues(false), []string{"cpu", "cpu", "cpu"})
}

func TestFaultsOfWiringNameThePlaceAndTheRemedy(t *testing.T) {
	added := func(c string) string { return "extends: base\nsteps: {c: " + c + "}" }
	checkRefused(t, "steps: {a: {uses: sorce}}", "spec.yaml:1:19", `did you mean "source"?`)
	checkRefused(t, "steps: {a: {uses: train}}", "spec.yaml:1:19", "needs the input data")
	checkRefused(t, "steps: {a: {uses: any, needs: {x: c}}}", "spec.yaml:1:35", `no step "c"`)
	checkRefused(t, "steps: {a: {uses: any, needs: {x: b}}, b: {uses: any, needs: {x: a}}}",
		"spec.yaml:1:66", "cycle: a needs b needs a")
	checkRefused(t, added("{uses: train, needs: {data: b}}"), "must be data", "use one of source")
	checkRefused(t, added("{uses: train, needs: {date: a}}"), `no input "date"`, `did you mean "data"?`)
	checkRefused(t, added("{uses: source, init_from: b}"), "init_from continues a training of the same step")
	checkRefused(t, "extends: base\noutputs: {x: c/m}", "spec.yaml:2:14", `no step "c"`)
}

func TestFaultsOfSettingsNameThePlaceAndTheRemedy(t *testing.T) {
	with := func(settings string) string { return "extends: base\nsteps:\n  a:\n    with: {" + settings + "}" }
	checkRefused(t, with("rat: 1, steps: 1.5, kind: cosin"),
		"spec.yaml:4:12", `"rate"?`, "whole number", `"cosine"?`)
	checkRefused(t, with("rate: 0"), "a.rate must be above 0")
	checkRefused(t, with("files: none.dat"), "none.dat: no such file")
	checkRefused(t, with("files: n*.dat"), "matches no file")
	checkRefused(t, with("files: ."), "not a plain file")

	for set, want := range map[string]string{
		"a.rate":     "STEP.PARAM=VALUE",
		"c.rate=1":   `no step "c"`,
		"*.rte=1":    `"rate"?`,
		"a.rate.x=1": "has no parts",
	} {
		_, err := build(t, t.TempDir(), "extends: base", set)
		checkBadInput(t, err, "--set "+set, want)
	}
}

func TestFaultsOfReadingAndOfPlanningComeTogether(t *testing.T) {
	checkRefused(t, `extends: base
step: 1
steps: {a: {with: {rat: 1}}, c: {uses: sorce}}
sweep: {grid: {b.rate: [1, x]}}`, ":2:1", ":3:20", ":3:40", ":4:28")
}

func TestARequiredParameterMayBeSetInAnyWay(t *testing.T) {
	type params struct {
		Size int `json:"size" required:"true"`
	}
	options := withSteps(step.Define(step.Info{Name: "box"}, params{}, nothing))
	planBox := func(rest string, sets ...string) error {
		_, err := buildWith(t, options, t.TempDir(), "steps: {a: {uses: box}}\n"+rest, sets...)
		return err
	}
	checkBadInput(t, planBox(""), "spec.yaml:1:9: a.size is not set", "--set a.size=VALUE")
	OK(t, planBox("", "a.size=1"))
	OK(t, planBox("sweep: {grid: {a.size: [1]}}"))
}

// evenParams refuses an odd size.
type evenParams struct {
	Size int `json:"size"`
	Seed int `json:"seed"`
}

func (p evenParams) CheckInputs(map[string]*step.Planned) error {
	if p.Size%2 != 0 {
		return fmt.Errorf("the size %d is odd", p.Size)
	}
	return nil
}

func TestAStepsRefusalIsReportedOnceForAllTrialsThatShareIt(t *testing.T) {
	options := withSteps(step.Define(step.Info{Name: "even"}, evenParams{}, nothing))
	refusals := func(sizes string) []string {
		text := "steps: {a: {uses: even}}\nsweep: {seeds: 3, grid: {a.size: " + sizes + "}}"
		_, err := buildWith(t, options, t.TempDir(), text)
		checkBadInput(t, err, "spec.yaml:2:", "a [*.seed=1 a.size=3]: the size 3 is odd")
		return strings.Split(err.Error(), "\n")
	}
	Equal(t, "refusals", len(refusals("[2, 3, 4, 5]")), 2)
	Equal(t, "refusals of many", len(refusals(countTo(100))), maxStageFaults)
}

// countTo returns the YAML of the list from 1 to n.
func countTo(n int) string {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i + 1
	}
	return strings.ReplaceAll(string(plan.JSON(numbers)), ",", ", ")
}
