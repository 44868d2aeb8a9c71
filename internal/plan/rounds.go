package plan

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/sweep"
)

// usualObjective ranks a sweep whose spec has a step of that label and does not say otherwise.
const usualObjective = "score.held_out.jsd_sc_each"

func (b *builder) addRounds() error {
	if !b.plan.Swept {
		b.plan.Rounds = []*Round{{Labels: b.plan.Labels()}}
	}
	var errs []error
	total, bases := 0.0, 1.0
	for i, written := range b.spec.Sweep {
		size := bases * float64(max(1, len(written.Seeds)))
		for _, axis := range written.Axes {
			size *= float64(len(axis))
		}
		if written.Search != nil {
			size *= float64(written.Search.Trials)
		}
		if total, bases = total+size, min(size, float64(written.Keep)); total > MaxTrials {
			return written.At.Errorf("the sweep has %.0f trials, counting seeds and before exclusions, and the limit is %d; split it, or use a search", total, MaxTrials)
		}
		r, last := &Round{Name: written.Name, Keep: written.Keep}, i == len(b.spec.Sweep)-1
		b.plan.Rounds = append(b.plan.Rounds, r)
		errs = append(errs, b.addAxes(r, written), b.addSearch(r, written.Search), b.addObjective(r, written, last))
		errs = append(errs, b.addEarlyStopping(r, written.Early))
	}
	return errors.Join(errs...)
}

func (b *builder) addAxes(r *Round, written *spec.Round) error {
	var errs []error
	add := func(axis spec.Axis) [][]int {
		points, err := b.addAxis(axis)
		errs = append(errs, err)
		return points
	}
	axes, axisOf := slices.Clone(written.Axes), map[string]int{}
	for _, axis := range written.Axes {
		r.Axes = append(r.Axes, add(axis))
	}
	r.Seeds, axes = slices.Concat(add(written.Seeds)...), append(axes, written.Seeds)
	if written.Search != nil {
		for _, d := range written.Search.Space {
			axes = append(axes, d.Options)
		}
	}
	for i, axis := range axes {
		for _, o := range slices.Concat(axis...) {
			first, swept := axisOf[o.Target()]
			overridden := slices.ContainsFunc(b.spec.Overrides, func(set spec.Override) bool { return set.Target() == o.Target() })
			if axisOf[o.Target()] = i; swept && first != i || !swept && overridden {
				errs = append(errs, o.Step.Errorf("%s is swept here, and also set by another axis or a flag; remove one", o.Target()))
			}
		}
	}
	for _, rule := range written.Exclude {
		var patches [][]int
		for _, axis := range rule {
			o := axis[0][0]
			if _, swept := axisOf[o.Target()]; !swept && len(b.plan.Rounds) == 1 {
				errs = append(errs, o.Step.Errorf("%s is not swept, so it excludes nothing; %s", o.Target(), spec.Suggest(o.Target(), slices.Sorted(maps.Keys(axisOf)))))
			}
			patches = append(patches, slices.Concat(add(axis)...))
		}
		r.Exclude = append(r.Exclude, patches)
	}
	return errors.Join(errs...)
}

func (b *builder) addSearch(r *Round, written *spec.Search) error {
	if written == nil {
		return nil
	}
	r.Search = &Search{Search: sweep.Search{Method: written.Method, Seed: written.Seed}, Trials: written.Trials}
	var errs []error
	for _, w := range written.Space {
		points, err := b.addAxis(w.Options)
		d, patches := sweep.Dimension{Options: len(points)}, slices.Concat(points...)
		if err == nil && w.Range {
			d, err = b.numericRange(w, b.plan.Patches[patches[0]], b.plan.Patches[patches[1]])
		}
		r.Search.Space, r.Search.Patches, errs = append(r.Search.Space, d), append(r.Search.Patches, patches), append(errs, err)
	}
	return errors.Join(errs...)
}

// numericRange takes whole numbers for a parameter of that type, and for an untyped one whose ends are both written so.
func (b *builder) numericRange(w spec.Dimension, low, high Patch) (d sweep.Dimension, err error) {
	from, to := w.Options[0][0], w.Options[1][0]
	_, param, err := b.edit(b.spec.Find(low.Edits[0].Label), from.Setting)
	zero := reflect.Zero(param.Type)
	if err != nil || !zero.CanInt() && !zero.CanFloat() && param.Type.Kind() != reflect.Interface {
		return d, from.Step.Errorf("%s is not a number, so it has no range; list its values", low.Name)
	}
	d = sweep.Dimension{Log: w.Log, Whole: zero.CanInt() || !zero.CanFloat() && !strings.ContainsAny(from.Value.Text()+to.Value.Text(), ".eE")}
	d.Low, _ = strconv.ParseFloat(Show(low.Shown), 64) // the spec has read both as numbers
	d.High, _ = strconv.ParseFloat(Show(high.Shown), 64)
	return d, nil
}

func (b *builder) addObjective(r *Round, written *spec.Round, last bool) error {
	w := written.Objective
	metric := w.Metric.Text()
	if r.Labels = b.plan.Labels(); written.Until.Given() {
		if r.Labels = b.plan.Lineage(written.Until.Text()); len(r.Labels) == 0 {
			return b.checkLabel(written.Until, written.Until.Text())
		}
	}
	if label, _, _ := strings.Cut(usualObjective, "."); metric == "" && slices.Contains(r.Labels, label) && b.plan.Template(label).Step == label {
		metric = usualObjective
	}
	if metric == "" {
		if !last || written.Early != nil || written.Search != nil && written.Search.Method == "tpe" {
			return written.At.Errorf("this sweep must rank its trials; add \"objective: {metric: STEP.NAME, goal: min}\"")
		}
		return nil
	}
	r.Objective = &sweep.Objective{Metric: metric, Goal: w.Goal, MinNovelty: w.MinNovelty}
	label, name, _ := strings.Cut(metric, ".")
	if name == "" || !slices.Contains(r.Labels, label) {
		return w.Metric.Errorf("the metric must be STEP.NAME, of a step that this sweep runs; %s", spec.Suggest(label, r.Labels))
	}
	if !last && !written.Until.Given() {
		r.Labels = b.plan.Lineage(label)
	}
	return nil
}

func (b *builder) addEarlyStopping(r *Round, written *spec.EarlyStopping) (err error) {
	if written == nil || r.Objective == nil {
		return nil
	}
	label := written.Step.Text()
	judge, _, _ := strings.Cut(r.Objective.Metric, ".")
	r.Early = &Early{Halving: sweep.Halving{Rungs: written.Rungs, Factor: written.Factor}, Label: label, Labels: b.plan.Lineage(judge)}
	if err := b.checkLabel(written.Step, label); err != nil {
		return err
	}
	if def := b.defs[label]; def != nil && !def.Resumable || b.plan.Template(label).Pinned != "" || !slices.Contains(r.Early.Labels, label) {
		return written.Step.Errorf("%s cannot be stopped early; name a training that the objective %s depends on", label, r.Objective.Metric)
	}
	if r.Early.Patches, err = b.addPoint(written.With); err != nil {
		return err
	}
	for i, patch := range r.Early.Patches {
		if slices.ContainsFunc(b.plan.Patches[patch].Edits, func(e Edit) bool { return slices.Contains(b.plan.Lineage(label), e.Label) }) {
			return written.With[i].Step.Errorf("this would make the early looks another training than the full one; set only steps after %s", label)
		}
	}
	return nil
}
