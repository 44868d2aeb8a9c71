package spec

import "gopkg.in/yaml.v3"

// Search draws trials from ranges and lists.
type Search struct {
	// Method is "tpe" or "random".
	Method string
	Trials int
	Seed   int64
	Space  []Dimension
}

// Dimension is a list of options or, if Range is set, the two ends of a range.
type Dimension struct {
	Options Axis
	Range   bool
	// Log says that the range is on a logarithmic scale.
	Log bool
}

var searchKeys = keyTable[*Search]{
	{
		name:   "method",
		schema: object{"enum": []string{"tpe", "random"}},
		read:   func(s *Search, f field) error { return f.decode(&s.Method, `oneof:"tpe random"`) },
	},
	{
		name:   "trials",
		schema: typed("integer", "points to draw"),
		read:   func(s *Search, f field) error { return f.decode(&s.Trials, `min:"1"`) },
	},
	{
		name:   "seed",
		schema: typed("integer", "of the draws"),
		read:   func(s *Search, f field) error { return f.decode(&s.Seed, "") },
	},
	{
		name:   "space",
		schema: settingsSchema,
		read:   func(s *Search, f field) error { return f.each(f.name, s.readDimension) },
	},
}

func (r *Round) readSearch(f field) error {
	r.Search = &Search{Method: "tpe", Seed: 1}
	if err := searchKeys.read(f.Node, f.name, r.Search); err != nil {
		return err
	}
	if r.Search.Trials == 0 || len(r.Search.Space) == 0 {
		return f.Errorf("a search needs trials and a space; add both")
	}
	return nil
}

// readDimension takes a mapping for a range, and anything else for options.
func (s *Search) readDimension(target, values Node) error {
	if values.yaml.Kind == yaml.MappingNode {
		return s.readRange(target, values)
	}
	options, err := readAxis(target, values)
	if err != nil {
		return err
	}
	s.Space = append(s.Space, Dimension{Options: options})
	return nil
}

type writtenRange struct {
	low, high Node
	log       bool
}

// rangeKeys has no schemas, since that of a search lets its space hold anything.
var rangeKeys = keyTable[*writtenRange]{
	{name: "min", read: func(r *writtenRange, f field) error { return f.keepText(&r.low) }},
	{name: "max", read: func(r *writtenRange, f field) error { return f.keepText(&r.high) }},
	{name: "log", read: func(r *writtenRange, f field) error { return f.decode(&r.log, "") }},
}

func (s *Search) readRange(target, mapping Node) error {
	var written writtenRange
	if err := rangeKeys.read(mapping, "a range", &written); err != nil {
		return err
	}
	if !written.isValid() {
		return mapping.Errorf(
			"a range needs numbers min and max, with min below max, and above 0 on a log scale")
	}
	ends, err := axisOf(target, []Node{written.low, written.high})
	if err != nil {
		return err
	}
	s.Space = append(s.Space, Dimension{Options: ends, Range: true, Log: written.log})
	return nil
}

func (r writtenRange) isValid() bool {
	low, lowIsNumber := r.low.float()
	high, highIsNumber := r.high.float()
	if !lowIsNumber || !highIsNumber {
		return false
	}
	if r.log && low <= 0 {
		return false
	}
	return low < high
}
