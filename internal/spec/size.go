package spec

// Limits on a spec. Past them it is refused at once.
const (
	MaxBytes   = 8 << 20 // of one file
	MaxNesting = 32
	MaxExtends = 16 // documents in a chain of extends

	// MaxValues and MaxText hold with every alias written out, for a spec together with all that
	// it extends and its overrides.
	MaxValues = 2_000_000
	MaxText   = 16 << 20

	maxTargetBytes = 256 // of STEP.PARAM, which a sweep repeats for each value
)

// Size is how much YAML there is, with every alias written out.
type Size struct{ values, text int }

// Add counts a value in. It refuses one that is too deep, or that takes the size past the limits.
func (s *Size) Add(n Node) error { return s.add(n, 0) }

func (s *Size) add(n Node, depth int) error {
	const tooLarge = "with its aliases and shared settings written out, the spec has more than the limit of"
	s.values++
	s.text += len(n.yaml.Value)
	switch {
	case depth > MaxNesting:
		return n.Errorf(
			"the values nest deeper than the limit of %d; check for an alias within its own anchor", MaxNesting)
	case s.values > MaxValues:
		return n.Errorf("%s %d values; use fewer aliases", tooLarge, MaxValues)
	case s.text > MaxText:
		return n.Errorf("%s %d MiB of text; put long values in files", tooLarge, MaxText>>20)
	}
	for _, y := range n.yaml.Content {
		if err := s.add(n.from.node(y), depth+1); err != nil {
			return err
		}
	}
	return nil
}
