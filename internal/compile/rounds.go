package compile

import (
	"errors"
	"maps"
	"slices"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/spec"
)

func (b *builder) addRounds() error {
	if !b.plan.Swept {
		b.plan.Rounds = []*plan.Round{{Labels: b.plan.Labels()}}
		return nil
	}
	// The counts are floats, because the product of many axes can overflow an int.
	total := 0.0
	kept := 1.0
	var faults []error
	for i, written := range b.spec.Sweep {
		trials := kept * countTrials(written)
		total += trials
		if total > plan.MaxTrials {
			return written.At.Errorf("the sweep has %.0f trials, counting seeds and before exclusions, "+
				"and the limit is %d; split it, or use a search", total, plan.MaxTrials)
		}
		kept = min(trials, float64(written.Keep))

		isLast := i == len(b.spec.Sweep)-1
		faults = append(faults, b.addRound(written, isLast))
	}
	return errors.Join(faults...)
}

// countTrials returns a round's trials for each one that the round before kept, with seeds counted.
func countTrials(written *spec.Round) float64 {
	trials := float64(max(1, len(written.Seeds)))
	for _, axis := range written.Axes {
		trials *= float64(len(axis))
	}
	if written.Search != nil {
		trials *= float64(written.Search.Trials)
	}
	return trials
}

func (b *builder) addRound(written *spec.Round, isLast bool) error {
	round := &plan.Round{Name: written.Name, Keep: written.Keep}
	b.plan.Rounds = append(b.plan.Rounds, round)
	return errors.Join(
		b.addAxes(round, written),
		b.checkSweptOnce(written),
		b.addExclusions(round, written),
		b.addSearch(round, written.Search),
		b.addObjective(round, written, isLast),
		b.addEarlyStopping(round, written.Early),
	)
}

func (b *builder) addAxes(round *plan.Round, written *spec.Round) error {
	var faults []error
	for _, writtenAxis := range written.Axes {
		axis, err := b.addAxis(writtenAxis)
		if err != nil {
			faults = append(faults, err)
		}
		round.Axes = append(round.Axes, axis)
	}
	seeds, err := b.addAxis(written.Seeds)
	if err != nil {
		faults = append(faults, err)
	}
	round.Seeds = slices.Concat(seeds...)
	return errors.Join(faults...)
}

// addAxis adds the patches of an axis to the plan. It stops at the first faulty point, since the
// rest mostly repeat its fault.
func (b *builder) addAxis(written spec.Axis) (plan.Axis, error) {
	var axis plan.Axis
	for _, point := range written {
		patches, err := b.addPoint(point)
		if err != nil {
			return nil, err
		}
		axis = append(axis, patches)
	}
	return axis, nil
}

// addPoint adds the patches of a point to the plan, and returns their indices.
func (b *builder) addPoint(point spec.Point) ([]int, error) {
	var indices []int
	var faults []error
	for _, override := range point {
		patch, err := b.patchOf(override)
		if err != nil {
			faults = append(faults, err)
			continue
		}
		indices = append(indices, len(b.plan.Patches))
		b.plan.Patches = append(b.plan.Patches, patch)
	}
	return indices, errors.Join(faults...)
}

// sweptAxes returns all that a round varies: its axes, its seeds and the dimensions of its search.
func sweptAxes(written *spec.Round) []spec.Axis {
	return slices.Concat(written.Axes, []spec.Axis{written.Seeds}, searchAxes(written))
}

func searchAxes(written *spec.Round) []spec.Axis {
	var axes []spec.Axis
	if written.Search != nil {
		for _, dimension := range written.Search.Space {
			axes = append(axes, dimension.Options)
		}
	}
	return axes
}

// checkSweptOnce refuses a parameter that two axes set, or an axis and a flag.
func (b *builder) checkSweptOnce(written *spec.Round) error {
	const byFlag = -1
	setBy := map[string]int{} // for each STEP.PARAM, the index of the last axis that set it
	for _, override := range b.spec.Overrides {
		setBy[override.Target()] = byFlag
	}
	var faults []error
	for i, axis := range sweptAxes(written) {
		for _, override := range slices.Concat(axis...) {
			target := override.Target()
			other, isSet := setBy[target]
			if isSet && other != i {
				faults = append(faults, override.Label.Errorf(
					"%s is swept here, and also set by another axis or a flag; remove one", target))
			}
			setBy[target] = i
		}
	}
	return errors.Join(faults...)
}

func (b *builder) addExclusions(round *plan.Round, written *spec.Round) error {
	if len(written.Exclude) == 0 {
		return nil
	}
	inPoints, swept := b.targetsSoFar(written)

	var faults []error
	for _, writtenAxes := range written.Exclude {
		var exclusion plan.Exclusion
		for _, writtenAxis := range writtenAxes {
			faults = append(faults, checkExcludable(writtenAxis[0][0], inPoints, swept))
			axis, err := b.addAxis(writtenAxis)
			if err != nil {
				faults = append(faults, err)
			}
			exclusion = append(exclusion, slices.Concat(axis...))
		}
		round.Exclude = append(round.Exclude, exclusion)
	}
	return errors.Join(faults...)
}

// targetsSoFar returns the parameters that a round's points set, and all that it or an earlier
// round varies. A point has the values of its own axes, and those of the trial that it starts from.
// Its seeds and the values of its own search come only after the exclusions.
func (b *builder) targetsSoFar(written *spec.Round) (inPoints, swept []string) {
	pointAxes := slices.Clone(written.Axes)
	allAxes := sweptAxes(written)
	for _, earlier := range b.spec.Sweep[:slices.Index(b.spec.Sweep, written)] {
		pointAxes = slices.Concat(pointAxes, earlier.Axes, searchAxes(earlier))
		allAxes = append(allAxes, sweptAxes(earlier)...)
	}
	return targetsOn(pointAxes), targetsOn(allAxes)
}

// checkExcludable refuses an excluded value that no point can have.
func checkExcludable(excluded spec.Override, inPoints, swept []string) error {
	target := excluded.Target()
	switch {
	case slices.Contains(inPoints, target):
		return nil
	case slices.Contains(swept, target):
		return excluded.Label.Errorf("%s is not in grid, zip or points, so it excludes nothing; "+
			"remove the value from the search or the seeds", target)
	}
	return excluded.Label.Errorf(
		"%s is not swept, so it excludes nothing; %s", target, spec.Suggest(target, swept))
}

// targetsOn returns each STEP.PARAM that some axes set, in order.
func targetsOn(axes []spec.Axis) []string {
	targets := map[string]bool{}
	for _, axis := range axes {
		for _, override := range slices.Concat(axis...) {
			targets[override.Target()] = true
		}
	}
	return slices.Sorted(maps.Keys(targets))
}
