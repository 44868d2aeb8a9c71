package spec

import (
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

var (
	numeral = regexp.MustCompile(`^[-+]?[0-9]+(\.[0-9]+)?$`)
	// paddedGroup matches a number with a leading zero right after one without, as in 1,000 or 0,05.
	// Nobody would write that as a list.
	paddedGroup = regexp.MustCompile(`(^|,)[-+]?(0|[1-9][0-9]*),0[0-9]`)
	// groupedNumber matches what could be a number or a list, such as 100,200 and 0,5.
	groupedNumber = regexp.MustCompile(`^[-+]?([1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?|0,[0-9]+)$`)
)

// checkCommas refuses a number with a comma in it. Within brackets or braces YAML takes 1,000 for
// two values.
func (n Node) checkCommas() error {
	if n.yaml.Style&yaml.FlowStyle != 0 {
		if err := n.checkOwnCommas(); err != nil {
			return err
		}
	}
	for _, y := range n.yaml.Content {
		if y.Kind == yaml.AliasNode { // Its anchor is checked where that stands.
			continue
		}
		if err := n.from.node(y).checkCommas(); err != nil {
			return err
		}
	}
	return nil
}

func (n Node) checkOwnCommas() error {
	clusters := clustersOf(n.yaml.Content)
	allArePairs := !slices.ContainsFunc(clusters, func(c cluster) bool { return len(c) != 2 })
	for i, c := range clusters {
		if len(c) == 1 {
			continue
		}
		typed := c.typed()
		var isOneNumber bool
		switch {
		case n.yaml.Kind == yaml.MappingNode:
			// The part after the comma has become a key without a value.
			isOneNumber = i+1 < len(clusters) && isLeftOut(clusters[i+1][0])
		case paddedGroup.MatchString(typed):
			isOneNumber = true
		case len(clusters) > 1:
			// Other commas of this list have a space after them, so these are of another kind.
			hasDecimalComma := allArePairs && !strings.Contains(typed, ".")
			isOneNumber = hasDecimalComma || groupedNumber.MatchString(typed)
		}
		if isOneNumber {
			return n.from.node(c[0]).Errorf("YAML reads %s as %d values; write a number with no comma, "+
				"as in 1000 or 0.5, and put a space after each comma between values", shorten(typed), len(c))
		}
	}
	return nil
}

func isLeftOut(y *yaml.Node) bool { return y.ShortTag() == "!!null" && y.Value == "" }

// cluster is some numerals with nothing but a comma between them, or any other single value.
type cluster []*yaml.Node

func (c cluster) typed() string {
	var parts []string
	for _, y := range c {
		parts = append(parts, y.Value)
	}
	return strings.Join(parts, ",")
}

func clustersOf(values []*yaml.Node) []cluster {
	var clusters []cluster
	for i, y := range values {
		if i > 0 && onlyCommaBetween(values[i-1], y) {
			last := len(clusters) - 1
			clusters[last] = append(clusters[last], y)
		} else {
			clusters = append(clusters, cluster{y})
		}
	}
	return clusters
}

// onlyCommaBetween reports whether two values are numerals with nothing but a comma between them.
func onlyCommaBetween(left, right *yaml.Node) bool {
	afterComma := left.Column + len(left.Value) + len(",")
	touch := right.Line == left.Line && right.Column == afterComma
	return touch && isNumeral(left) && isNumeral(right)
}

func isNumeral(y *yaml.Node) bool {
	isUnquotedScalar := y.Kind == yaml.ScalarNode && y.Style == 0
	return isUnquotedScalar && numeral.MatchString(y.Value)
}
