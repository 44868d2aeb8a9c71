package spec

// readAxes reads a mapping from STEP.PARAM to values, as an axis for each entry. what names the
// mapping in messages.
func readAxes(mapping Node, what string) ([]Axis, error) {
	var axes []Axis
	faults := mapping.each(what, func(target, values Node) error {
		axis, err := readAxis(target, values)
		if err != nil {
			return err
		}
		axes = append(axes, axis)
		return nil
	})
	return axes, faults
}

// readAxis reads a list of values, or a single one, for the parameter that target names.
func readAxis(target, values Node) (Axis, error) {
	items := values.items()
	if len(items) == 0 {
		return nil, noValuesError(target, values)
	}
	return axisOf(target, items)
}

func noValuesError(target, values Node) error {
	return values.Errorf("%s has no values; list some, or remove it", target.Text())
}

// axisOf returns an axis with a point for each value of one parameter.
func axisOf(target Node, values []Node) (Axis, error) {
	label, path, err := splitTarget(target)
	if err != nil {
		return nil, err
	}
	axis := make(Axis, len(values))
	for i, value := range values {
		override := Override{Label: label, Setting: Setting{Path: path, Value: value}}
		axis[i] = Point{override}
	}
	return axis, nil
}

// readPoint reads a mapping from STEP.PARAM to one value each. what names the mapping in messages.
func readPoint(mapping Node, what string) (Point, error) {
	var point Point
	faults := mapping.each(what, func(target, value Node) error {
		override, err := newOverride(target, value)
		if err != nil {
			return err
		}
		point = append(point, override)
		return nil
	})
	return point, faults
}
