package dashboard

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store"
)

const (
	topRows     = 10
	topFailures = 3
	mostCurves  = 8
)

func (d *dashboard) overview(_ *http.Request, v *runView) (any, error) {
	failed := filter(v.Stages, func(s plan.StageOutcome) bool { return s.State == store.Failed })
	ended := filter(v.Status.Trials, func(t *plan.Outcome) bool { return t.State == store.Done || t.State == store.Stopped })
	return struct {
		Outputs  []output
		Graph    []node
		Losses   []losses
		Ranking  ranking
		Failed   []plan.StageOutcome
		Failures int
	}{
		v.outputs(), v.graph(), v.losses(d.CurveFile), d.ranking(v, ended[:min(topRows, len(ended))], ""),
		failed[:min(topFailures, len(failed))], len(failed),
	}, nil
}

// variant returns what tells a stage from the others of its step: its name without the label, which comes first.
func variant(name string) string {
	label, rest, _ := strings.Cut(name, " ")
	return strings.TrimSpace(strings.NewReplacer("["+label+".", "", " "+label+".", " ", "[", "", "]", "").Replace(rest))
}

type output struct{ Name, Link string }

// outputs returns what the run would write to its folder now: the files of its best trial, with pages first.
func (v *runView) outputs() (outputs []output) {
	for _, o := range v.Plan.Outputs {
		stage := v.Status.BestStage(o.Label)
		if stage == nil || !stage.Artifact.Has(o.File) {
			continue
		}
		at := len(outputs)
		if strings.HasSuffix(o.File, ".html") {
			at = 0
		}
		outputs = slices.Insert(outputs, at, output{o.Name, fileLink(stage.Address, o.File)})
	}
	return outputs
}

func (v *runView) graph() (nodes []node) {
	for _, t := range v.Plan.Steps {
		n := node{ID: t.Label, Title: t.Label, Needs: slices.Collect(maps.Values(t.Needs)), Tally: tally{}}
		n.Link = "/runs/" + url.PathEscape(v.ID) + "/stages?step=" + url.QueryEscape(t.Label)
		for _, stage := range v.Stages {
			if stage.Label != t.Label {
				continue
			}
			if n.Tally[stage.State]++; !v.Plan.Swept && stage.Artifact != nil {
				n.Note, n.Link = duration(stage.Seconds), "/artifacts/"+stage.Address
			}
		}
		nodes = append(nodes, n)
	}
	return reduce(nodes)
}

// losses are the curves of one step: of its stages under way, and then of its best trials.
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
	curves, seen := map[string][]curve{}, map[string]bool{}
	add := func(stage plan.StageOutcome, c curve) {
		if !seen[stage.Key] && len(curves[stage.Label]) < mostCurves {
			c.Name = variant(stage.Stage.Name)
			seen[stage.Key], curves[stage.Label] = true, append(curves[stage.Label], c)
		}
	}
	for _, p := range v.Status.Running {
		if stage := v.byKey[p.Key]; stage.State == store.Running && len(p.Curve) > 0 {
			add(stage, curve{Points: p.Curve})
		}
	}
	for _, t := range v.Status.Trials {
		for _, stage := range t.Stages {
			if stage.Artifact != nil && stage.Artifact.Has(curveFile) {
				add(stage, curve{Link: fileLink(stage.Address, curveFile)})
			}
		}
	}
	all := []losses{}
	for _, label := range v.Plan.Labels() {
		if len(curves[label]) > 0 {
			all = append(all, losses{label, curves[label]})
		}
	}
	return all
}
