package schedule

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/store/records"
)

// trial is a trial of the plan, with how far it has come.
type trial struct {
	plan.Trial
	round   *plan.Round
	looks   []*look // by number, each made when first needed
	reached int     // the number of the longest look that it has a place in
	stopped bool    // it will go no further than that look
}

// look is a trial at one length of its training. A round without early stopping has one look, at
// the full length.
type look struct {
	labels []string
	passes []plan.Pass
	state  string // pending, done or failed

	// The rest is known once the look has ended. Its failure may be known sooner.
	failure  records.Failure
	metrics  map[string]float64 // by LABEL.NAME, as the mean over seeds
	spread   map[string]float64
	loss     float64
	barredBy *plan.Guard
}

func (t *trial) hasLook(number int) bool { return t.looks != nil && t.looks[number] != nil }

// look returns the look with a number, and makes its stages if they do not exist yet.
func (t *trial) look(graph *plan.Graph, number int) *look {
	if t.looks == nil {
		t.looks = make([]*look, t.round.LastLook()+1)
	}
	if t.looks[number] == nil {
		t.looks[number] = &look{
			labels: t.round.LabelsAt(number),
			passes: graph.Passes(t.round, t.Trial, number),
			state:  records.Pending,
		}
	}
	return t.looks[number]
}

// noteFailure keeps the first failure among the look's stages.
func (l *look) noteFailure(stage *plan.Stage, failure records.Failure) {
	if l.failure.Key == "" {
		l.failure = failure
		l.failure.Message = stage.Label + " failed: " + failure.Message
	}
}

// conclude ends a look that has no stage left to run. The objective may be nil.
func (l *look) conclude(locator *Locator, objective *plan.Objective) {
	if l.failure.Key != "" {
		l.state = records.Failed
		return
	}
	l.state = records.Done
	if len(l.passes) == 1 {
		l.metrics = l.metricsOf(locator, l.passes[0])
	} else {
		l.averageSeeds(locator)
	}
	if objective != nil {
		l.judge(objective)
	}
}

// metricsOf returns the metrics of a pass's finished stages, as LABEL.NAME.
func (l *look) metricsOf(locator *Locator, pass plan.Pass) map[string]float64 {
	metrics := map[string]float64{}
	for i, stage := range pass {
		artifact := locator.Known(stage)
		if artifact == nil {
			continue
		}
		for name, value := range artifact.Metrics {
			metrics[l.labels[i]+"."+name] = value
		}
	}
	return metrics
}

// averageSeeds takes the mean and the sample deviation of each metric that all seeds have.
func (l *look) averageSeeds(locator *Locator) {
	samples := map[string][]float64{}
	for _, pass := range l.passes {
		for name, value := range l.metricsOf(locator, pass) {
			samples[name] = append(samples[name], value)
		}
	}
	l.metrics = map[string]float64{}
	l.spread = map[string]float64{}
	for name, values := range samples {
		if len(values) < len(l.passes) {
			continue
		}
		mean, deviation := stat.MeanStdDev(values, nil)
		l.metrics[name] = mean
		// The squares of huge values overflow, and JSON has no way to write the result.
		if !math.IsNaN(deviation) && !math.IsInf(deviation, 0) {
			l.spread[name] = deviation
		}
	}
}

// judge finds the look's loss, and whether a guard bars it.
func (l *look) judge(objective *plan.Objective) {
	value, isThere := l.metrics[objective.Metric]
	if !isThere {
		remedy := spec.Suggest(objective.Metric, slices.Sorted(maps.Keys(l.metrics)))
		l.state = records.Failed
		l.failure.Message = fmt.Sprintf("the trial has no metric %s; %s", objective.Metric, remedy)
	}
	l.loss = objective.Loss(value)
	for i, guard := range objective.Guards {
		if l.fallsBelow(guard) {
			l.barredBy = &objective.Guards[i]
			return
		}
	}
}

func (l *look) fallsBelow(guard plan.Guard) bool {
	for labelled, value := range l.metrics {
		_, name, _ := strings.Cut(labelled, ".")
		if name == guard.Metric && value < guard.Min {
			return true
		}
	}
	return false
}
