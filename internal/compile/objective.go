package compile

import (
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/spec"
)

// A round that names no metric is ranked by defaultMetric, if it runs the step defaultJudge under
// that step's own name, as every recipe does.
const (
	defaultJudge  = "score"
	defaultMetric = defaultJudge + ".held_out.jsd_sc_each"
)

// addObjective sets a round's objective, and the labels that it runs.
func (b *builder) addObjective(round *plan.Round, written *spec.Round, isLast bool) error {
	round.Labels = b.plan.Labels()
	if written.Until.Given() {
		until := written.Until.Text()
		if err := b.checkLabel(written.Until, until); err != nil {
			return err
		}
		round.Labels = b.plan.Lineage(until)
	}

	metric := written.Objective.Metric.Text()
	if metric == "" && b.runsDefaultJudge(round) {
		metric = defaultMetric
	}
	if metric == "" {
		if mustRank(written, isLast) {
			return written.At.Errorf(
				`this sweep must rank its trials; add "objective: {metric: STEP.NAME, goal: min}"`)
		}
		return nil
	}
	round.Objective = &plan.Objective{
		Metric: metric,
		Goal:   written.Objective.Goal,
		Guards: []plan.Guard{plan.NoveltyGuard(written.Objective.MinNovelty)},
	}

	judge, name, _ := strings.Cut(metric, ".")
	if name == "" || !slices.Contains(round.Labels, judge) {
		return written.Objective.Metric.Errorf(
			"the metric must be STEP.NAME, of a step that this sweep runs; %s",
			spec.Suggest(judge, round.Labels))
	}
	// A round before the last only has to find its best trials.
	if !isLast && !written.Until.Given() {
		round.Labels = b.plan.Lineage(judge)
	}
	return nil
}

func (b *builder) runsDefaultJudge(round *plan.Round) bool {
	if !slices.Contains(round.Labels, defaultJudge) {
		return false
	}
	return b.plan.Template(defaultJudge).Step == defaultJudge
}

// mustRank reports whether anything that runs later depends on which of a round's trials are best.
func mustRank(written *spec.Round, isLast bool) bool {
	learns := written.Search != nil && written.Search.Method == "tpe"
	stopsEarly := written.Early != nil
	return !isLast || stopsEarly || learns
}

func (b *builder) addEarlyStopping(round *plan.Round, written *spec.EarlyStopping) error {
	if written == nil || round.Objective == nil { // A missing objective has been reported.
		return nil
	}
	label := written.Label.Text()
	if err := b.checkLabel(written.Label, label); err != nil {
		return err
	}
	metric := round.Objective.Metric
	judge, _, _ := strings.Cut(metric, ".")
	judged := b.plan.Lineage(judge)
	if !b.canStopEarly(label) || !slices.Contains(judged, label) {
		return written.Label.Errorf(
			"%s cannot be stopped early; name a training that the objective %s depends on", label, metric)
	}

	patches, err := b.addPoint(written.With)
	if err != nil {
		return err
	}
	lineage := b.plan.Lineage(label)
	for i, index := range patches {
		if b.plan.Patches[index].Touches(lineage) {
			return written.With[i].Label.Errorf("this would make the early looks another training "+
				"than the full one; set only steps after %s", label)
		}
	}
	round.Early = &plan.EarlyStopping{
		Looks:   written.Looks,
		Factor:  written.Factor,
		Label:   label,
		Labels:  judged,
		Patches: patches,
	}
	return nil
}

// canStopEarly trusts a step that only someone else's worker has to be a training.
func (b *builder) canStopEarly(label string) bool {
	if b.plan.Template(label).Pinned != "" {
		return false
	}
	definition := b.definitions[label]
	return definition == nil || definition.Resumable
}
