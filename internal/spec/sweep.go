package spec

import (
	"errors"
	"math"
	"strconv"

	"gopkg.in/yaml.v3"
)

// Round is one scan of a sweep. Its trials are every combination of one point from each axis, and of
// one of the trials that the round before kept.
type Round struct {
	At      Node
	Name    string
	Axes    []Axis
	Exclude [][]Axis // a trial is left out if it has a point of every axis of one of these
	Seeds   Axis
	Search  *Search
	// Objective ranks the trials. Its Metric may be missing.
	Objective Objective
	// Until is the last step to run. Without it a round runs what its objective needs, and the last round everything.
	Until Node
	Keep  int
	Early *EarlyStopping
}

// Axis is alternative points.
type Axis []Point

// Point sets some parameters together.
type Point []Override

// Objective says which trial is best.
type Objective struct {
	Metric     Node
	Goal       string
	MinNovelty float64
}

// Search draws points from ranges and lists.
type Search struct {
	Method string
	Trials int
	Seed   int64
	Space  []Dimension
}

// Dimension is a list of options or, if Range is set, the two ends of a range.
type Dimension struct {
	Options    Axis
	Range, Log bool
}

// EarlyStopping trains a step for a small share of its length first, and only the best trials further.
type EarlyStopping struct {
	Step          Node
	Rungs, Factor int
	With          Point // for the looks before the last
}

func (s *Spec) readSweep(n Node) error {
	var errs []error
	s.Sweep = nil
	for _, item := range n.items() {
		r := &Round{At: item, Keep: 1, Objective: Objective{Goal: "min", MinNovelty: 0.7}}
		s.Sweep, errs = append(s.Sweep, r), append(errs, r.read(item))
	}
	err := errors.Join(errs...)
	if err != nil {
		s.Sweep = nil // half a sweep would only add faults that follow from these
	}
	return err
}

func keep(target *Node, name string) func(Node) error {
	return func(n Node) error {
		*target = n
		return read(name, new(string), "")(n)
	}
}

func eachItem(read func(item Node) error) func(Node) error {
	return func(n Node) (err error) {
		for _, item := range n.items() {
			err = errors.Join(err, read(item))
		}
		return err
	}
}

func (r *Round) read(n Node) error {
	return n.fields("a sweep", map[string]func(Node) error{
		"name": read("name", &r.Name, ""),
		"grid": func(n Node) error {
			axes, err := readAxes(n, "grid")
			r.Axes = append(r.Axes, axes...)
			return err
		},
		"zip":    eachItem(r.readZip),
		"points": r.readPoints,
		"exclude": eachItem(func(n Node) error {
			axes, err := readAxes(n, "an exclusion")
			r.Exclude = append(r.Exclude, axes)
			return err
		}),
		"seeds":          r.readSeeds,
		"search":         r.readSearch,
		"early_stopping": r.readEarlyStopping,
		"until":          keep(&r.Until, "until"),
		"keep":           read("keep", &r.Keep, `min:"1"`),
		"objective": func(n Node) error {
			if n.yaml.Kind == yaml.ScalarNode {
				return keep(&r.Objective.Metric, "objective")(n)
			}
			return n.fields("objective", map[string]func(Node) error{
				"metric":      keep(&r.Objective.Metric, "metric"),
				"goal":        read("goal", &r.Objective.Goal, `oneof:"min max"`),
				"min_novelty": read("min_novelty", &r.Objective.MinNovelty, `min:"0"`),
			})
		},
	})
}

func readAxis(target, values Node) (axis Axis, err error) {
	if len(values.items()) == 0 {
		return nil, values.Errorf("%s has no values; list some, or remove it", target.Text())
	}
	for _, value := range values.items() {
		o, err := newOverride(target, value)
		if err != nil {
			return nil, err
		}
		axis = append(axis, Point{o})
	}
	return axis, nil
}

func readAxes(n Node, what string) (axes []Axis, err error) {
	err = n.each(what, func(target, values Node) error {
		axis, err := readAxis(target, values)
		axes = append(axes, axis)
		return err
	})
	return axes, err
}

func readPoint(n Node, what string) (point Point, err error) {
	err = n.each(what, func(target, value Node) error {
		o, err := newOverride(target, value)
		point = append(point, o)
		return err
	})
	return point, err
}

func (r *Round) readZip(n Node) error {
	axes, err := readAxes(n, "zip")
	if err != nil || len(axes) == 0 {
		return err
	}
	for _, axis := range axes[1:] {
		if len(axis) != len(axes[0]) {
			return axis[0][0].Step.Errorf("%s has %d values and %s has %d; axes that move together need equally many",
				axis[0][0].Target(), len(axis), axes[0][0][0].Target(), len(axes[0]))
		}
		for i, point := range axis {
			axes[0][i] = append(axes[0][i], point...)
		}
	}
	r.Axes = append(r.Axes, axes[0])
	return nil
}

func (r *Round) readPoints(n Node) error {
	var axis Axis
	err := eachItem(func(item Node) error {
		point, err := readPoint(item, "a point")
		axis = append(axis, point)
		return err
	})(n)
	if r.Axes = append(r.Axes, axis); len(axis) == 0 {
		return n.Errorf("points is empty; list some, or remove it")
	}
	return err
}

// readSeeds takes a list of seeds, or their number.
func (r *Round) readSeeds(n Node) (err error) {
	scalar := func(text string) *yaml.Node {
		return &yaml.Node{Kind: yaml.ScalarNode, Value: text, Line: n.yaml.Line, Column: n.yaml.Column}
	}
	if n.yaml.Kind == yaml.ScalarNode {
		var count int
		if err := read("seeds", &count, `min:"1" max:"1000"`)(n); err != nil {
			return err
		}
		list := &yaml.Node{Kind: yaml.SequenceNode}
		for seed := range count {
			list.Content = append(list.Content, scalar(strconv.Itoa(seed+1)))
		}
		r.Seeds, err = readAxis(n.child(scalar("*.seed")), n.child(list))
		return err
	}
	r.Seeds, err = readAxis(n.child(scalar("*.seed")), n)
	return err
}

func (r *Round) readSearch(n Node) error {
	s := &Search{Method: "tpe", Seed: 1}
	r.Search = s
	err := n.fields("search", map[string]func(Node) error{
		"method": read("method", &s.Method, `oneof:"tpe random"`),
		"trials": read("trials", &s.Trials, `min:"1"`),
		"seed":   read("seed", &s.Seed, ""),
		"space":  func(n Node) error { return n.each("space", s.readDimension) },
	})
	if err == nil && (s.Trials == 0 || len(s.Space) == 0) {
		return n.Errorf("a search needs trials and a space; add both")
	}
	return err
}

func (s *Search) readDimension(target, values Node) (err error) {
	d := Dimension{Range: values.yaml.Kind == yaml.MappingNode}
	if d.Range {
		var low, high Node
		if err := values.fields("a range", map[string]func(Node) error{
			"min": keep(&low, "min"), "max": keep(&high, "max"), "log": read("log", &d.Log, ""),
		}); err != nil {
			return err
		}
		from, to := math.NaN(), math.NaN()
		if a, ok := low.float(); ok {
			from = a
		}
		if b, ok := high.float(); ok {
			to = b
		}
		if !(from < to) || d.Log && from <= 0 {
			return values.Errorf("a range needs numbers min and max, with min below max, and above 0 on a log scale")
		}
		values = values.child(&yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{low.yaml, high.yaml}})
	}
	d.Options, err = readAxis(target, values)
	s.Space = append(s.Space, d)
	return err
}

func (r *Round) readEarlyStopping(n Node) error {
	e := &EarlyStopping{Rungs: 3, Factor: 3}
	r.Early = e
	err := n.fields("early_stopping", map[string]func(Node) error{
		"step":   keep(&e.Step, "step"),
		"rungs":  read("rungs", &e.Rungs, `min:"2" max:"10"`),
		"factor": read("factor", &e.Factor, `min:"2" max:"100"`),
		"with": func(n Node) (err error) {
			e.With, err = readPoint(n, "with")
			return err
		},
	})
	if err == nil && !e.Step.Given() {
		return n.Errorf("early_stopping does not say which training to stop; add step")
	}
	return err
}
