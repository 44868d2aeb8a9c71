package spec

import (
	"errors"
	"strconv"

	"gopkg.in/yaml.v3"
)

// Round is one part of a sweep. Its trials are every combination of one point from each axis, and
// of one of the trials that the round before kept.
type Round struct {
	At   Node
	Name string
	Axes []Axis
	// Exclude leaves out a trial that has a point of every axis of one of its entries.
	Exclude [][]Axis
	Seeds   Axis
	Search  *Search
	// Objective ranks the trials. Its Metric may not be given.
	Objective Objective
	// Until is the last label to run. Without it a round runs what its objective needs, and the
	// last round runs everything.
	Until Node
	// Keep is the number of best trials that go into the next round.
	Keep  int
	Early *EarlyStopping
}

// Axis is a list of alternative points.
type Axis []Point

// Point sets some parameters together.
type Point []Override

// Objective says which trial is best.
type Objective struct {
	// Metric is LABEL.NAME.
	Metric Node
	// Goal is "min" or "max".
	Goal       string
	MinNovelty float64
}

const defaultMinNovelty = 0.7

// EarlyStopping trains every trial for a small share of its length, and only the best ones further.
type EarlyStopping struct {
	// Label is that of the training.
	Label Node
	// Looks counts the lengths at which trials are compared. The last is the full length.
	Looks int
	// Factor says that one trial in so many goes on to the next look.
	Factor int
	// With holds only in the looks before the last.
	With Point
}

// settingsSchema is of a mapping from STEP.PARAM to anything.
var settingsSchema = mappingOf(true)

var roundKeys = keyTable[*Round]{
	{
		name:   "name",
		schema: typed("string", "of the round"),
		read:   func(r *Round, f field) error { return f.decode(&r.Name, "") },
	},
	{
		name:   "grid",
		schema: settingsSchema,
		read:   (*Round).readGrid,
	},
	{
		name:   "zip",
		schema: oneOrMore(settingsSchema),
		read:   func(r *Round, f field) error { return f.eachItem(r.readZip) },
	},
	{
		name:   "points",
		schema: oneOrMore(settingsSchema),
		read:   (*Round).readPoints,
	},
	{
		name:   "exclude",
		schema: oneOrMore(settingsSchema),
		read:   func(r *Round, f field) error { return f.eachItem(r.readExclusion) },
	},
	{
		name:   "seeds",
		schema: oneOrMore(typed("integer", "the seeds, or their number")),
		read:   (*Round).readSeeds,
	},
	{
		name:   "search",
		schema: searchKeys.schema(),
		read:   (*Round).readSearch,
	},
	{
		name:   "early_stopping",
		schema: earlyStoppingKeys.schema(),
		read:   (*Round).readEarlyStopping,
	},
	{
		name:   "until",
		schema: typed("string", "the last step to run"),
		read:   func(r *Round, f field) error { return f.keepText(&r.Until) },
	},
	{
		name:   "keep",
		schema: typed("integer", "the best trials to take into the next round"),
		read:   func(r *Round, f field) error { return f.decode(&r.Keep, `min:"1"`) },
	},
	{
		name:   "objective",
		schema: anyOf(typed("string", "STEP.NAME"), objectiveKeys.schema()),
		read:   (*Round).readObjective,
	},
}

var objectiveKeys = keyTable[*Objective]{
	{
		name:   "metric",
		schema: typed("string", "STEP.NAME"),
		read:   func(o *Objective, f field) error { return f.keepText(&o.Metric) },
	},
	{
		name:   "goal",
		schema: object{"enum": []string{"min", "max"}},
		read:   func(o *Objective, f field) error { return f.decode(&o.Goal, `oneof:"min max"`) },
	},
	{
		name:   "min_novelty",
		schema: typed("number", "under it a trial cannot win"),
		read:   func(o *Objective, f field) error { return f.decode(&o.MinNovelty, `min:"0"`) },
	},
}

var earlyStoppingKeys = keyTable[*EarlyStopping]{
	{
		name:   "step",
		schema: typed("string", "the training to stop"),
		read:   func(e *EarlyStopping, f field) error { return f.keepText(&e.Label) },
	},
	{
		name:   "rungs",
		schema: typed("integer", "looks, the last at full length"),
		read:   func(e *EarlyStopping, f field) error { return f.decode(&e.Looks, `min:"2" max:"10"`) },
	},
	{
		name:   "factor",
		schema: typed("integer", "one trial in so many goes on"),
		read:   func(e *EarlyStopping, f field) error { return f.decode(&e.Factor, `min:"2" max:"100"`) },
	},
	{
		name:   "with",
		schema: settingsSchema,
		read:   (*EarlyStopping).readWith,
	},
}

// readSweep replaces an inherited sweep whole.
func (s *Spec) readSweep(f field) error {
	s.Sweep = nil
	faults := f.eachItem(func(item Node) error {
		round := &Round{
			At:        item,
			Keep:      1,
			Objective: Objective{Goal: "min", MinNovelty: defaultMinNovelty},
		}
		s.Sweep = append(s.Sweep, round)
		return roundKeys.read(item, "a sweep", round)
	})
	if faults != nil {
		s.Sweep = nil // Half a sweep would only add faults that follow from these.
	}
	return faults
}

func (r *Round) readGrid(f field) error {
	axes, err := readAxes(f.Node, f.name)
	if err != nil {
		return err
	}
	r.Axes = append(r.Axes, axes...)
	return nil
}

// readZip makes one axis of parameters that move together.
func (r *Round) readZip(mapping Node) error {
	axes, err := readAxes(mapping, "zip")
	if err != nil || len(axes) == 0 {
		return err
	}
	zipped := axes[0]
	for _, axis := range axes[1:] {
		if len(axis) != len(zipped) {
			this := axis[0][0]
			first := zipped[0][0]
			return this.Label.Errorf("%s has %d values and %s has %d; axes that move together need equally many",
				this.Target(), len(axis), first.Target(), len(zipped))
		}
		for i, point := range axis {
			zipped[i] = append(zipped[i], point...)
		}
	}
	r.Axes = append(r.Axes, zipped)
	return nil
}

func (r *Round) readPoints(f field) error {
	var axis Axis
	var faults []error
	for _, item := range f.items() {
		point, err := readPoint(item, "a point")
		if err != nil {
			faults = append(faults, err)
		}
		axis = append(axis, point)
	}
	if len(axis) == 0 {
		return f.Errorf("points is empty; list some, or remove it")
	}
	r.Axes = append(r.Axes, axis)
	return errors.Join(faults...)
}

func (r *Round) readExclusion(mapping Node) error {
	axes, err := readAxes(mapping, "an exclusion")
	if err != nil {
		return err
	}
	r.Exclude = append(r.Exclude, axes)
	return nil
}

// readSeeds takes a list of seeds, or their number. They set every step's parameter "seed".
func (r *Round) readSeeds(f field) error {
	seeds := f.items()
	if f.yaml.Kind == yaml.ScalarNode {
		var count int
		if err := f.decode(&count, `min:"1" max:"1000"`); err != nil {
			return err
		}
		seeds = make([]Node, count)
		for i := range seeds {
			seeds[i] = f.scalarHere(strconv.Itoa(i + 1))
		}
	}
	target := f.scalarHere(EveryLabel + ".seed")
	if len(seeds) == 0 {
		return noValuesError(target, f.Node)
	}
	axis, err := axisOf(target, seeds)
	if err != nil {
		return err
	}
	r.Seeds = axis
	return nil
}

// readObjective takes a mapping, or the metric alone.
func (r *Round) readObjective(f field) error {
	if f.yaml.Kind == yaml.ScalarNode {
		return f.keepText(&r.Objective.Metric)
	}
	return objectiveKeys.read(f.Node, f.name, &r.Objective)
}

func (r *Round) readEarlyStopping(f field) error {
	r.Early = &EarlyStopping{Looks: 3, Factor: 3}
	if err := earlyStoppingKeys.read(f.Node, f.name, r.Early); err != nil {
		return err
	}
	if !r.Early.Label.Given() {
		return f.Errorf("early_stopping does not say which training to stop; add step")
	}
	return nil
}

func (e *EarlyStopping) readWith(f field) error {
	point, err := readPoint(f.Node, f.name)
	if err != nil {
		return err
	}
	e.With = point
	return nil
}
