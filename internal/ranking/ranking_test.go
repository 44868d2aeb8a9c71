package ranking_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ldfpg/ldfpg/internal/ranking"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

var trials = []ranking.Trial{
	{
		Number: 2, Round: 1, Rank: 1, State: "done",
		Settings: map[string]string{"a.width": "16", "a.name": "=SUM(A1)"},
		Metrics:  map[string]float64{"a.loss": -0.5, "a.size": 1e-7},
		Spread:   map[string]float64{"a.loss": 0.25, "a.size": 0},
	},
	{
		Number: 1, Round: 1, State: "failed", Note: "Out of memory,\nagain",
		Settings: map[string]string{"a.width": "160", "a.layers": "[1,2]"},
	},
}

func TestTheCSVHasEveryColumnAndNoFormula(t *testing.T) {
	want := "rank,trial,round,state,a.layers,a.name,a.width,a.loss,a.size,a.loss.spread,a.size.spread,note\n" +
		"1,2,1,done,,'=SUM(A1),16,-0.5,1e-7,0.25,0,\n" +
		`,1,1,failed,"[1,2]",,160,,,,,"Out of memory,` + "\n" + `again"` + "\n"
	got := ranking.NewCSV(trials, ranking.MetricNames(trials)).Bytes()
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Error(diff)
	}
}

func TestAMetricThatIsLeftOutTakesItsSpreadAlong(t *testing.T) {
	header := ranking.NewCSV(trials[:1], []string{"a.size"}).Header
	Equal(t, "header", header, "rank,trial,round,state,a.name,a.width,a.size,a.size.spread,note\n")
}

func TestASearchFindsTheTrialsThatHaveEveryWord(t *testing.T) {
	for typed, want := range map[string][]int{
		"":               {2, 1},
		"width=16":       {2},
		"width=":         {2, 1},
		"16":             {2, 1},
		"layers=[1,2]":   {1},
		"FAILED  memory": {1},
		"done memory":    nil,
	} {
		var found []int
		for _, trial := range trials {
			if ranking.NewSearch(typed).Finds(trial.SearchText()) {
				found = append(found, trial.Number)
			}
		}
		Equal(t, typed, found, want)
	}
}
