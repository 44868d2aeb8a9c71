package dashboard

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/ranking"
	"github.com/ldfpg/ldfpg/internal/schedule"
	"github.com/ldfpg/ldfpg/internal/store/records"
)

const (
	topRows     = 10
	topFailures = 3
	mostCurves  = 8
)

type overviewPage struct {
	Outputs []output
	Graph   []node
	Losses  []losses
	Ranking rankingTable
	// Failed are the first few of the failed stages, and Failures is the number of all.
	Failed   []schedule.StageOutcome
	Failures int
}

func (d *dashboard) overview(_ *http.Request, v *runView) (any, error) {
	failed := filter(v.Stages, func(stage schedule.StageOutcome) bool { return stage.State == records.Failed })
	ended := filter(v.Ranking, func(trial ranking.Trial) bool {
		return trial.State == records.Done || trial.State == records.Stopped
	})
	return overviewPage{
		Outputs:  v.outputs(),
		Graph:    v.graph(),
		Losses:   v.losses(d.engine.CurveFile()),
		Ranking:  v.rankingTable(first(ended, topRows), ""),
		Failed:   first(failed, topFailures),
		Failures: len(failed),
	}, nil
}

// variant returns what tells a stage from the others of its template. Of the name "a [a.width=16 b.depth=2]",
// that is "width=16 b.depth=2".
func variant(name string) string {
	label, settings, _ := strings.Cut(name, " ")
	shorten := strings.NewReplacer("["+label+".", "", " "+label+".", " ", "[", "", "]", "")
	return strings.TrimSpace(shorten.Replace(settings))
}

type output struct{ Name, Link string }

// outputs returns what the run would write to its folder now: the files of its best trial, with pages first.
func (v *runView) outputs() []output {
	var pages, others []output
	for _, planned := range v.Plan.Outputs {
		stage := v.Status.BestStage(planned.Label)
		if stage == nil || !stage.Artifact.Has(planned.File) {
			continue
		}
		file := output{Name: planned.Name, Link: fileLink(stage.Address, planned.File)}
		if strings.HasSuffix(planned.File, ".html") {
			pages = append(pages, file)
		} else {
			others = append(others, file)
		}
	}
	return append(pages, others...)
}

func (v *runView) graph() []node {
	var nodes []node
	for _, template := range v.Plan.Templates {
		nodes = append(nodes, v.nodeOf(template))
	}
	return reduce(nodes)
}

// nodeOf links to the list of a template's stages or, in a run of one trial, straight to the artifact.
func (v *runView) nodeOf(template *plan.Template) node {
	n := node{
		ID:    template.Label,
		Title: template.Label,
		Link:  "/runs/" + url.PathEscape(v.ID) + "/stages?step=" + url.QueryEscape(template.Label),
		Needs: slices.Collect(maps.Values(template.Needs)),
		Tally: tally{},
	}
	for _, stage := range v.Stages {
		if stage.Label != template.Label {
			continue
		}
		n.Tally[stage.State]++
		if !v.Plan.Swept && stage.Artifact != nil {
			n.Note = duration(stage.Seconds)
			n.Link = "/artifacts/" + stage.Address
		}
	}
	return n
}

// losses are the curves of one template: of its stages under way, and then of its best trials.
type losses struct {
	Label  string  `json:"label"`
	Curves []curve `json:"curves"`
}

// curve has the points of a training under way, or the link to those of a finished one.
type curve struct {
	Name   string       `json:"name"`
	Points [][2]float64 `json:"points,omitempty"`
	Link   string       `json:"link,omitempty"`
}

func (v *runView) losses(curveFile string) []losses {
	byLabel := map[string][]curve{}
	isShown := map[string]bool{}
	add := func(stage schedule.StageOutcome, c curve) {
		if isShown[stage.Key] || len(byLabel[stage.Label]) == mostCurves {
			return
		}
		isShown[stage.Key] = true
		c.Name = variant(stage.Stage.Name)
		byLabel[stage.Label] = append(byLabel[stage.Label], c)
	}
	for _, progress := range v.Status.Running {
		stage := v.byKey[progress.Key]
		if stage.State == records.Running && len(progress.Curve) > 0 {
			add(stage, curve{Points: progress.Curve})
		}
	}
	for _, trial := range v.Status.Trials {
		for _, stage := range trial.Stages {
			if stage.Artifact != nil && stage.Artifact.Has(curveFile) {
				add(stage, curve{Link: fileLink(stage.Address, curveFile)})
			}
		}
	}
	all := []losses{}
	for _, label := range v.Plan.Labels() {
		if len(byLabel[label]) > 0 {
			all = append(all, losses{Label: label, Curves: byLabel[label]})
		}
	}
	return all
}
