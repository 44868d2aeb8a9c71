package spec

import (
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

var (
	numeral = regexp.MustCompile(`^[-+]?[0-9]+(\.[0-9]+)?$`)
	// A number with a leading zero right after one without, as in 1,000 or 0,05, is no list that anyone would write.
	paddedGroup = regexp.MustCompile(`(^|,)[-+]?(0|[1-9][0-9]*),0[0-9]`)
	// These could be lists, as [100,200] and [0,5] are, but not where other commas have a space after them.
	groupedNumber = regexp.MustCompile(`^[-+]?([1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?|0,[0-9]+)$`)
)

// checkCommas refuses a number with a comma in it. Within brackets or braces YAML takes 1,000 for two values.
func (n Node) checkCommas() error {
	if n.yaml.Style&yaml.FlowStyle != 0 {
		if err := n.checkOwnCommas(); err != nil {
			return err
		}
	}
	for _, y := range n.yaml.Content { // an alias has no content, and its anchor is checked where it stands
		if err := (Node{y, n.from}).checkCommas(); err != nil {
			return err
		}
	}
	return nil
}

func (n Node) checkOwnCommas() error {
	runs := tightRuns(n.yaml.Content)
	allPairs := !slices.ContainsFunc(runs, func(run []*yaml.Node) bool { return len(run) != 2 })
	for i, run := range runs {
		if len(run) == 1 {
			continue
		}
		var parts []string
		for _, y := range run {
			parts = append(parts, y.Value)
		}
		typed := strings.Join(parts, ",")
		var split bool
		if n.yaml.Kind == yaml.MappingNode { // the part after the comma has become a key without a value
			split = i+1 < len(runs) && isLeftOut(runs[i+1][0])
		} else {
			decimals := allPairs && !strings.Contains(typed, ".")
			split = paddedGroup.MatchString(typed) || len(runs) > 1 && (groupedNumber.MatchString(typed) || decimals)
		}
		if split {
			return Node{run[0], n.from}.Errorf("YAML reads %s as %d values; write a number with no comma, "+
				"as in 1000 or 0.5, and put a space after each comma between values", shorten(typed), len(run))
		}
	}
	return nil
}

func isLeftOut(y *yaml.Node) bool { return y.ShortTag() == "!!null" && y.Value == "" }

// tightRuns groups values, so that numerals with nothing but a comma between them come together.
func tightRuns(values []*yaml.Node) (runs [][]*yaml.Node) {
	isNumeral := func(y *yaml.Node) bool {
		return y.Kind == yaml.ScalarNode && y.Style == 0 && numeral.MatchString(y.Value)
	}
	for i, y := range values {
		if i > 0 {
			before := values[i-1]
			touches := y.Line == before.Line && y.Column == before.Column+len(before.Value)+len(",")
			if touches && isNumeral(before) && isNumeral(y) {
				runs[len(runs)-1] = append(runs[len(runs)-1], y)
				continue
			}
		}
		runs = append(runs, []*yaml.Node{y})
	}
	return runs
}
